// A document as the search sees it.

import { dialog } from "../../kit/dialogs.js";
import { h } from "../../kit/dom.js";
import { pagedList } from "../../kit/paged-list.js";
import { empty } from "../../kit/states.js";
import { t } from "./words.js";

/** Return where in its document a chunk stands, after `first`. */
export function whereabouts(first, chunk) {
  return [first, chunk.page && t("page", { number: chunk.page }), chunk.heading].filter(Boolean).join(" · ");
}

export function showChunks(app, { id, title }) {
  const list = pagedList({
    fetch: (cursor) => app.call("knowledge/chunks", { document_id: id, limit: 20, cursor }),
    row: (chunk) =>
      h(
        "li",
        {},
        h("div", { class: "muted" }, whereabouts(t("chunk", { number: chunk.position + 1 }), chunk)),
        h("p", {}, chunk.text),
      ),
    none: () => empty("text-box-outline", t("no_chunks")),
  });
  list.element.className = "knowledge-chunks";
  list.element.tabIndex = 0; // So that the keyboard can scroll it.
  return dialog(app, { title, body: list.element, wide: true });
}
