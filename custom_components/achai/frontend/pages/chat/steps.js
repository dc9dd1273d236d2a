// What comes before a reply, folded: thinking and calls.

import { fill, h, icon } from "../../kit/dom.js";
import { json } from "../../kit/widgets.js";
import { duration } from "../../kit/words.js";
import { callTitle, subjectOf } from "./naming.js";
import { t } from "./words.js";

/** Without `stored`, its clock runs until `finish`. */
export function thinkingStep(stored = null) {
  const [mark, label] = [h("span", { class: "mark" }, h("span", { class: "spinner" })), h("span", {}, t("thinking"))];
  const body = h("p", { class: "thought" }, stored?.text);
  const start = performance.now();
  const elapsed = () => (performance.now() - start) / 1000;
  const tick = () => (label.textContent = `${t("thinking")} ${duration(Math.round(elapsed()))}`);
  const clock = stored ? null : setInterval(tick, 1000);

  function finish(seconds = elapsed()) {
    clearInterval(clock);
    fill(mark, icon("thought-bubble-outline"));
    label.textContent = seconds >= 1 ? t("thought_for", { time: duration(seconds) }) : t(seconds === null ? "thought" : "thought_briefly");
  }

  if (stored) finish(stored.seconds ?? null);
  return { element: fold("thinking", [mark, label], body), add: (text) => body.append(text), finish };
}

export function callStep(app, call) {
  const mark = h("span", { class: "mark", role: "img", "aria-label": t("started") }, h("span", { class: "spinner" }));
  const body = h("div", { class: "detail" }, h("code", {}, call.tool), json(call.arguments));
  const subject = h("span", { class: "cut subject" }, subjectOf(app, call.arguments));

  function finish({ data, error }) {
    // A call that waits for approval has a result without an error too, so no tick is shown.
    mark.classList.toggle("error", Boolean(error));
    mark.ariaLabel = error ? t("failed") : null;
    mark.ariaHidden = error ? null : "true";
    fill(mark, icon(error ? "alert-circle-outline" : "wrench-outline"));
    body.append(h("span", {}, t("result")), json(data ?? null));
  }

  const title = h("span", { class: "cut deed" }, callTitle(app, call));
  return { element: fold("call", [mark, title, subject], body), finish };
}

function fold(kind, summary, body) {
  return h("details", { class: `step ${kind}` }, h("summary", {}, summary, icon("chevron-down")), body);
}
