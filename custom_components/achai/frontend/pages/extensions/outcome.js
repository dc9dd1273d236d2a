// What came of a call through the gate: its result, or the approval that it asks for.

import { fill, h } from "../../kit/dom.js";
import { button, chip, json } from "../../kit/widgets.js";
import { t } from "./words.js";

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
