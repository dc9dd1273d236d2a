// The messages that a member got and sent, with the ways that each took.

import { fill, h, icon } from "../../kit/dom.js";
import { card, chip } from "../../kit/widgets.js";
import { translator, when } from "../../kit/words.js";
import { liveList } from "../../kit/live-list.js";

const t = translator("messages");

const LOOKS = {
  sending: ["accent", "progress-clock"],
  sent: ["", "check"],
  failed: ["bad", "alert-circle-outline"],
  unknown: ["warn", "help-circle-outline"],
};

export function messages(app, signal) {
  // A message counts as seen once its row has been scrolled to.
  const inSight = new IntersectionObserver((entries) => {
    const ids = entries.filter((entry) => entry.isIntersecting).map((entry) => entry.target.dataset.id);
    if (ids.length && !document.hidden) app.call("messages/seen", { ids }).catch(() => {});
  });
  signal.addEventListener("abort", () => inSight.disconnect());

  function row() {
    const element = h("li", { class: "item" });
    function update(message) {
      element.dataset.id = message.id;
      fill(element, content(message));
      if (message.received && message.text && !message.seen) inSight.observe(element);
      else inSight.unobserve(element);
    }
    return { element, update };
  }

  const none = () => h("p", { class: "padded muted" }, t("none"));
  const list = liveList({ key: (message) => message.id, row, none });
  const hear = ({ type, items, message }) => (type === "error" ? list.showError(message) : list.show(items));
  app.watch("messages/subscribe", hear, signal);
  return card(t("title"), null, list.element);
}

function content({ received, to, text, time, status, ways, seen, next_try: next }) {
  const whom = received ? t("to_you") : t("to", { name: to.name || t("everyone") });
  const waits = !seen && ["held", "retrying", "withdrawn"].includes(status);
  const way = ({ way: kind, name, outcome }) =>
    chip(t(`outcome_${outcome}`, { way: t(`way_${kind}`, { name }) }), ...LOOKS[outcome]);
  return [
    icon(received ? "inbox-arrow-down-outline" : "send-outline"),
    h(
      "div",
      { class: "grow" },
      h("p", { class: text ? "words" : "muted" }, text || t("no_words")),
      h("p", { class: "muted" }, `${whom} · ${when(time)}`),
      h(
        "div",
        { class: "row ways" },
        // Nobody can tell who heard a room's speaker.
        seen ? chip(t("seen"), "good", "eye-outline") : to.kind === "person" && chip(t("unseen"), "warn"),
        ways.map(way),
        waits && chip(t(status, { time: next && when(next) }), "warn"),
      ),
    ),
  ];
}
