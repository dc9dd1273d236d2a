// The form that opens under a schedule. It sends only what was changed in it.

import { h } from "../../kit/dom.js";
import { button, field, select } from "../../kit/widgets.js";
import { common, messageOf, translator } from "../../kit/words.js";

const t = translator("schedule");

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const UNITS = { hours: 3600, minutes: 60, seconds: 1 };
const REPEATS = ["once", "day", "week", "month", "year"];
const NO_FIELDS = { elements: null, changes: () => ({}) };

/** Return "Every day", "Mon, Wed" or "On getting home", or nothing for a single time. */
export function repeatText(app, item) {
  if (item.when) return t(item.when);
  const repeat = repeatOf(item);
  if (repeat !== "week") return repeat !== "once" && t(`every_${repeat}`);
  return new Intl.ListFormat(app.language, { style: "narrow" }).format(item.days.map((day) => dayName(app, day)));
}

export function editor(app, item, secondsLeft, { change, close }) {
  const time = item.kind === "timer" ? lengthFields(secondsLeft) : item.when ? NO_FIELDS : clockFields(app, item);
  const label = h("input", { value: item.label, maxlength: 200, "data-key": `${item.schedule_id} label` });
  const untouched = label.value; // An input drops line breaks.
  const error = h("p", { class: "error", role: "alert", hidden: true });
  const save = h("button", { class: "button primary" }, common("save"));

  function changes() {
    if (label.value === untouched) return time.changes();
    const text = label.value.trim();
    if (!text && !item.label) return time.changes();
    if (!text && ["reminder", "prompt"].includes(item.kind)) throw new Error(t("needs_label"));
    return { ...time.changes(), label: text };
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (save.ariaBusy === "true") return;
    save.ariaBusy = "true";
    try {
      const fields = changes();
      if (Object.keys(fields).length) await change(fields);
      close();
    } catch (thrown) {
      Object.assign(error, { hidden: false, textContent: messageOf(thrown) });
    }
    save.ariaBusy = null;
  }

  return h(
    "form",
    { class: "editor stack", onsubmit, onkeydown: (event) => event.key === "Escape" && close() },
    item.kind !== "command" && field(t(item.kind === "prompt" ? "prompt" : "label"), label),
    time.elements,
    error,
    h("div", { class: "row ends" }, button(common("cancel"), close, { kind: "plain" }), save),
  );
}

function lengthFields(secondsLeft) {
  const first = Math.ceil(secondsLeft);
  const parts = Object.entries(UNITS).map(([unit, size]) => {
    const count = Math.floor(first / size);
    return { unit, size, input: h("input", { type: "number", min: 0, value: unit === "hours" ? count : count % 60 }) };
  });
  function changes() {
    const seconds = parts.reduce((sum, { size, input }) => sum + size * Number(input.value), 0);
    if (seconds === first) return {};
    if (!seconds) throw new Error(t("needs_length"));
    return { seconds };
  }
  return { elements: h("div", { class: "fields" }, parts.map(({ unit, input }) => field(t(unit), input))), changes };
}

function clockFields(app, item) {
  const at = h("input", { type: "time", required: true, value: item.at });
  const date = h("input", { type: "date", required: true, value: item.date });
  const options = REPEATS.map((each) => [each, t(`every_${each}`)]);
  const repeat = select(t("repeat"), options, repeatOf(item), arrange);
  const boxes = DAYS.map((day) => h("input", { type: "checkbox", value: day, checked: item.days.includes(day) }));
  const labels = boxes.map((box) => h("label", {}, box, dayName(app, box.value)));
  const week = h("div", { class: "row days", role: "group", "aria-label": t("days") }, labels);
  const dateField = field(t("date"), date);

  function arrange() {
    week.hidden = repeat.value !== "week";
    dateField.hidden = date.disabled = ["day", "week"].includes(repeat.value);
  }

  function chosenDays() {
    if (repeat.value === "day") return { days: DAYS };
    if (repeat.value === "week") return { days: boxes.filter((box) => box.checked).map((box) => box.value) };
    return { date: date.value, ...(item.kind !== "command" && { every: repeat.value }) };
  }

  const first = JSON.stringify(chosenDays());
  function changes() {
    const days = chosenDays();
    if (days.days?.length === 0) throw new Error(t("needs_day"));
    const sameDays = JSON.stringify(days) === first;
    if (sameDays && at.value === item.at) return {};
    // Sent again, the next date of "the 31st of every month" might be the 30th.
    return sameDays && !item.countdown ? { at: at.value } : { at: at.value, ...days };
  }

  arrange();
  const elements = [
    h("div", { class: "fields" }, field(t("time"), at), item.kind !== "command" && field(t("repeat"), repeat), dateField),
    week,
  ];
  return { elements, changes };
}

function repeatOf({ every, days }) {
  return every ?? (days.length === DAYS.length ? "day" : days.length ? "week" : "once");
}

function dayName(app, day) {
  // 2024 began on a Monday.
  return new Date(2024, 0, 1 + DAYS.indexOf(day)).toLocaleDateString(app.language, { weekday: "short" });
}
