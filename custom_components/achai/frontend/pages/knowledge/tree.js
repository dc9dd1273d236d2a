// The knowledge bases and their folders.

import { h, icon } from "../../kit/dom.js";
import { loaded } from "../../kit/states.js";
import { card, iconButton } from "../../kit/widgets.js";
import { number } from "../../kit/words.js";
import { keepingFocus } from "../../kit/focus.js";
import { createFolder } from "./moves.js";
import { isWithin, nameOf, partsOf } from "./places.js";
import { t } from "./words.js";

export function treeCard(app, view) {
  function link(place, count) {
    const parts = partsOf(place);
    const href = app.address("knowledge", ...parts);
    const current = nameOf(place) === nameOf(view.place) && "true";
    return h(
      "a",
      { href, "aria-current": current, "data-key": href },
      icon(["bookshelf", "book-outline"][parts.length] ?? "folder-outline"),
      h("span", { class: "grow cut" }, parts.at(-1) ?? t("all")),
      count > 0 && h("span", { class: "muted" }, number(count)),
    );
  }

  function branches(folders, depth) {
    const branch = (place) => {
      const below = folders.filter((other) => other !== place && isWithin(other, place));
      return h("li", {}, link(place, place.documents), below.length > 0 && h("ul", {}, branches(below, depth + 1)));
    };
    return folders.filter((place) => partsOf(place).length === depth).map(branch);
  }

  const list = loaded(async () => {
    ({ folders: view.folders } = await app.call("knowledge/folders"));
    const total = view.folders.reduce((sum, place) => sum + place.documents, 0);
    return h("ul", {}, h("li", {}, link(null, total)), branches(view.folders, 1));
  });
  const add = iconButton("book-plus-outline", t("new_base"), () => createFolder(app, view, null));
  const element = card(t("folders"), add, h("nav", { class: "tree", "aria-label": t("folders") }, list.element));
  return { element, refresh: () => keepingFocus(list.element, list.refresh) };
}
