// The turns of a chat, in a view that follows the reply only while the reader is at its end.

import { fill, h } from "../../kit/dom.js";
import { empty } from "../../kit/states.js";
import { button, iconButton } from "../../kit/widgets.js";
import { translator } from "../../kit/words.js";
import { undoneIn } from "./turn.js";

const t = translator("chat");

const NEAR_PIXELS = 24;

export class Thread {
  #fetch;
  #draw;
  #shown = []; // Each is {turn, json, element}, oldest first.
  #next = null;
  #live = null;
  #meanwhile = new Set(); // The live turns that were sent while another ran.
  #following = true;
  #lastTop = 0;
  #instead = h("div", { class: "instead" });
  #turns = h("div", { class: "turns" });
  #older = button(t("older"), () => this.#showOlder(), { kind: "plain", hidden: true });
  #toEnd = iconButton("arrow-down", t("newest"), () => this.#jump(), { class: "to-end", hidden: true });
  #scroller;

  constructor({ fetch, draw, signal }) {
    this.#fetch = fetch;
    this.#draw = draw;
    const column = h("div", { class: "column" }, this.#instead, this.#older, this.#turns);
    // What the reader unfolds must not be scrolled away.
    const onclick = (event) => event.target.closest("summary") && (this.#following = false);
    const attributes = { class: "scroller", role: "region", "aria-label": t("messages"), tabindex: 0 };
    this.#scroller = h("div", { ...attributes, onclick, onscroll: () => this.#onScroll() }, column);
    this.element = h("div", { class: "thread" }, this.#scroller, this.#toEnd);
    const sizes = new ResizeObserver(() => this.#follow());
    sizes.observe(column);
    sizes.observe(this.#scroller);
    signal.addEventListener("abort", () => sizes.disconnect());
  }

  /** Show this while there is no turn. */
  showInstead(content) {
    fill(this.#instead, content);
  }

  /** Take in the newest page. Older turns stay, and so do the elements of unchanged ones. */
  show({ items, next }) {
    const joint = this.#shown.findIndex(({ turn }) => turn.turn_id === items[0]?.turn_id);
    if (joint <= 0) this.#next = next;
    const before = this.#shown;
    const same = (turn) => before.find(({ json }) => json === JSON.stringify(turn));
    this.#shown = [...before.slice(0, Math.max(joint, 0)), ...items.map((turn) => same(turn) ?? this.#entry(turn))];
    if (!items.length) this.showInstead(empty("message-outline", t("no_turns")));
    if (this.#live && items.length) copyFolds(this.#live, this.#shown.at(-1).element);
    const focused = this.element.getRootNode().activeElement;
    const place = before.findIndex(({ element }) => element.contains(focused));
    this.abandon();
    if (place < 0 || focused.isConnected || !focused.dataset.key) return;
    this.#shown[place]?.element.querySelector(`[data-key="${focused.dataset.key}"]`)?.focus();
  }

  /** Show a running turn at the end, or in place of `replaced` and all that follows it. */
  begin(element, replaced) {
    const at = this.#shown.findIndex(({ turn }) => turn.turn_id === replaced?.turn_id);
    this.#live = element;
    this.#arrange([...this.#shown.slice(0, at < 0 ? Infinity : at).map((entry) => entry.element), element]);
    this.#following = true;
  }

  /** Show a live turn after all others, until it is stored or the returned function is called. */
  append(live) {
    this.#meanwhile.add(live);
    this.#turns.append(live.element);
    this.#following = true;
    return () => {
      this.#meanwhile.delete(live);
      live.element.remove();
    };
  }

  /** Go back to the stored turns. */
  abandon() {
    this.#live = null;
    this.#arrange(this.#shown.map((entry) => entry.element));
  }

  #entry(turn) {
    return { turn, json: JSON.stringify(turn), element: this.#draw(turn) };
  }

  /** An element that stays is not moved, which would drop its focus and selection. */
  #arrange(first) {
    const stored = new Set(this.#shown.map(({ turn }) => turn.request_id));
    const last = [...this.#meanwhile].filter((live) => !stored.has(live.ids.request_id));
    const elements = [...new Set([...first, ...last.map((live) => live.element)])];
    const undone = undoneIn(this.#shown.map(({ turn }) => turn));
    for (const { turn, element } of this.#shown) {
      if (undone.has(turn.request_id)) element.querySelector(".undo")?.remove();
    }
    const wanted = new Set(elements);
    for (const child of [...this.#turns.children]) if (!wanted.has(child)) child.remove();
    let following = this.#turns.firstChild;
    for (const element of elements) {
      if (element === following) following = element.nextSibling;
      else this.#turns.insertBefore(element, following);
    }
    this.#instead.hidden = elements.length > 0;
    this.#older.hidden = !this.#next;
  }

  async #showOlder() {
    const cursor = this.#next;
    const { items, next } = await this.#fetch(cursor);
    if (cursor !== this.#next) return;
    const entries = items.map((turn) => this.#entry(turn));
    const fromEnd = this.#scroller.scrollHeight - this.#scroller.scrollTop;
    this.#shown.unshift(...entries);
    this.#next = next;
    this.#arrange([...entries.map((entry) => entry.element), ...this.#turns.children]);
    this.#scroller.scrollTop = this.#scroller.scrollHeight - fromEnd;
    if (!next) this.#scroller.focus();
  }

  #jump() {
    this.#following = true;
    this.#scroller.focus();
    this.#follow();
  }

  #follow() {
    if (this.#following && this.#instead.hidden) this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#onScroll();
  }

  #onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    // Only a move upwards ends the following: the reply may have grown since the last scroll.
    if (scrollHeight - scrollTop - clientHeight < NEAR_PIXELS) this.#following = true;
    else if (scrollTop < this.#lastTop) this.#following = false;
    this.#lastTop = scrollTop;
    this.#toEnd.hidden = this.#following;
  }
}

function copyFolds(from, to) {
  const folds = to.querySelectorAll("details");
  from.querySelectorAll("details").forEach((fold, at) => fold.open && folds[at]?.setAttribute("open", ""));
}
