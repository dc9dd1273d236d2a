// When a rule would have run: a line for each day, with a mark at each time.

import { h } from "../../kit/dom.js";
import { translator, when } from "../../kit/words.js";

const t = translator("rules");

const HOURS = [0, 6, 12, 18, 24];

/** The server sorts the times into the home's own days, in which the rule is worded. */
export function timeline(app, { text, days }) {
  const zone = app.hass.config.time_zone;
  const mark = ({ time, minute }) => {
    const element = h("i", { title: when(time, zone) });
    element.style.left = `${minute / 14.4}%`;
    return element;
  };
  const line = ({ date, count, marks }) => {
    const day = new Date(date).toLocaleDateString(app.language, { weekday: "short", day: "numeric", timeZone: "UTC" });
    return h("li", {}, h("span", {}, day), h("div", { class: "track", "aria-hidden": "true" }, marks.map(mark)), h("span", {}, count));
  };
  const axis = h("li", { "aria-hidden": "true" }, h("span"), h("div", { class: "axis" }, HOURS.map((hour) => h("span", {}, hour))));
  return [
    h("h3", {}, t("timeline")),
    h("p", { class: "muted" }, text),
    days.some((day) => day.count) && h("ul", { class: "list timeline muted", "aria-label": t("timeline") }, days.map(line), axis),
  ];
}
