// Shows a member's messages as they arrive, above whichever page is open.

import { h, icon } from "./kit/dom.js";
import { iconButton } from "./kit/widgets.js";
import { common, translator, when } from "./kit/words.js";

const t = translator("messages");

const MOST_SHOWN = 3;

/**
 * Each new message is first offered as the event `achai-message` on the panel's root. A page that
 * shows it by itself cancels the event. Nothing is shown, or counts as seen, in a hidden tab.
 */
export function tray(app, signal) {
  const element = h("div", { class: "tray", role: "log", "aria-label": t("new") });
  const shown = new Map();
  let known = null;
  let latest = [];
  let waiting = [];

  function hear({ type, items }) {
    if (type === "error") return;
    latest = items.filter((message) => message.received && message.text).reverse();
    // Of those from before, only the ones that nothing else brought to their person.
    known ??= new Set(latest.filter(({ seen, status }) => seen || status === "sent").map(({ id }) => id));
    show();
  }

  function show() {
    if (document.hidden || !known) return;
    for (const message of latest.filter(({ id }) => !known.has(id))) {
      known.add(message.id);
      const event = new CustomEvent("achai-message", { detail: message, cancelable: true });
      if (!app.root.dispatchEvent(event)) markSeen(message.id);
      else if (!message.seen) waiting.push(message.id);
    }
    const kept = new Map(latest.map((message) => [message.id, message]));
    for (const id of shown.keys()) if (!kept.has(id)) remove(id); // Its words were erased.
    waiting = waiting.filter((id) => kept.has(id));
    while (waiting.length && shown.size < MOST_SHOWN) add(kept.get(waiting.shift()));
  }

  function add({ id, text, time, chat_id: chat }) {
    const close = () => {
      remove(id);
      show();
    };
    const banner = h(
      "div",
      { class: "banner" },
      icon("bell-ring-outline"),
      h("p", { class: "grow" }, text, " ", h("time", { class: "muted", datetime: time }, when(time))),
      h("a", { href: app.address("chat", chat), onclick: () => setTimeout(close) }, t("open_chat")),
      iconButton("close", common("close"), close),
    );
    shown.set(id, banner);
    element.append(banner);
    markSeen(id);
  }

  function remove(id) {
    shown.get(id)?.remove();
    shown.delete(id);
  }

  function markSeen(id) {
    app.call("messages/seen", { ids: [id] }).catch(() => {}); // It then stays unseen, which is safe.
  }

  app.watch("messages/subscribe", hear, signal);
  document.addEventListener("visibilitychange", show, { signal });
  return element;
}
