// A passage of a document in its surroundings, opened from a reply's sources or from a search.

import { dialog } from "../../kit/dialogs.js";
import { h, icon } from "../../kit/dom.js";
import { empty, loaded } from "../../kit/states.js";
import { translator } from "../../kit/words.js";

const t = translator("knowledge");

/** Return where in its document a chunk stands, after `first`. */
export function whereabouts({ page, heading, unit }, first = null) {
  return [first, page && t(unit, { number: page }), heading].filter(Boolean).join(" · ");
}

/** Return a link for each place that a reply rests on. */
export function sourceLinks(app, sources) {
  const label = (source) => whereabouts(source, source.title);
  const places = sources.filter((source, at) => at === sources.findIndex((s) => s.id === source.id && label(s) === label(source)));
  const link = (source) =>
    h(
      "button",
      { type: "button", "aria-haspopup": "dialog", onclick: () => showPassage(app, source) },
      icon("file-document-outline"),
      label(source),
    );
  return places.length > 0 && h("div", { class: "row sources", role: "group", "aria-label": t("sources") }, places.map(link));
}

export async function showPassage(app, { id, title, chunk, checksum }) {
  await app.addStyles("./passage.css", import.meta.url);
  async function draw() {
    let found;
    try {
      found = await app.call("knowledge/passage", { document_id: id, title, chunk, checksum });
    } catch (error) {
      if (error?.code !== "source_removed") throw error;
      return empty("file-remove-outline", error.message);
    }
    const parts = found.items.map((item, at) => {
      const place = whereabouts(item);
      const isNew = place && (at === 0 || place !== whereabouts(found.items[at - 1]));
      return [isNew && h("h3", { class: "muted" }, place), h("p", {}, item.cited ? h("mark", {}, item.text) : item.text)];
    });
    requestAnimationFrame(() => body.querySelector("mark")?.scrollIntoView({ block: "center" }));
    return [found.changed && h("p", { class: "changed", role: "status" }, icon("alert-outline"), t("changed")), parts];
  }
  const body = loaded(draw, { class: "knowledge-passage", tabindex: 0 }).element;
  await dialog(app, { title, body, wide: true });
}
