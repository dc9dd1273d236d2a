// The card of MCP servers and their tools.

import { fill, h, icon } from "../../kit/dom.js";
import { empty, loaded } from "../../kit/states.js";
import { button, card, chip, iconButton } from "../../kit/widgets.js";
import { leadToOptions } from "./notices.js";
import { polledList } from "./polled-list.js";
import { tryTool } from "./trial.js";
import { t } from "./words.js";

const TONES = { connected: "good", connecting: "warn", failed: "bad", invalid: "bad" };

export function serversCard(app, signal) {
  async function fetch() {
    const { servers, problems } = await app.call("mcp/servers");
    return { items: servers, problems };
  }
  const none = () => leadToOptions(app, "server-network", t("no_servers"));
  const list = polledList({ fetch, key: (server) => server.name, row: (server) => serverRow(app, server.name), none }, signal);
  const reload = () => app.act("reload", {}, true).then(list.refresh);
  return card(t("servers"), iconButton("refresh", t("reload"), reload), list.element);
}

function serverRow(app, name) {
  const [summary, tools] = [h("summary", { class: "item" }), h("div", { class: "tools" })];
  const showTools = () => details.open && fill(tools, loaded(() => toolList(app, name)).element);
  const details = h("details", { ontoggle: showTools }, summary, tools);
  function update(server) {
    const count = server.tools > 0 && t(server.tools === 1 ? "one_tool" : "tools", { count: server.tools });
    fill(
      summary,
      icon("server-network"),
      h(
        "div",
        { class: "grow" },
        h("div", { class: "name" }, name),
        h("div", { class: "muted" }, [count, server.transport].filter(Boolean).join(" · ")),
        server.problems.map((text) => h("div", { class: "error" }, text)),
      ),
      chip(t(server.state), TONES[server.state]),
      icon("chevron-down"),
    );
    showTools();
  }
  return { element: h("li", {}, details), update };
}

async function toolList(app, server) {
  const { tools } = await app.call("mcp/tools", { server });
  const row = (tool) =>
    h(
      "li",
      { class: "item" },
      h(
        "div",
        { class: "grow" },
        h(
          "div",
          { class: "row" },
          h("code", {}, tool.name),
          tool.destructive && chip(t("destructive"), "warn"),
          tool.changed && chip(t("changed"), "warn"),
        ),
        h("div", { class: "muted brief" }, tool.description),
      ),
      tool.enabled
        ? button(t("try"), () => tryTool(app, tool), { kind: "plain", "aria-label": t("try_it", tool) })
        : chip(t("disabled")),
    );
  return tools.length ? h("ul", { class: "list" }, tools.map(row)) : empty("tools", t("no_tools"));
}
