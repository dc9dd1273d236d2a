// A device's value in words.

import { number } from "../../kit/words.js";
import { t } from "./words.js";

export function worded(device, value) {
  if (device.type === "bool") return t(value === true || value === "on" ? "on" : "off");
  if (typeof value !== "number") return value;
  const digits = Math.abs(value) < 1 ? String(Number(value.toPrecision(3))) : number(value);
  return `${digits} ${device.unit}`.trim();
}
