// What needs an admin: approvals, and outcomes that Achai could not learn.

import { h, icon } from "../../kit/dom.js";
import { pagedList } from "../../kit/paged-list.js";
import { button, card, exactCall } from "../../kit/widgets.js";
import { translator, when } from "../../kit/words.js";
import { callerName, chatLink, detailsButton } from "./receipts.js";

const t = translator("activity");

export function approvals(app, refresh) {
  function row({ approval_id, expires, receipts }) {
    const [first] = receipts;
    const settle = (verdict) => async () => {
      const { speech } = await app.act(verdict, { approval_id }, true).finally(refresh);
      if (speech) app.toast(speech);
    };
    const asked = { who: callerName(first.caller), time: when(first.time), until: when(expires) };
    const call = (receipt) => [h("h3", {}, receipt.summary), exactCall(receipt)];
    return h(
      "li",
      { class: "item asking" },
      icon("shield-alert-outline"),
      h("div", { class: "grow calls" }, receipts.map(call), h("div", { class: "muted" }, t("asked", asked))),
      h(
        "div",
        { class: "row answers" },
        chatLink(app, first),
        button(t("deny"), settle("deny"), { kind: "danger" }),
        button(t("approve"), settle("approve"), { kind: "primary" }),
      ),
    );
  }
  const fetch = (cursor) => app.call("approvals/list", { cursor, limit: 10 });
  const none = () => h("p", { class: "quiet muted" }, icon("check-circle-outline"), t("no_approvals"));
  const list = pagedList({ fetch, row, none });
  list.element.ariaLive = "polite";
  return { element: card(t("approvals"), null, list.element), refresh: list.refresh };
}

export function unknownOutcomes(app, refresh) {
  function row(receipt) {
    const settle = (status) => async () => {
      await app.act("reconcile", { receipt_id: receipt.id, status }).finally(refresh);
      app.toast(t("settled"));
    };
    const about = `${callerName(receipt.caller)} · ${when(receipt.time)}`;
    return h(
      "li",
      { class: "item asking" },
      icon("help-circle-outline"),
      h("div", { class: "grow" }, h("h3", {}, receipt.summary), h("div", { class: "muted" }, about)),
      h(
        "div",
        { class: "row answers" },
        detailsButton(app, receipt),
        button(t("did_not"), settle("failed")),
        button(t("did"), settle("succeeded")),
      ),
    );
  }
  async function fetch(cursor) {
    const page = await app.call("receipts/list", { status: "unknown", cursor, limit: 10 });
    element.hidden = !cursor && !page.items.length;
    return page;
  }
  const list = pagedList({ fetch, row, none: () => null });
  const hint = h("p", { class: "padded muted" }, t("unknown_hint"));
  const element = card(t("unknown_outcomes"), null, hint, list.element);
  element.hidden = true;
  return { element, refresh: list.refresh };
}
