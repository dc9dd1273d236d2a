// The rules that a member may see, and those that Achai offers.

import { h } from "../../kit/dom.js";
import { offers } from "./offers.js";
import { rules } from "./rules.js";

export default function open(app, path, signal) {
  return { element: h("div", { class: "page rules" }, rules(app, path[0], signal), offers(app)) };
}
