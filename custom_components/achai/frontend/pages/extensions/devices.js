// The card of MQTT devices.

import { fill, h, icon } from "../../kit/dom.js";
import { card, chip, iconButton } from "../../kit/widgets.js";
import { when } from "../../kit/words.js";
import { controlFor } from "./controls.js";
import { showHistory } from "./history.js";
import { leadToOptions } from "./notices.js";
import { polledList } from "./polled-list.js";
import { worded } from "./values.js";
import { t } from "./words.js";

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
