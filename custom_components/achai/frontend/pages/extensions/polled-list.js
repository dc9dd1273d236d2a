// What the cards share: a list that refreshes itself, its notices, and the outcome of a call.

import { fill, h, icon } from "../../kit/dom.js";
import { empty, failed, loading } from "../../kit/states.js";
import { button, chip, json } from "../../kit/widgets.js";
import { translator } from "../../kit/words.js";

const t = translator("extensions");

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

export function leadToOptions(app, name, text) {
  return empty(name, text, button(t("options"), () => app.leave("/config/integrations/integration/achai")));
}

export function problemList(texts) {
  const row = (text) => h("li", {}, icon("alert-circle-outline"), h("span", { class: "grow" }, text));
  return texts.length > 0 && h("ul", { class: "list problems", "aria-label": t("not_loaded") }, texts.map(row));
}

const TONES = { done: "good", needs_approval: "warn", unknown: "warn", failed: "bad" };
const OF_RECEIPT = { succeeded: "done", failed: "failed", unknown: "unknown", started: "unknown" };

/** `response` is that of `call_tool` or `set_iot`. */
export function outcome(app, response) {
  const element = h("div", { class: "stack extensions-outcome", tabindex: -1 });
  const show = (status, ...content) => fill(element, h("div", {}, chip(t(status), TONES[status])), content);
  if (!response.approval_id) {
    const status = response.status === "done" && response.error ? "failed" : response.status;
    return show(status, shown(response.result));
  }

  async function answer(approve) {
    const { approval_id, conversation_id } = response;
    // A `confirm` is answered by the same person in the same chat, and the rest by any admin.
    const { speech, receipts } = response.receipts.some((receipt) => receipt.level === "admin")
      ? await app.act(approve ? "approve" : "deny", { approval_id }, true)
      : await app.act("ask", { conversation_id, text: t(approve ? "yes" : "no") }, true);
    const receipt = receipts.find(({ id }) => response.receipts.some((asked) => asked.id === id));
    show(OF_RECEIPT[receipt?.status] ?? "denied", h("p", {}, speech));
    element.focus();
  }
  const approve = button(t("approve"), () => answer(true), { kind: "primary" });
  const buttons = h("div", { class: "row" }, approve, button(t("deny"), () => answer(false)));
  return show("needs_approval", h("p", {}, response.speech), buttons);
}

function shown(result) {
  const [only, ...more] = Object.values(result ?? {});
  return typeof only === "string" && !more.length ? h("pre", { tabindex: 0 }, only) : json(result);
}
