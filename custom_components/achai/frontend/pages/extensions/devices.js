// The card of MQTT devices.

import { dialog } from "../../kit/dialogs.js";
import { fill, h, icon, svg } from "../../kit/dom.js";
import { empty, loaded } from "../../kit/states.js";
import { button, card, chip, iconButton, select } from "../../kit/widgets.js";
import { number, translator, when } from "../../kit/words.js";
import { leadToOptions, outcome, polledList } from "./polled-list.js";

const t = translator("extensions");

const TONES = { connected: "good", connecting: "warn", down: "bad" };
const ICONS = { bool: "toggle-switch-outline", string: "form-textbox" };

export function devicesCard(app, signal) {
  const state = h("span");
  async function fetch() {
    const { broker, devices, problems } = await app.call("iot/devices");
    fill(state, broker !== "unused" && chip(t(broker), TONES[broker]));
    return { items: devices, problems };
  }
  const key = ({ value, time, retained, age, available, problem, ...definition }) => JSON.stringify(definition);
  const none = () => leadToOptions(app, "access-point", t("no_devices"));
  const list = polledList({ fetch, key, row: (device) => deviceRow(app, device, list.refresh), none }, signal);
  return card(t("devices"), state, list.element);
}

function deviceRow(app, device, refresh) {
  const [about, value] = [h("div", { class: "grow" }), h("div", { class: "reading" })];
  const history = () => showHistory(app, device);
  const element = h(
    "li",
    { class: "item device" },
    icon(ICONS[device.type] ?? "gauge"),
    about,
    value,
    device.access === "write"
      ? h("span", { class: "no-history" })
      : iconButton("chart-line", t("history_of", { name: device.title }), history),
    device.access !== "read" && controlFor(app, device, refresh),
  );
  function update(now) {
    const news = now.time ? t("updated", { time: when(now.time) }) : t(now.access === "write" ? "write_only" : "no_value");
    const old = now.age && chip(now.age, "warn");
    fill(
      about,
      h("div", { class: "row" }, h("span", { class: "name" }, now.title), !now.available && chip(t("unavailable"), "bad"), old),
      h("div", { class: "muted" }, [now.area, now.description, !old && news].filter(Boolean).join(" · ")),
      now.problem && h("div", { class: "error" }, now.problem),
    );
    value.textContent = now.value === null ? "–" : worded(now, now.value);
    value.classList.toggle("stale", !now.available || Boolean(old));
  }
  return { element, update };
}

function controlFor(app, device, refresh) {
  const name = device.title;
  async function set(value) {
    const response = await app.act("set_iot", { name: device.name, value }, true);
    if (response.approval_id) await dialog(app, { title: t("set_it", { name }), body: outcome(app, response) });
    else app.toast(response.speech);
    await refresh();
  }

  if (device.type === "bool") {
    // Two buttons, as a switch would claim a state that the device may never report.
    const turn = (word) => button(t(word), () => set(word === "on"), { "aria-label": t(`turn_${word}`, { name }) });
    return h("div", { class: "control" }, turn("on"), turn("off"));
  }
  const input = inputFor(device, t("new_value", { name }));
  const send = button(t("set"), () => input.reportValidity() && set(input.value), { "aria-label": t("set_it", { name }) });
  const onsubmit = (event) => {
    event.preventDefault();
    send.click();
  };
  return h("form", { class: "control", onsubmit }, input, send);
}

function inputFor(device, label) {
  const { type, choices, min, max, value } = device;
  if (choices.length) {
    return select(label, choices.map((choice) => [choice, worded(device, choice)]), value ?? choices[0]);
  }
  const shared = { "aria-label": label, required: true };
  if (type === "string") return h("input", { ...shared, maxlength: 255 });
  const placeholder = min !== null && max !== null ? `${min}–${max}` : device.unit;
  const [lowest, step] = type === "int" ? [min && Math.ceil(min), 1] : [min, "any"];
  return h("input", { ...shared, type: "number", min: lowest, max, step, placeholder });
}

const HOURS = [1, 24, 168];

function showHistory(app, device) {
  const span = select(t("span"), HOURS.map((hours) => [hours, t(`hours_${hours}`)]), 24, () => body.refresh());
  async function draw() {
    const history = await app.call("iot/history", { name: device.name, hours: Number(span.value) });
    if (!history.points.length) return empty("chart-line", t("no_history"));
    const sentence = summary(device, history);
    const picture = h("div", { class: "picture" });
    // Drawn at its real width, as scaling would shrink the labels.
    const redraw = (width) => width && fill(picture, plot(device, history, { label: sentence, width, language: app.language }));
    new ResizeObserver(() => redraw(picture.clientWidth)).observe(picture);
    return [picture, h("p", { class: "muted", "aria-hidden": "true" }, sentence), table(device, history.points)];
  }
  const body = loaded(draw, { class: "stack extensions-history" });
  return dialog(app, { title: t("history_of", { name: device.title }), body: [h("div", { class: "extensions-span" }, span), body.element], wide: true });
}

function summary(device, { start, end, points }) {
  const values = { start: when(start), end: when(end), last: worded(device, points.at(-1).value), count: points.length };
  if (!isNumeric(device)) return t("plot_states", values);
  const [low, high] = extent(points).map((value) => worded(device, value));
  return t("plot_numbers", { ...values, low, high });
}

function table(device, points) {
  const row = (point) => h("tr", {}, h("td", {}, when(point.time)), h("td", {}, worded(device, point.value)));
  const head = h("tr", {}, h("th", { scope: "col" }, t("time")), h("th", { scope: "col" }, t("value")));
  return h("details", {}, h("summary", {}, t("table")), h("table", {}, head, points.toReversed().map(row)));
}

const [HEIGHT, TOP, BOTTOM, RIGHT] = [260, 14, 230, 8];
const MOST_LANES = 6;
const LONGEST_LABEL = 12;
const TWO_DAYS = 48 * 3600 * 1000;

function isNumeric(device) {
  return device.type === "int" || device.type === "float";
}

function extent(points) {
  return [Math.min(...points.map((p) => p.min ?? p.value)), Math.max(...points.map((p) => p.max ?? p.value))];
}

function plot(device, { start, end, points }, { label, width, language }) {
  const { ticks, share } = isNumeric(device) ? numberScale(device, points) : laneScale(device, points);
  const texts = ticks.map((tick) => (tick.text.length > LONGEST_LABEL ? `${tick.text.slice(0, LONGEST_LABEL - 1)}…` : tick.text));
  const [left, right] = [14 + Math.max(...texts.map(textWidth)), width - RIGHT];
  const [first, last] = [Date.parse(start), Date.parse(end)];
  const x = (point) => (left + ((right - left) * (Date.parse(point.time) - first)) / (last - first || 1)).toFixed(1);
  const height = (part) => (BOTTOM - (BOTTOM - TOP) * part).toFixed(1);
  const y = (value) => height(share(value));

  const rules = ticks.map((tick, index) => [
    svg("line", { x1: left, x2: right, y1: height(tick.share), y2: height(tick.share) }),
    svg("text", { x: left - 8, y: height(tick.share), dy: 4, "text-anchor": "end" }, texts[index]),
  ]);
  const format = last - first > TWO_DAYS ? { month: "short", day: "numeric" } : { hour: "2-digit", minute: "2-digit" };
  const times = (width < 500 ? [0, 0.5, 1] : [0, 0.25, 0.5, 0.75, 1]).map((part) => {
    const place = { x: left + (right - left) * part, y: HEIGHT - 8, "text-anchor": { 0: "start", 1: "end" }[part] ?? "middle" };
    return svg("text", place, new Date(first + (last - first) * part).toLocaleString(language, format));
  });

  const along = (list, key) => list.map((point) => `${x(point)},${y(point[key] ?? point.value)}`).join(" ");
  const steps = () => `M${along(points.slice(0, 1), "value")}${points.map((p) => `H${x(p)}V${y(p.value)}`).join("")}H${right}`;
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": label },
    rules,
    times,
    isNumeric(device) && svg("polygon", { points: `${along(points, "max")} ${along(points.toReversed(), "min")}` }),
    svg("path", { d: isNumeric(device) ? `M${along(points, "value")}` : steps() }),
    svg("circle", { cx: x(points.at(-1)), cy: y(points.at(-1).value), r: 3.5 }),
  );
}

function numberScale(device, points) {
  const [low, high] = extent(points);
  const rough = Math.max(high / 4 - low / 4 || Math.abs(high) / 10 || 1, Math.abs(high) >= 1 ? 0.01 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough);
  const bottom = Math.floor(low / step);
  const count = Math.min(Math.max(1, Math.ceil(high / step) - bottom), 8) || 1;
  const tick = (_, index) => ({ share: index / count, text: worded(device, (bottom + index) * step) });
  return { ticks: Array.from({ length: count + 1 }, tick), share: (value) => (value / step - bottom) / count };
}

function laneScale(device, points) {
  const newest = device.type === "bool" ? ["on", "off"] : [...new Set(points.map((point) => point.value).reverse())];
  const lanes = newest.slice(0, MOST_LANES);
  const texts = [...lanes.map((value) => String(worded(device, value))), ...(newest.length > MOST_LANES ? [t("other")] : [])];
  const of = (index) => 1 - (index + 0.5) / texts.length;
  const share = (value) => of(lanes.includes(value) ? lanes.indexOf(value) : texts.length - 1);
  return { ticks: texts.map((text, index) => ({ share: of(index), text })), share };
}

function textWidth(text) {
  return [...text].reduce((sum, character) => sum + (character > "\u2e7f" ? 12 : 7), 0);
}

function worded(device, value) {
  if (device.type === "bool") return t(value === true || value === "on" ? "on" : "off");
  if (typeof value !== "number") return value;
  const digits = Math.abs(value) < 1 ? String(Number(value.toPrecision(3))) : number(value);
  return `${digits} ${device.unit}`.trim();
}
