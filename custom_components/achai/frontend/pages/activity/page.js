// What waits for an admin, what is set for later, and what has been done.

import { h } from "../../kit/dom.js";
import { approvals, unknownOutcomes } from "./attention.js";
import { receipts } from "./receipts.js";
import { schedules } from "./schedules.js";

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
