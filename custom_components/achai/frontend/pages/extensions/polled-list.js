// A list that follows a command's result, and leaves alone what somebody is typing or has opened.

import { fill, h } from "../../kit/dom.js";
import { failed, loading } from "../../kit/states.js";
import { problemList } from "./notices.js";

const LOOK_MILLISECONDS = 2000;

/**
 * `fetch()` returns `{items, problems}`, and `row(item)` returns `{element, update(item)}`. A row
 * is made anew only when its `key(item)` changes. Asking again and again outlasts a reload of Achai.
 */
export function polledList({ fetch, key, row, none }, signal) {
  const [notices, list] = [h("div", {}, loading()), h("ul", { class: "list" })];
  let [rows, noticed, timer] = [new Map(), null, null];

  function notice(about, draw) {
    if (noticed !== (noticed = JSON.stringify(about))) fill(notices, draw());
  }

  function show({ items, problems }) {
    notice([problems, !items.length], () => [problemList(problems), !items.length && none()]);
    const old = rows;
    rows = new Map(items.map((item) => [key(item), old.get(key(item)) ?? row(item)]));
    for (const item of items) {
      const shown = rows.get(key(item));
      if (shown.state !== (shown.state = JSON.stringify(item))) shown.update(item);
    }
    if (String([...old.keys()]) !== String([...rows.keys()])) fill(list, [...rows.values()].map((shown) => shown.element));
  }

  async function refresh() {
    try {
      if (!document.hidden || !noticed) show(await fetch());
    } catch (error) {
      notice("failed", () => failed(error, refresh));
    }
    clearTimeout(timer);
    if (!signal.aborted) timer = setTimeout(refresh, LOOK_MILLISECONDS);
  }

  signal.addEventListener("abort", () => clearTimeout(timer));
  refresh();
  return { element: h("div", {}, notices, list), refresh };
}
