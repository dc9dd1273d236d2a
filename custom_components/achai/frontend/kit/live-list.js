// A list that a subscription keeps current, without disturbing what is being typed in it.

import { fill, h } from "./dom.js";
import { keepingFocus } from "./focus.js";
import { loading } from "./states.js";

/** `row()` returns `{element, update(item)}`, and lasts as long as an item has its `key(item)`. */
export function liveList({ key, row, none }) {
  const list = h("ul", { class: "list" });
  const state = h("div", {}, loading());
  const element = h("div", { class: "paged" }, state, list);
  let rows = new Map();

  function arrange(items) {
    const old = rows;
    rows = new Map(items.map((item) => [key(item), old.get(key(item)) ?? row()]));
    for (const [id, gone] of old) if (!rows.has(id)) gone.element.remove();
    let place = list.firstChild;
    for (const item of items) {
      const shown = rows.get(key(item));
      const json = JSON.stringify(item);
      if (shown.json !== json) shown.update(item);
      shown.json = json;
      if (shown.element === place) place = place.nextSibling;
      else list.insertBefore(shown.element, place);
    }
    fill(state, !items.length && none());
  }

  return {
    element,
    show: (items) => keepingFocus(element, () => arrange(items)),
    /** The rows stay under it, as the subscription comes back by itself. */
    showError: (message) => fill(state, h("p", { class: "padded error", role: "alert" }, message)),
  };
}
