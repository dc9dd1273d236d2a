// The list of receipts, and its filters.

import { dialog } from "../../kit/dialogs.js";
import { h, icon } from "../../kit/dom.js";
import { pagedList } from "../../kit/paged-list.js";
import { empty } from "../../kit/states.js";
import { card, chip, iconButton, json, searchBox, select } from "../../kit/widgets.js";
import { translator, when } from "../../kit/words.js";

const t = translator("activity");

const DAYS_BACK = { today: 0, week: 6, month: 29 };

export function receipts(app) {
  const chosen = {};
  const choose = (name) => (value) => {
    if (value) chosen[name] = value;
    else delete chosen[name];
    list.reset();
  };
  const filter = (name, values) =>
    select(t(name), [["", t(`any_${name}`)], ...values.map((value) => [value, t(value)])], "", choose(name));
  const agent = filter("agent_id", []);
  // Without the names, the list still works and says itself what is wrong.
  app.call("agents").then(
    ({ agents }) => agent.append(...agents.map((one) => h("option", { value: one.agent_id }, one.name))),
    () => agent.remove(),
  );
  const filters = h(
    "div",
    { class: "row padded filters" },
    searchBox(t("search"), choose("query")),
    filter("status", Object.keys(STATUSES)),
    agent,
    filter("handled_by", ["reflex", "model"]),
    filter("period", ["today", "yesterday", "week", "month"]),
  );
  const list = pagedList({
    fetch(cursor) {
      const { period, ...fields } = chosen;
      return app.call("receipts/list", { ...fields, ...bounds(period), cursor, limit: 30 });
    },
    row: (receipt) => row(app, receipt),
    none: () => empty("receipt-text-outline", t(Object.keys(chosen).length ? "no_match" : "no_receipts")),
  });
  return { element: card(t("receipts"), null, filters, list.element), refresh: list.refresh };
}

function row(app, receipt) {
  const { status } = receipt;
  const about = [when(receipt.time), callerName(receipt.caller), t(receipt.handled_by), receipt.verdict].filter(Boolean).join(" · ");
  return h(
    "li",
    { class: `item receipt ${STATUSES[status].tone}` },
    icon(STATUSES[status].icon),
    h(
      "div",
      { class: "grow" },
      h("div", { class: "sentence" }, receipt.summary),
      h("div", { class: "row muted" }, status !== "succeeded" && statusChip(receipt), about),
      receipt.rule && h("div", { class: "muted" }, ruleLink(app, receipt.rule)),
    ),
    h("div", { class: "tools" }, chatLink(app, receipt), detailsButton(app, receipt)),
  );
}

function ruleLink(app, { rule_id, text }) {
  if (!text) return t("by_gone_rule");
  return h("a", { href: app.address("rules", rule_id) }, t("by_rule", { rule: text }));
}

function bounds(period) {
  if (period === "yesterday") return { since: midnight(1), until: midnight(0) };
  return period ? { since: midnight(DAYS_BACK[period]) } : {};
}

function midnight(daysBack) {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() - daysBack).toISOString();
}

const STATUSES = {
  succeeded: { tone: "good", icon: "check-circle-outline" },
  failed: { tone: "bad", icon: "alert-circle-outline" },
  waiting: { tone: "warn", icon: "shield-alert-outline" },
  started: { tone: "accent", icon: "progress-clock" },
  denied: { tone: "", icon: "cancel" },
  expired: { tone: "", icon: "clock-remove-outline" },
  unknown: { tone: "warn", icon: "help-circle-outline" },
};

export function callerName({ kind, name }) {
  return name ?? t(`nameless_${kind}`);
}

function statusChip({ status, withdrawn }) {
  return chip(t(withdrawn ? "withdrawn" : status), STATUSES[status].tone);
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
    status: statusChip(receipt),
    error: !receipt.withdrawn && receipt.error,
    time: when(receipt.time),
    caller: callerName(receipt.caller),
    agent_id: receipt.agent_name,
    handled_by: t(receipt.handled_by),
    level: [t(`level_${receipt.level}`), receipt.verdict].filter(Boolean).join(" · "),
    targets: receipt.effects.map(effect),
    tool: h("code", {}, receipt.tool),
    request_id: h("code", {}, receipt.request_id),
    receipt_id: h("code", {}, receipt.id),
  };
  const fact = ([key, value]) => value && [h("dt", {}, t(key)), h("dd", {}, value)];
  return [
    h("h3", {}, receipt.summary),
    h("dl", { class: "activity-facts" }, Object.entries(facts).map(fact)),
    h("div", { class: "field" }, h("span", {}, t("arguments")), json(receipt.arguments)),
  ];
}
