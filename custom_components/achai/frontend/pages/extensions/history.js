// A device's history, as a plot, a sentence and a table.

import { dialog } from "../../kit/dialogs.js";
import { fill, h } from "../../kit/dom.js";
import { empty, loaded } from "../../kit/states.js";
import { select } from "../../kit/widgets.js";
import { when } from "../../kit/words.js";
import { extent, isNumeric, plot } from "./plot.js";
import { worded } from "./values.js";
import { t } from "./words.js";

const HOURS = [1, 24, 168];

export function showHistory(app, device) {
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
