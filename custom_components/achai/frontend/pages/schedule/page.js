// A member's own page: what is set for later, their messages, and how they are reached.

import { h } from "../../kit/dom.js";
import { messages } from "./messages.js";
import { reach } from "./reach.js";
import { schedules } from "./schedules.js";

export default function open(app, path, signal) {
  const cards = [schedules, reach, messages].map((part) => part(app, signal));
  return { element: h("div", { class: "page schedule" }, cards) };
}
