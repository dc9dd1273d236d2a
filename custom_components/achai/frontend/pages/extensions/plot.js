// Draw a history: numbers as a line within their range, and other values as steps.

import { svg } from "../../kit/dom.js";
import { worded } from "./values.js";
import { t } from "./words.js";

const [HEIGHT, TOP, BOTTOM, RIGHT] = [260, 14, 230, 8];
const MOST_LANES = 6;
const LONGEST_LABEL = 12;
const TWO_DAYS = 48 * 3600 * 1000;

export function isNumeric(device) {
  return device.type === "int" || device.type === "float";
}

export function extent(points) {
  return [Math.min(...points.map((p) => p.min ?? p.value)), Math.max(...points.map((p) => p.max ?? p.value))];
}

export function plot(device, { start, end, points }, { label, width, language }) {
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
