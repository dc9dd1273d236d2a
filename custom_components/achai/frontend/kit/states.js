// What stands in for content that is loading, empty or failed.

import { fill, h, icon } from "./dom.js";
import { button } from "./widgets.js";
import { common, messageOf } from "./words.js";

export function loading() {
  const spinner = h("span", { class: "spinner" });
  return h("div", { class: "state", role: "status" }, spinner, common("loading"));
}

/** `text` should say what to do next, and `action` can be the button that does it. */
export function empty(name, text, action = null) {
  return h("div", { class: "state" }, icon(name), h("p", {}, text), action);
}

export function failed(error, retry) {
  return h(
    "div",
    { class: "state failed", role: "alert" },
    icon("alert-circle-outline"),
    h("p", {}, messageOf(error)),
    button(common("retry"), retry),
  );
}

/** Show what the async `draw` returns. On `refresh`, the old content stays until the new is there. */
export function loaded(draw, attributes = {}) {
  const element = h("div", attributes, loading());
  let latest = 0;
  async function refresh() {
    const run = ++latest;
    const content = await draw().catch((error) => failed(error, refresh));
    if (run === latest) fill(element, content);
  }
  refresh();
  return { element, refresh };
}
