// Set a device, with a control that fits its type.

import { dialog } from "../../kit/dialogs.js";
import { h } from "../../kit/dom.js";
import { button, select } from "../../kit/widgets.js";
import { outcome } from "./outcome.js";
import { worded } from "./values.js";
import { t } from "./words.js";

export function controlFor(app, device, refresh) {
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
