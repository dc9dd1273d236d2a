// The card of MCP servers and their tools.

import { dialog } from "../../kit/dialogs.js";
import { fill, h, icon } from "../../kit/dom.js";
import { empty, loaded } from "../../kit/states.js";
import { button, card, chip, field, iconButton, select } from "../../kit/widgets.js";
import { messageOf, translator } from "../../kit/words.js";
import { leadToOptions, outcome, polledList } from "./polled-list.js";

const t = translator("extensions");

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

function tryTool(app, tool) {
  const { properties, required } = tool.schema;
  const isRequired = (name) => Array.isArray(required) && required.includes(name);
  const fields = Object.entries(properties).map(([name, schema]) => argumentField(name, schema, isRequired(name)));
  const result = h("div", { role: "status" });
  const run = button(t("run"), call, { kind: "primary", icon: "play" });
  async function call() {
    if (!run.form.reportValidity()) return;
    try {
      const values = Object.fromEntries(fields.flatMap((each) => each.entries()));
      fill(result, outcome(app, await app.act("call_tool", { tool: tool.tool, arguments: values }, true)));
    } catch (error) {
      fill(result, h("p", { class: "error" }, messageOf(error)));
    }
    result.scrollIntoView({ block: "nearest" });
  }
  const footer = h("div", { class: "row" }, run, h("span", { class: "muted" }, t("for_real")));
  const body = [h("p", {}, tool.description), fields.map((each) => each.element), footer, result];
  return dialog(app, { title: t("try_it", tool), body });
}

/** A field that is left empty is not sent. */
function argumentField(name, schema, required) {
  const kinds = [schema.type ?? schema.anyOf?.map((each) => each.type)].flat().filter((kind) => kind !== "null");
  const kind = kinds.length === 1 ? kinds[0] : null;
  const choices = schema.enum ?? (kind === "boolean" && [true, false]);
  let [control, read] = [h("textarea", { rows: 2, placeholder: t("as_json") }), JSON.parse];
  if (choices) {
    const options = choices.map((choice) => [JSON.stringify(choice), typeof choice === "string" ? choice : JSON.stringify(choice)]);
    control = select(name, [["", ""], ...options], "");
  } else if (kind === "string") [control, read] = [h("input"), String];
  else if (kind === "integer" || kind === "number") {
    [control, read] = [h("input", { type: "number", step: kind === "integer" ? 1 : "any" }), Number];
  }
  control.required = required;
  const element = field(required ? t("required", { name }) : name, control);
  if (schema.description) element.append(h("small", { class: "muted" }, String(schema.description)));
  function entries() {
    try {
      return control.value === "" ? [] : [[name, read(control.value)]];
    } catch {
      throw new Error(t("not_json", { name }));
    }
  }
  return { element, entries };
}
