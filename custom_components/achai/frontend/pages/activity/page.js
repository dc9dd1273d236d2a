// What waits for an admin, what is set for later, and what has been done.

import { dialog } from "../../kit/dialogs.js";
import { h, icon } from "../../kit/dom.js";
import { pagedList } from "../../kit/paged-list.js";
import { card, iconButton } from "../../kit/widgets.js";
import { translator, when } from "../../kit/words.js";
import { approvals, unknownOutcomes } from "./attention.js";
import { callerName, receipts } from "./receipts.js";

const t = translator("activity");

const EVENTS = ["achai_action", "achai_approval_requested", "achai_turn_finished", "achai_timer_fired"];
const CALM_MS = 400;
// A question that runs out, or a timer that is changed on its device, fires no event.
const LOOK_MS = 60_000;

export default function open(app, path, signal) {
  const refresh = () => Promise.all(parts.map((part) => part.refresh()));
  const parts = [approvals, unknownOutcomes, schedules, receipts].map((part) => part(app, refresh));
  follow(app, refresh, signal);
  return { element: h("div", { class: "page activity" }, parts.map((part) => part.element)) };
}

/** Refresh after Achai's events: once for a burst of them, and never twice at a time. */
function follow(app, refresh, signal) {
  let stale = false;
  let busy = false;
  async function changed() {
    stale = true;
    if (busy) return;
    busy = true;
    while (stale) {
      await new Promise((resolve) => setTimeout(resolve, CALM_MS));
      stale = false;
      if (!signal.aborted && !document.hidden) await refresh();
    }
    busy = false;
  }
  const { connection } = app.hass;
  const timer = setInterval(changed, LOOK_MS);
  for (const type of EVENTS) app.onEvent(type, changed, signal).catch((error) => app.toast(error));
  document.addEventListener("visibilitychange", changed, { signal });
  connection.addEventListener("ready", changed);
  signal.addEventListener("abort", () => {
    clearInterval(timer);
    connection.removeEventListener("ready", changed);
  });
}

const ICONS = {
  timer: "timer-outline",
  alarm: "alarm",
  reminder: "bell-outline",
  command: "calendar-clock-outline",
  prompt: "message-text-clock-outline",
};

function schedules(app) {
  function row({ schedule_id, kind, title, caller, due, paused_seconds, repeats }) {
    async function cancel() {
      const submit = () => app.call("schedules/cancel", { schedule_id });
      const body = h("p", {}, t("cancel_text", { title }));
      await dialog(app, { title: t("cancel_title"), body, submit, label: t("cancel_it"), danger: true });
      await list.refresh();
    }
    const about = [caller ? callerName(caller) : t("household"), repeats].filter(Boolean).join(" · ");
    return h(
      "li",
      { class: "item" },
      icon(ICONS[kind]),
      h("div", { class: "grow" }, h("div", {}, title), h("div", { class: "muted" }, about)),
      h("time", { datetime: due }, due ? when(due) : paused_seconds !== null && t("paused")),
      iconButton("close", t("cancel_named", { title }), cancel),
    );
  }
  const none = () => h("p", { class: "quiet muted" }, icon("timer-outline"), t("no_schedules"));
  const list = pagedList({ fetch: () => app.call("schedules/list"), row, none });
  return { element: card(t("schedules"), null, list.element), refresh: list.refresh };
}
