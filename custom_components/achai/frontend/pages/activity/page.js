// To be written.

import { h } from "../../kit/dom.js";
import { empty } from "../../kit/states.js";

/** `path` is what follows the page's name in the address. `signal` aborts when the page is left. */
export default function open(app, path, signal) {
  // `route(path)` is optional, and is called when the address changes within the page.
  return { element: h("div", { class: "page" }, empty("wrench", "To be written.")) };
}
