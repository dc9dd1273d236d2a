// One receipt: its words, its status and its details.

import { dialog } from "../../kit/dialogs.js";
import { h, icon } from "../../kit/dom.js";
import { chip, iconButton, json } from "../../kit/widgets.js";
import { when } from "../../kit/words.js";
import { t } from "./words.js";

export const STATUSES = {
  succeeded: { tone: "good", icon: "check-circle-outline" },
  failed: { tone: "bad", icon: "alert-circle-outline" },
  waiting: { tone: "warn", icon: "shield-alert-outline" },
  started: { tone: "accent", icon: "progress-clock" },
  denied: { tone: "", icon: "cancel" },
  expired: { tone: "", icon: "clock-remove-outline" },
  unknown: { tone: "warn", icon: "help-circle-outline" },
};

/** Memories and timers keep their words out of effects, so their summaries say too little. */
export function sentence({ tool, status, summary, arguments: given }) {
  const key = `${tool}.${status === "succeeded" ? "did" : "do"}`;
  if (t(key) === key) return summary;
  const words = given.text ?? given.label;
  return words ? t("quoted", { what: t(key), words }) : t(key);
}

export function callerName({ kind, name }) {
  return name ?? t(`nameless_${kind}`);
}

export function statusChip(status) {
  return chip(t(status), STATUSES[status].tone);
}

export function exactCall(receipt) {
  return h("pre", { tabindex: 0 }, `${receipt.tool} ${JSON.stringify(receipt.arguments, null, 1).replace(/\n */g, " ")}`);
}

export function chatLink(app, { chat_id }) {
  if (chat_id === null) return null;
  const texts = { "aria-label": t("open_chat"), title: t("open_chat") };
  const href = app.address("chat", chat_id);
  return h("a", { class: "icon-button", href, ...texts }, icon("message-text-outline"));
}

export function detailsButton(app, receipt) {
  const show = () => dialog(app, { title: t("receipt"), body: details(receipt) });
  return iconButton("information-outline", t("details"), show);
}

function details(receipt) {
  const effect = ({ name, target, action, observed }) =>
    h(
      "div",
      {},
      observed ? t("seen", { name, what: t(`seen_${observed}`) }) : name,
      h("div", { class: "muted" }, h("code", {}, [...new Set([target, action])].join(" · "))),
    );
  const facts = {
    status: statusChip(receipt.status),
    error: receipt.error,
    time: when(receipt.time),
    caller: callerName(receipt.caller),
    agent_id: receipt.agent_name,
    handled_by: t(receipt.handled_by),
    level: t(`level_${receipt.level}`),
    targets: receipt.effects.map(effect),
    tool: h("code", {}, receipt.tool),
    request_id: h("code", {}, receipt.request_id),
    receipt_id: h("code", {}, receipt.id),
  };
  const fact = ([key, value]) => value && [h("dt", {}, t(key)), h("dd", {}, value)];
  return [
    h("h3", {}, sentence(receipt)),
    h("dl", { class: "activity-facts" }, Object.entries(facts).map(fact)),
    h("div", { class: "field" }, h("span", {}, t("arguments")), json(receipt.arguments)),
  ];
}
