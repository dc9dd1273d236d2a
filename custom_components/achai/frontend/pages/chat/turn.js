// A stored turn: the message, the reply, and their buttons.

import { h, icon } from "../../kit/dom.js";
import { markdown } from "../../kit/markdown.js";
import { button, chip, iconButton } from "../../kit/widgets.js";
import { when } from "../../kit/words.js";
import { approval, canUndo, outcomes } from "./receipts.js";
import { callStep, thinkingStep } from "./steps.js";
import { t } from "./words.js";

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
    messageView(turn.text, turn.attachments, edit),
    h("span", { class: "unseen" }, t("reply")),
    h("div", { class: "reply" }, turn.steps.map((step) => stepView(app, step))),
    outcomes(app, turn.receipts),
    approval(app, turn.receipts, own, actions.settle),
    h(
      "div",
      { class: "tools", hidden: Boolean(turn.pending) },
      own && turn.versions.length > 1 && switcher(turn, actions.choose),
      reply && iconButton("content-copy", t("copy"), () => copy(app, reply)),
      own && turn.text && iconButton("refresh", t("regenerate"), () => actions.redo(turn, false), changes("redo")),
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
