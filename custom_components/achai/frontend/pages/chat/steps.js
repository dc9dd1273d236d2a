// What comes before a reply, folded: thinking and calls.

import { fill, h, icon } from "../../kit/dom.js";
import { json } from "../../kit/widgets.js";
import { duration, translator } from "../../kit/words.js";

const t = translator("chat");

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

/** Only a call's effects say what it does: Assist's tools "turn off" a lock to unlock it. */
export function callStep(app, call) {
  const mark = h("span", { class: "mark", role: "img", "aria-label": t("started") }, h("span", { class: "spinner" }));
  const body = h("div", { class: "detail" }, h("code", {}, call.tool), json(call.arguments));
  const subject = h("span", { class: "cut subject" }, call.lines?.length ? "" : subjectOf(app, call.arguments));

  function finish({ data, error }) {
    // A call that waits for approval has a result without an error too, so no tick is shown.
    mark.classList.toggle("error", Boolean(error));
    mark.ariaLabel = error ? t("failed") : null;
    mark.ariaHidden = error ? null : "true";
    fill(mark, icon(error ? "alert-circle-outline" : "wrench-outline"));
    body.append(h("span", {}, t("result")), json(data ?? null));
  }

  const title = h("span", { class: "cut deed" }, call.lines?.length ? briefly(call.lines) : toolTitle(call.tool));
  return { element: fold("call", [mark, title, subject], body), finish };
}

function fold(kind, summary, body) {
  return h("details", { class: `step ${kind}` }, h("summary", {}, summary, icon("chevron-down")), body);
}

const toolWord = translator("tools");

const SUBJECTS = ["name", "entity_id", "area", "floor", "query", "label", "item", "path", "command", "text"];

function toolTitle(tool) {
  const parts = tool.split("__");
  return known(tool) ?? known(`${parts[0]}__`) ?? spaced(parts.slice(parts.length > 1 ? 1 : 0).join(" "));
}

/** Return what a call is about, as far as its arguments say. */
function subjectOf(app, values) {
  const found = SUBJECTS.flatMap((key) => values?.[key] ?? []).filter((value) => value && typeof value === "string");
  return found.map((value) => nameOf(app, value)).join(", ");
}

const MOST_NAMED = 3;

/** Put the server's lines about a receipt's effects on one line. */
export function briefly(lines) {
  const more = lines.length > MOST_NAMED ? ` +${lines.length - MOST_NAMED}` : "";
  return lines.slice(0, MOST_NAMED).join(", ") + more;
}

function nameOf(app, id) {
  return app.hass.states[id]?.attributes?.friendly_name ?? id;
}

/** Return the title of a tool or a namespace, if there is one. */
function known(name) {
  const key = name.toLowerCase().replaceAll("__", "_").replace(/_$/, "");
  return toolWord(key) === key ? null : toolWord(key);
}

function spaced(name) {
  const words = name.replace(/^Hass/, "").replace(/([a-z])([A-Z])/g, "$1 $2").replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1).toLowerCase();
}
