// What resembles a forgotten memory, for its owner to erase or keep. Hidden while there is none.

import { h } from "../../kit/dom.js";
import { pagedList } from "../../kit/paged-list.js";
import { button, card } from "../../kit/widgets.js";
import { when } from "../../kit/words.js";
import { t } from "./words.js";

export function lookalikes(app, changed) {
  const element = h("div", { class: "lookalikes", hidden: true });
  async function fetch(cursor) {
    const page = await app.call("memories/lookalikes", { cursor });
    if (!cursor) element.hidden = !page.items.length;
    return page;
  }
  function row({ lookalike_id, text, time, chat_id }) {
    const textId = `lookalike-${lookalike_id}`;
    const choice = (name, kind) => {
      async function settle() {
        await app.call("memories/settle", { lookalike_id, erase: name === "erase" });
        await Promise.all([list.refresh(), changed()]);
      }
      return button(t(name), settle, { kind, "aria-describedby": textId });
    };
    const link = chat_id !== null && h("a", { href: app.address("chat", chat_id) }, t("open_chat"));
    const about = h("div", { class: "row muted" }, h("span", {}, when(time)), link);
    return h(
      "li",
      { class: "item" },
      h("div", { class: "grow" }, h("p", { id: textId }, text), about),
      h("div", { class: "tools" }, choice("keep", "plain"), choice("erase", "danger")),
    );
  }
  const list = pagedList({ fetch, row, none: () => null });
  const hint = h("p", { class: "padded muted" }, t("lookalikes_text"));
  element.append(card(t("lookalikes"), null, hint, list.element));
  return { element, refresh: list.refresh };
}
