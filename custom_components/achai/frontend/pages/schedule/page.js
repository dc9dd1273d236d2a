// A member's own page: what is set for later, their messages, and how they are reached.

import { h } from "../../kit/dom.js";
import { schedules } from "./schedules.js";

export default function open(app, path, signal) {
  return { element: h("div", { class: "page schedule" }, schedules(app, signal)) };
}
