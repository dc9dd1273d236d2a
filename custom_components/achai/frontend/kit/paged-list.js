// A paged list that can be refreshed without losing the reader's place or the keyboard's focus.

import { fill, h } from "./dom.js";
import { refocus } from "./focus.js";
import { failed, loading } from "./states.js";
import { button } from "./widgets.js";
import { common } from "./words.js";

/**
 * `fetch(cursor)` returns `{items, next}`, `row(item)` an `li`, and `none()` the empty state.
 * A row is made anew only when its item changes.
 * `refresh` reads again as many pages as are shown, and `reset` starts over from the first.
 */
export function pagedList({ fetch, row, none }) {
  const list = h("ul", { class: "list" });
  const state = h("div", {}, loading());
  const more = h("div", { class: "more", hidden: true });
  const element = h("div", { class: "paged", tabindex: -1 }, list, state, more);
  let rows = new Map();
  let shown = { items: [], next: undefined, pages: 0 };
  let wanted = 1;
  let latest = 0;

  async function load(from) {
    const run = ++latest;
    let { items, next, pages } = from;
    try {
      while (pages < wanted && (next || !pages) && run === latest) {
        const page = await fetch(next);
        [items, next, pages] = [[...items, ...page.items], page.next, pages + 1];
      }
      if (run === latest) show({ items, next, pages }, !items.length && none());
    } catch (error) {
      if (run === latest) show({ items: [], pages: 0 }, failed(error, refresh));
    }
  }

  function show(now, message) {
    const hadFocus = element.matches(":focus-within");
    const control = element.querySelector(":focus");
    const old = rows;
    shown = now;
    rows = new Map();
    for (const item of now.items) {
      const key = JSON.stringify(item);
      rows.set(key, old.get(key) ?? row(item));
    }
    for (const [key, li] of old) if (!rows.has(key)) li.remove();
    let place = list.firstChild;
    for (const li of rows.values()) {
      if (li === place) place = place.nextSibling;
      else list.insertBefore(li, place);
    }
    fill(state, message);
    more.hidden = !now.next;
    if (hadFocus && !element.matches(":focus-within")) refocus(element, control?.dataset.key);
  }

  function refresh() {
    return load({ items: [], next: undefined, pages: 0 });
  }

  function reset() {
    wanted = 1;
    return refresh();
  }

  function showMore() {
    wanted = shown.pages + 1;
    return load(shown);
  }

  more.append(button(common("more"), showMore, { kind: "plain" }));
  refresh();
  return { element, refresh, reset };
}
