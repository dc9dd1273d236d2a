// What a card says when it has nothing, or when something did not load.

import { h, icon } from "../../kit/dom.js";
import { empty } from "../../kit/states.js";
import { button } from "../../kit/widgets.js";
import { t } from "./words.js";

export function leadToOptions(app, name, text) {
  return empty(name, text, button(t("options"), () => app.leave("/config/integrations/integration/achai")));
}

export function problemList(texts) {
  const row = (text) => h("li", {}, icon("alert-circle-outline"), h("span", { class: "grow" }, text));
  return texts.length > 0 && h("ul", { class: "list problems", "aria-label": t("not_loaded") }, texts.map(row));
}
