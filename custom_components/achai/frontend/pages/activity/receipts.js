// The list of receipts, and its filters.

import { h, icon } from "../../kit/dom.js";
import { empty } from "../../kit/states.js";
import { card, searchBox, select } from "../../kit/widgets.js";
import { when } from "../../kit/words.js";
import { pagedList } from "../../kit/paged-list.js";
import { STATUSES, callerName, chatLink, detailsButton, sentence, statusChip } from "./receipt.js";
import { t } from "./words.js";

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
  const about = [when(receipt.time), callerName(receipt.caller), t(receipt.handled_by)].join(" · ");
  return h(
    "li",
    { class: `item receipt ${STATUSES[status].tone}` },
    icon(STATUSES[status].icon),
    h(
      "div",
      { class: "grow" },
      h("div", { class: "sentence" }, sentence(receipt)),
      h("div", { class: "row muted" }, status !== "succeeded" && statusChip(status), about),
    ),
    h("div", { class: "tools" }, chatLink(app, receipt), detailsButton(app, receipt)),
  );
}

function bounds(period) {
  if (period === "yesterday") return { since: midnight(1), until: midnight(0) };
  return period ? { since: midnight(DAYS_BACK[period]) } : {};
}

function midnight(daysBack) {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() - daysBack).toISOString();
}
