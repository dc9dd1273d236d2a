// A trial search: what an agent would find.

import { dialog } from "../../kit/dialogs.js";
import { fill, h } from "../../kit/dom.js";
import { pagedList } from "../../kit/paged-list.js";
import { empty, failed } from "../../kit/states.js";
import { card, chip, searchBox } from "../../kit/widgets.js";
import { number, translator } from "../../kit/words.js";
import { showPassage, whereabouts } from "./passage.js";

const t = translator("knowledge");

export function searchCard(app, view) {
  const scope = h("span", { class: "muted" });
  const tally = h("span", { class: "unseen", role: "status" });
  const found = h("div");
  let [query, latest] = ["", 0];

  function row(result) {
    const title = h("button", { type: "button", class: "title", onclick: () => showPassage(app, result) }, result.title);
    const score = chip(t("score", { score: number(result.score) }));
    const head = h("div", { class: "row" }, title, h("span", { class: "muted grow" }, whereabouts(result)), score);
    return h("li", { class: "item" }, h("div", { class: "grow" }, head, h("p", { class: "passage" }, result.text)));
  }

  async function draw(knowledge_base) {
    if (!query) return [];
    const { results } = await app.act("search_knowledge", { query, knowledge_base }, true);
    const content = results.length ? h("ol", { class: "list" }, results.map(row)) : empty("text-search", t("nothing"));
    return [content, t("found", { count: results.length })];
  }

  async function refresh() {
    const name = view.place?.knowledge_base;
    const run = ++latest;
    scope.textContent = t(name ? "scope_one" : "scope", { name });
    const [content, said = ""] = await draw(name).catch((error) => [failed(error, refresh)]);
    if (run !== latest) return;
    fill(found, content);
    tally.textContent = said;
  }

  const box = searchBox(t("query"), (text) => {
    query = text;
    refresh();
  });
  refresh();
  return { element: card(t("trial"), scope, h("div", { class: "padded" }, box, tally), found), refresh };
}

export function showChunks(app, { id, title }) {
  const list = pagedList({
    fetch: (cursor) => app.call("knowledge/chunks", { document_id: id, limit: 20, cursor }),
    row: (chunk) =>
      h(
        "li",
        {},
        h("div", { class: "muted" }, whereabouts(chunk, t("chunk", { number: chunk.position + 1 }))),
        h("p", {}, chunk.text),
      ),
    none: () => empty("text-box-outline", t("no_chunks")),
  });
  list.element.className = "knowledge-chunks";
  list.element.tabIndex = 0; // So that the keyboard can scroll it.
  return dialog(app, { title, body: list.element, wide: true });
}
