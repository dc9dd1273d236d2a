// A member's timers, alarms and reminders, and the household's.

import { dialog } from "../../kit/dialogs.js";
import { fill, h, icon } from "../../kit/dom.js";
import { refocus } from "../../kit/focus.js";
import { empty } from "../../kit/states.js";
import { button, card, chip, iconButton } from "../../kit/widgets.js";
import { translator, when } from "../../kit/words.js";
import { editor, repeatText } from "./editor.js";
import { liveList } from "../../kit/live-list.js";

const t = translator("schedule");

const TICK_MS = 250;
const DAY_SECONDS = 86400;
const ICONS = {
  timer: "timer-outline",
  alarm: "alarm",
  reminder: "bell-outline",
  command: "calendar-clock-outline",
  prompt: "message-text-clock-outline",
};

export function schedules(app, signal) {
  let ahead = 0; // Of Home Assistant's clock, as this device's may be wrong.
  const secondsUntil = (due) => Math.max(0, (Date.parse(due) - Date.now() - ahead) / 1000);
  const list = (none) => liveList({ key: (item) => item.schedule_id, row: () => row(app, secondsUntil), none });
  const toChat = () => h("a", { href: app.address("chat") }, t("to_chat"));
  const own = list(() => empty("timer-outline", t("none_own"), toChat()));
  const shared = list(() => h("p", { class: "padded muted" }, t("none_shared")));
  const cards = [card(t("own"), null, own.element), card(t("shared"), null, shared.element)];

  function hear({ type, items, now, message }) {
    if (type === "error") return [own, shared].forEach((each) => each.showError(message));
    ahead = Date.parse(now) - Date.now();
    own.show(items.filter((item) => !item.household));
    shared.show(items.filter((item) => item.household));
  }

  function tick() {
    for (const clock of cards.flatMap((each) => [...each.querySelectorAll("time[role=timer]")])) {
      const text = countdown(secondsUntil(clock.dateTime));
      if (clock.textContent !== text) clock.textContent = text;
    }
  }

  app.watch("schedules/subscribe", hear, signal);
  const timer = setInterval(tick, TICK_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  const zone = app.hass.config.time_zone;
  const now = Date.now() / 1000;
  return [when(now, zone) !== when(now) && h("p", { class: "muted" }, t("zone", { zone })), cards];
}

function row(app, secondsUntil) {
  const line = h("div", { class: "item" });
  const element = h("li", {}, line);
  let item;
  let form = null;
  const name = () => item.label || t(item.kind);
  const key = (what) => `${item.schedule_id} ${what}`;
  const left = () => item.paused_seconds ?? (item.due ? secondsUntil(item.due) : 0);
  const due = () => when(item.due, app.hass.config.time_zone); // As it was said, and is changed.
  const counts = () => item.due && item.countdown && (item.kind === "timer" || left() < DAY_SECONDS);
  const change = (fields) => send(app, "change", { schedule_id: item.schedule_id, ...fields });

  function close() {
    form.remove();
    form = null;
    refocus(element, key("edit"));
  }

  function edit() {
    if (form) return close();
    form = editor(app, item, left(), { change, close });
    element.append(form);
    form.querySelector("input").focus();
  }

  function cancel() {
    const submit = () => send(app, "remove", { schedule_id: item.schedule_id });
    if (item.kind === "timer" && !item.household) return submit();
    const body = h("p", {}, t(item.household ? "cancel_shared" : "cancel_own", { name: name() }));
    return dialog(app, { title: t("cancel_title"), body, submit, label: t("remove_it"), danger: true });
  }

  function clock() {
    if (item.paused_seconds !== null) return h("span", { class: "clock muted" }, countdown(left()));
    if (!item.due) return null;
    if (!counts()) return h("time", { class: "clock", datetime: item.due }, due());
    return h("time", { class: "clock", role: "timer", datetime: item.due }, countdown(left()));
  }

  function controls() {
    const paused = item.paused_seconds !== null;
    const tool = (symbol, what, act, id = what) =>
      iconButton(symbol, t(what, { name: name() }), act, { "data-key": key(id) });
    return h(
      "div",
      { class: "controls" },
      item.kind === "timer" && [
        button(t("add_minute"), () => change({ add_seconds: 60 }), { kind: "plain", "data-key": key("add") }),
        tool(paused ? "play" : "pause", paused ? "resume" : "pause", () => change({ paused: !paused }), "pause"),
      ],
      tool("pencil-outline", "edit", edit),
      tool("delete-outline", "remove", cancel),
    );
  }

  function update(now) {
    item = now;
    element.ariaLabel = name();
    const people = ["for", "from"].map((role) => item[role] && t(role, { name: item[role] }));
    const about = [item.label && t(item.kind), ...people, counts() && due(), repeatText(app, item)].filter(Boolean).join(" · ");
    const stopped = (item.held || item.paused_seconds !== null) && chip(t(item.held ? "held" : "paused"), "warn");
    fill(
      line,
      icon(ICONS[item.kind]),
      h("div", { class: "grow" }, h("h3", {}, name(), " ", stopped), h("div", { class: "muted" }, about)),
      clock(),
      item.may_change && controls(),
    );
  }

  return { element, update };
}

/** Send a change, and ask the member if the gate wants their yes. Throw if it was refused. */
async function send(app, name, fields) {
  const answer = unlessFailed(await app.call(`schedules/${name}`, fields));
  if (answer.status !== "needs_approval") return;
  if (answer.receipts.some((receipt) => receipt.level === "admin")) return app.toast(answer.speech);
  const submit = async () => unlessFailed(await settle(app, answer, true));
  const body = h("p", {}, answer.speech);
  if (await dialog(app, { title: t("confirm_title"), body, submit, label: t("confirm") })) return;
  await settle(app, answer, false).catch(() => {}); // It expires anyway.
}

function unlessFailed(answer) {
  if (answer.status === "failed" || answer.status === "unknown") throw new Error(answer.speech);
  return answer;
}

function settle(app, { chat_id, approval_id }, approve) {
  const over = new AbortController();
  return new Promise((resolve, reject) => {
    const hear = (event) => ({ done: resolve, error: reject })[event.type]?.(event);
    app.stream("ask", { chat_id, approval_id, approve }, hear, over.signal).catch(reject);
  }).finally(() => over.abort());
}

/** Return "4:05 left" or "1:04:05 left". */
function countdown(seconds) {
  const whole = Math.ceil(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (value) => String(value).padStart(2, "0");
  return t("left", { time: `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}` });
}
