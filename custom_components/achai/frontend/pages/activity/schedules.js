// Everyone's timers, alarms, reminders and schedules.

import { dialog } from "../../kit/dialogs.js";
import { h, icon } from "../../kit/dom.js";
import { card, iconButton } from "../../kit/widgets.js";
import { when } from "../../kit/words.js";
import { pagedList } from "../../kit/paged-list.js";
import { callerName } from "./receipt.js";
import { t } from "./words.js";

const ICONS = {
  timer: "timer-outline",
  alarm: "alarm",
  reminder: "bell-outline",
  command: "calendar-clock-outline",
  prompt: "message-text-clock-outline",
};

export function schedules(app) {
  function row({ schedule_id, kind, title, caller, due, repeats }) {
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
      h("time", { datetime: due }, due ? when(due) : t("paused")),
      iconButton("close", t("cancel_named", { title }), cancel),
    );
  }
  const none = () => h("p", { class: "quiet muted" }, icon("timer-outline"), t("no_schedules"));
  const list = pagedList({ fetch: () => app.call("schedules/list"), row, none });
  return { element: card(t("schedules"), null, list.element), refresh: list.refresh };
}
