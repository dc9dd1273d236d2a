// One turn: who took it, what a model was shown, and what was sent.

import { h, icon } from "../../kit/dom.js";
import { empty, loaded } from "../../kit/states.js";
import { chip, json } from "../../kit/widgets.js";
import { duration, number, translator } from "../../kit/words.js";

const t = translator("why");

export function account(app, ids, turn, why) {
  if (!why.handled_by) return empty("help-circle-outline", t("unrecorded"));
  const requests = why.timeline.filter((span) => span.type === "request");
  const byModel = why.handled_by === "model";
  return [
    turn.text && h("blockquote", {}, turn.text),
    verdict(why, requests),
    byModel && figures(why),
    section(t("timeline"), timeline(why)),
    byModel && h("div", { class: "shown" }, shown(why.shown)),
    requests.length > 0 &&
      section(t("requests"), [
        requests.map((span) => request(app, ids, span)),
        h("p", { class: "muted" }, t("left_out")),
      ]),
  ];
}

function verdict(why, requests) {
  const byModel = why.handled_by === "model";
  const model = requests.at(-1)?.model;
  const title = byModel ? t(model ? "by_model" : "by_no_request", { model }) : t("by_reflex");
  const reason = byModel ? (why.reflex ? "resumed" : "no_reflex") : `reflex_${why.reflex ?? "none"}`;
  return h(
    "div",
    { class: "verdict" },
    icon(byModel ? "creation-outline" : "flash"),
    h("div", { class: "grow" }, h("h3", {}, title), h("p", { class: "muted" }, t(reason))),
    requests.some((span) => span.fallback) && chip(t("fallback"), "warn", "swap-horizontal"),
    why.trouble && chip(t("trouble", { code: why.trouble }), "bad"),
    chip(duration(why.seconds), "", "timer-outline"),
  );
}

function figures({ usage }) {
  if (!usage.input_tokens) return h("p", { class: "muted" }, t("uncounted"));
  const figure = (key) => h("div", {}, h("dt", {}, t(key)), h("dd", {}, number(usage[key])));
  return h("dl", { class: "figures" }, ["input_tokens", "cached_tokens", "output_tokens"].map(figure));
}

function shown({ memories, entities, skills, tools, added_tools: added, other }) {
  const lines = (items) => h("ul", { class: "lines" }, items.map((line) => h("li", {}, line)));
  const byPlace = (line) => {
    const [, place, states] = line.match(/^(.*?) - (.*)$/) ?? [];
    return place ? [h("strong", {}, place), " ", states] : line;
  };
  const chips = (items) =>
    h("div", { class: "row" }, items.map((name) => chip(name, added.includes(name) ? "accent" : "")));
  const part = (key, items, draw, note) =>
    section(t(key), items.length ? [draw(items), note] : h("p", { class: "muted" }, t(`no_${key}`)));
  const note = added.length > 0 && h("p", { class: "muted" }, t("added", { names: added.join(", ") }));
  return [
    part("memories", memories, lines),
    part("entities", entities.map(byPlace), lines),
    part("skills", skills, chips),
    part("tools", tools, chips, note),
    other.length > 0 && section(t("other"), lines(other)),
  ];
}

function request(app, ids, span) {
  const draw = async () => {
    const { body } = await app.call("why/request", { ...ids, number: span.number });
    return body === null ? h("p", { class: "muted" }, t("not_kept")) : json(JSON.parse(body));
  };
  const { input_tokens: input, output_tokens: output } = span.usage ?? {};
  const facts = [
    span.model,
    t("size", { size: number(Math.round(span.bytes / 100) / 10) }),
    input && t("in_out", { input: number(input), output: number(output) }),
  ];
  const summary = h(
    "summary",
    {},
    t("request", span),
    h("span", { class: "muted" }, facts.filter(Boolean).join(" · ")),
  );
  const details = h("details", {}, summary);
  details.addEventListener("toggle", () => details.append(loaded(draw).element), { once: true });
  return details;
}

function section(title, body) {
  return h("section", { "aria-label": title }, h("h3", {}, title), body);
}

export function timeline(why) {
  return h("ol", { class: "timeline" }, why.timeline.map((span) => step(span, why.seconds || 1)));
}

function step(span, total) {
  const bar = h("span", { class: `bar ${span.type} ${span.failed ? "failed" : ""}` });
  bar.style.left = `min(${(span.start / total) * 100}%, 100% - 4px)`;
  bar.style.width = `${(span.seconds / total) * 100}%`;
  const heard = span.first_token !== undefined;
  if (heard) bar.style.setProperty("--silent", `${(span.first_token / (span.seconds || 1)) * 100}%`);
  const note = [heard && t("first_token", { time: duration(span.first_token) }), span.failed && t("failed")]
    .filter(Boolean)
    .join(" · ");
  return h(
    "li",
    {},
    h(
      "span",
      { class: "name" },
      span.type === "call" ? h("code", {}, span.tool) : t(span.type, span),
      note && h("small", {}, note),
    ),
    h("span", { class: "track", "aria-hidden": "true" }, bar),
    h("span", { class: "time" }, duration(span.seconds)),
  );
}
