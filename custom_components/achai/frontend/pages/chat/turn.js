// A stored turn: the message, the reply, and their buttons.

import { h, icon } from "../../kit/dom.js";
import { markdown } from "../../kit/markdown.js";
import { button, chip, exactCall, iconButton } from "../../kit/widgets.js";
import { translator, when } from "../../kit/words.js";
import { sourceLinks } from "../knowledge/passage.js";
import { briefly, callStep, thinkingStep } from "./steps.js";

const t = translator("chat");

export function messageView(text, names, tool = null) {
  if (!text) return null;
  const files = names.length > 0 && h("div", { class: "row" }, names.map((name) => chip(name, "", "paperclip")));
  const bubble = h("div", { class: "bubble" }, files, h("p", {}, text));
  return h("div", { class: "message" }, h("span", { class: "unseen" }, t("you_said")), tool, bubble);
}

/** A button's `data-key` lets the focus find it again when the turn is drawn anew. */
export function turnView(app, turn, own, actions) {
  const reply = turn.steps.findLast((step) => step.type === "text")?.text;
  const changes = (key) => ({ class: "changes", "data-key": key });
  const edit = own && !turn.pending && iconButton("pencil-outline", t("edit"), () => actions.redo(turn, true), changes("edit"));
  return h(
    "article",
    { class: "turn" },
    turn.pending && h("p", { class: "muted" }, t("pending")),
    turn.verdict
      ? h("p", { class: "verdict muted" }, icon("shield-account-outline"), turn.verdict)
      : messageView(turn.text, turn.attachments, edit),
    h("span", { class: "unseen" }, t("reply")),
    h("div", { class: "reply" }, turn.steps.map((step) => stepView(app, step))),
    sourceLinks(app, turn.sources),
    outcomes(turn),
    approval(app, turn, own, actions.settle),
    h(
      "div",
      { class: "tools", hidden: Boolean(turn.pending) },
      own && turn.versions.length > 1 && switcher(turn, actions.choose),
      reply && iconButton("content-copy", t("copy"), () => copy(app, reply)),
      own && turn.text && !turn.verdict && iconButton("refresh", t("regenerate"), () => actions.redo(turn, false), changes("redo")),
      app.isAdmin && iconButton("help-circle-outline", t("why"), () => actions.why(turn)),
      own &&
        canUndo(turn.receipts) &&
        button(t("undo"), () => actions.undo(turn), { icon: "undo", class: "button plain changes undo" }),
      h("time", { class: "muted", datetime: turn.time }, when(turn.time)),
      turn.handled_by === "reflex" &&
        h("span", { class: "muted instant", title: t("instant_title") }, icon("flash"), t("instant")),
    ),
  );
}

function stepView(app, step) {
  if (step.type === "text") return markdown(step.text);
  if (step.type === "thinking") return thinkingStep(step).element;
  const call = callStep(app, step);
  call.finish(step);
  return call.element;
}

function switcher({ turn_id, versions }, choose) {
  const at = versions.indexOf(turn_id);
  const arrow = (name, key, other) =>
    iconButton(name, t(key), () => other && choose(other), { "data-key": key, "aria-disabled": !other && "true" });
  return h(
    "span",
    { class: "versions changes" },
    arrow("chevron-left", "previous", versions[at - 1]),
    h("span", { class: "muted" }, `${at + 1} / ${versions.length}`),
    arrow("chevron-right", "next", versions[at + 1]),
  );
}

async function copy(app, text) {
  if (navigator.clipboard) await navigator.clipboard.writeText(text);
  else {
    // Many homes reach Home Assistant by plain HTTP, where there is only the old way.
    const fillIn = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fillIn);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fillIn);
    if (!copied) throw new Error(t("not_copied"));
  }
  app.toast(t("copied"));
}

const UNDO = "home__undo";
const undidNothing = ({ tool, status, effects }) => tool === UNDO && status === "succeeded" && !effects.length;
const LOOKS = {
  started: ["accent", "progress-clock"],
  succeeded: ["good", "check"],
  failed: ["bad", "alert-circle-outline"],
  denied: ["", "cancel"],
  expired: ["", "clock-outline"],
  unknown: ["warn", "help-circle-outline"],
};

function outcomes({ receipts, lines, withdrawn }) {
  const outcome = ({ id, status }) =>
    chip(`${briefly(lines[id])} · ${t(withdrawn.includes(id) ? "withdrawn" : status)}`, ...LOOKS[status]);
  const settled = receipts.filter((receipt) => receipt.status in LOOKS && !undidNothing(receipt));
  return settled.length > 0 && h("div", { class: "row outcomes" }, settled.map(outcome));
}

function approval(app, { receipts, lines }, own, settle) {
  const waiting = receipts.filter((receipt) => receipt.status === "waiting");
  if (!waiting.length) return null;
  const forAdmin = waiting[0].level === "admin";
  const mine = forAdmin ? app.isAdmin : own;
  const title = t(mine ? "needs_you" : forAdmin ? "needs_admin" : "needs_owner");
  const what = (receipt) => [lines[receipt.id].map((line) => h("div", { class: "effect" }, line)), exactCall(receipt)];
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

function canUndo(receipts) {
  const moved = (effect) => effect.observed === "changed" || effect.observed === "changing";
  return receipts.some((receipt) => receipt.tool !== UNDO && receipt.effects.some(moved));
}

/** Return the ids of the requests that these turns undid. An undo that names none means the last. */
export function undoneIn(turns) {
  const undone = new Set();
  let last;
  for (const receipt of turns.flatMap((turn) => turn.receipts)) {
    if (receipt.tool !== UNDO) last = receipt.request_id;
    else if (receipt.status === "succeeded" && !undidNothing(receipt)) undone.add(receipt.arguments.request_id ?? last);
  }
  return undone;
}
