// Sentences that a model always turns into the same calls, each one click from being a reflex.

import { fill, h, icon } from "../../kit/dom.js";
import { pagedList } from "../../kit/paged-list.js";
import { empty } from "../../kit/states.js";
import { button, card, chip, iconButton, json } from "../../kit/widgets.js";
import { translator } from "../../kit/words.js";

const t = translator("suggestions");

export default function open(app) {
  const list = pagedList({
    fetch: (cursor) => app.call("suggestions/list", { cursor }),
    row: (suggestion) => row(app, suggestion),
    none: () => empty("flash-outline", t("none")),
  });
  const refresh = iconButton("refresh", t("refresh"), list.refresh);
  const intro = h("p", { class: "padded muted" }, t("intro"));
  return { element: h("div", { class: "page suggestions" }, card(t("title"), refresh, intro, list.element)) };
}

function row(app, { suggestion_id, text, times, summary, calls, reply }) {
  const outcome = h("div", { class: "row outcome", tabindex: -1 });
  // The row stays and takes the focus, so that a keyboard keeps its place and hears what happened.
  const settle = (...content) => fill(outcome, content).focus();
  const accept = async () => {
    const { skill, agents_without: agents } = await app.call("suggestions/accept", { suggestion_id });
    settle(
      chip(t("accepted"), "good", "check"),
      h("a", { href: app.address("extensions") }, t("skill", { skill })),
      agents.length > 0 && h("p", { class: "muted" }, t("without", { agents: agents.join(", ") })),
    );
  };
  const dismiss = async () => {
    await app.call("suggestions/dismiss", { suggestion_id });
    settle(chip(t("dismissed")));
  };
  fill(
    outcome,
    button(t("accept"), accept, { kind: "primary", icon: "flash" }),
    button(t("dismiss"), dismiss, { kind: "plain" }),
  );
  const does = summary || calls.map((call) => call.tool).join(", ");
  return h(
    "li",
    { class: "item", "aria-label": text },
    h(
      "div",
      { class: "grow" },
      h("h3", {}, h("q", {}, text), " ", chip(t("times", { times }))),
      h("p", { class: "does" }, icon("arrow-right-bottom"), h("span", {}, does)),
      reply && h("p", { class: "muted" }, t("reply", { reply })),
      h("details", {}, h("summary", { class: "muted" }, t("calls")), json(calls)),
    ),
    outcome,
  );
}
