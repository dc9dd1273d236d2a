// Knowledge: folders on one side, and the chosen folder's documents on the other.

import { h } from "../../kit/dom.js";
import { documentsCard } from "./documents.js";
import { searchCard } from "./search.js";
import { DEFAULT_PLACE, partsOf, placeOf, treeCard } from "./tree.js";
import { dropZone, uploadsCard } from "./uploads.js";

export default function open(app, path, signal) {
  const view = {
    place: placeOf(path),
    folders: [],
    go: (place) => app.go(["knowledge", ...partsOf(place)]),
    changed: () => signal.aborted || Promise.all([tree.refresh(), documents.refresh()]),
  };
  const uploads = uploadsCard(app, view, signal);
  const drop = dropZone(view, (files) => uploads.add(files, view.place ?? DEFAULT_PLACE));
  const tree = treeCard(app, view);
  const documents = documentsCard(app, view, drop, signal);
  const search = searchCard(app, view);
  const main = h("div", { class: "stack" }, search.element, uploads.element, documents.element);
  const element = h("div", { class: "knowledge" }, h("div", { class: "page" }, tree.element, main));
  drop.listenOn(element);
  function route(next) {
    view.place = placeOf(next);
    documents.reset();
    for (const part of [tree, drop, search]) part.refresh();
  }
  return { element, route };
}
