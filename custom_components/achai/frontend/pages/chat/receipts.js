// What a turn did, and what it waits to be allowed to do.

import { h, icon } from "../../kit/dom.js";
import { button, chip, json } from "../../kit/widgets.js";
import { effectLines } from "./naming.js";
import { t } from "./words.js";

const MOST_NAMED = 3;
const UNDO = "home__undo";
const LOOKS = {
  started: ["accent", "progress-clock"],
  succeeded: ["good", "check"],
  failed: ["bad", "alert-circle-outline"],
  denied: ["", "cancel"],
  expired: ["", "clock-outline"],
  unknown: ["warn", "help-circle-outline"],
};

export function outcomes(app, receipts) {
  const outcome = (receipt) => {
    const lines = effectLines(app, receipt);
    const more = lines.length > MOST_NAMED ? ` +${lines.length - MOST_NAMED}` : "";
    const text = `${lines.slice(0, MOST_NAMED).join(", ")}${more} · ${t(receipt.status)}`;
    return chip(text, ...LOOKS[receipt.status]);
  };
  const settled = receipts.filter((receipt) => receipt.status in LOOKS);
  return settled.length > 0 && h("div", { class: "row outcomes" }, settled.map(outcome));
}

export function approval(app, receipts, own, settle) {
  const waiting = receipts.filter((receipt) => receipt.status === "waiting");
  if (!waiting.length) return null;
  const forAdmin = waiting[0].level === "admin";
  const mine = forAdmin ? app.isAdmin : own;
  const title = t(mine ? "needs_you" : forAdmin ? "needs_admin" : "needs_owner");
  // Where no device's name says what will happen, the exact call does.
  const exact = (receipt) => forAdmin || receipt.targets.every((target) => !app.hass.states[target]);
  const what = (receipt) => [
    effectLines(app, receipt).map((line) => h("div", {}, line)),
    exact(receipt) && json(receipt.arguments),
  ];
  return h(
    "div",
    { class: "approval", role: "group", "aria-label": title },
    icon("shield-alert-outline"),
    h("div", { class: "grow" }, h("strong", {}, title), waiting.map(what)),
    mine &&
      h(
        "div",
        { class: "row changes" },
        button(t("deny"), () => settle(waiting[0], false), { kind: "plain" }),
        button(t("approve"), () => settle(waiting[0], true), { kind: "primary" }),
      ),
  );
}

export function canUndo(receipts) {
  const moved = (effect) => effect.observed === "changed" || effect.observed === "changing";
  return receipts.some((receipt) => receipt.tool !== UNDO && receipt.effects.some(moved));
}

/** Return the ids of the requests that these turns undid. An undo that names none means the last. */
export function undoneIn(turns) {
  const undone = new Set();
  let last;
  for (const receipt of turns.flatMap((turn) => turn.receipts)) {
    if (receipt.tool !== UNDO) last = receipt.request_id;
    else if (receipt.status === "succeeded") undone.add(receipt.arguments.request_id ?? last);
  }
  return undone;
}
