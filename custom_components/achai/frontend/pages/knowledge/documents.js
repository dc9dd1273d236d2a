// The documents of the chosen folder, and how far their indexing is.

import { fill, h, icon } from "../../kit/dom.js";
import { pagedList } from "../../kit/paged-list.js";
import { empty } from "../../kit/states.js";
import { button, chip, iconButton } from "../../kit/widgets.js";
import { number, translator } from "../../kit/words.js";
import { showChunks } from "./search.js";
import { createFolder, moveDocument, moveFolder, nameOf, removeDocument, removeFolder } from "./tree.js";

const t = translator("knowledge");

const LOOK_MILLISECONDS = 1500;
const ICONS = new Map([
  ["pdf", "file-pdf-box"],
  ["docx", "file-word-outline"],
  ["xlsx", "file-table-outline"],
  ["csv", "file-table-outline"],
  ["pptx", "file-powerpoint-outline"],
]);

export function documentsCard(app, view, drop, signal) {
  function row(item) {
    const { title: name, state } = item;
    const status = h("span", { "data-indexing": state === "indexing" && item.id }, state !== "ready" && chip(t(state), state === "failed" ? "bad" : "accent"));
    const size = item.chunks > 0 && t(item.chunks === 1 ? "one_chunk" : "chunks", { count: number(item.chunks) });
    const key = (control) => ({ "data-key": `${item.id} ${control}` });
    return h(
      "li",
      { class: "item" },
      icon(ICONS.get(name.split(".").at(-1).toLowerCase()) ?? "file-document-outline"),
      h(
        "div",
        { class: "grow" },
        h("button", { type: "button", class: "title", onclick: () => showChunks(app, item), ...key("open") }, name),
        h("div", { class: "row muted" }, [item.where, size].filter(Boolean).join(" · "), status),
        item.error && h("div", { class: "error" }, item.error, " ", item.chunks > 0 && t("old_stays")),
      ),
      iconButton("file-move-outline", t("move_it", { name }), () => moveDocument(app, view, item), key("move")),
      iconButton("delete-outline", t("remove_it", { name }), () => removeDocument(app, view, item), key("remove")),
    );
  }

  const list = pagedList({
    async fetch(cursor) {
      const { items, next } = await app.call("knowledge/documents", { ...view.place, cursor });
      return { items: items.map((item) => ({ ...item, where: !view.place && nameOf(item) })), next };
    },
    row,
    none: () => empty("book-open-variant-outline", t("none")),
  });

  let waiting;
  async function follow() {
    const indexing = [...list.element.querySelectorAll("[data-indexing]")];
    if (!indexing.length) return (waiting = undefined);
    const { knowledge } = await app.act("status", {}, true);
    const status = indexing.find(({ dataset }) => dataset.indexing === knowledge.indexing?.id);
    if (status) fill(status, chip(`${t("indexing")} ${knowledge.indexing.percent}%`, "accent"));
    if (knowledge.waiting !== waiting || !waiting) await view.changed();
    waiting = knowledge.waiting;
  }
  const timer = setInterval(() => follow().catch(() => {}), LOOK_MILLISECONDS); // The next look tries again.
  signal.addEventListener("abort", () => clearInterval(timer));

  const title = h("h2", { class: "grow" });
  const tools = h(
    "div",
    {},
    iconButton("folder-plus-outline", t("new_folder"), () => createFolder(app, view, view.place)),
    iconButton("folder-edit-outline", t("move_folder"), () => moveFolder(app, view)),
    iconButton("folder-remove-outline", t("remove_folder"), () => removeFolder(app, view)),
  );
  function head() {
    title.textContent = nameOf(view.place) || t("all");
    tools.hidden = !view.place;
  }
  head();
  const header = h("header", {}, title, tools, button(t("upload"), drop.choose, { kind: "primary", icon: "upload" }));
  return {
    element: h("section", { class: "card", "aria-label": t("documents") }, header, drop.element, list.element),
    refresh() {
      head();
      return list.refresh();
    },
    reset() {
      head();
      return list.reset();
    },
  };
}
