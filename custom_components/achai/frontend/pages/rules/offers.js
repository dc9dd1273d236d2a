// Watches that this home allows, and habits from its history. Each is one click from being a rule.

import { fill, h, icon } from "../../kit/dom.js";
import { loaded } from "../../kit/states.js";
import { button, card, chip } from "../../kit/widgets.js";
import { translator } from "../../kit/words.js";
import { unlessFailed } from "./rules.js";

const t = translator("rules");

const ICONS = {
  leak: "water-alert-outline",
  smoke: "smoke-detector-variant-alert",
  battery: "battery-alert-variant-outline",
  silent: "lan-disconnect",
  door: "door-open",
  habit: "chart-timeline-variant-shimmer",
};

export function offers(app) {
  const list = loaded(async () => {
    const { items } = await app.call("rules/offers");
    if (!items.length) return h("p", { class: "padded muted" }, t("no_offers"));
    return h("ul", { class: "list" }, items.map((offer) => row(app, offer)));
  });
  return card(t("offers"), null, list.element);
}

function row(app, { offer_id, kind, text, about }) {
  const outcome = h("div", { class: "row outcome", tabindex: -1 });
  // The row stays and takes the focus, so that a keyboard keeps its place and hears what happened.
  const settle = (content) => fill(outcome, content).focus();
  const keep = async () => {
    const { status } = unlessFailed(await app.call("rules/offers/keep", { offer_id }));
    settle(status === "needs_approval" ? chip(t("waiting"), "warn") : chip(t("kept"), "good", "check"));
  };
  const dismiss = async () => {
    await app.call("rules/offers/dismiss", { offer_id });
    settle(chip(t("dismissed")));
  };
  fill(outcome, button(t("dismiss"), dismiss, { kind: "plain" }), button(t("keep"), keep));
  const words = h("div", { class: "grow" }, h("p", { class: "sentence" }, text), about.map((line) => h("p", { class: "muted" }, line)));
  return h("li", { class: "item", "aria-label": text }, icon(ICONS[kind]), words, outcome);
}
