// Each rule in words, with its owner, its state and its runs.

import { confirm, dialog } from "../../kit/dialogs.js";
import { fill, h, icon } from "../../kit/dom.js";
import { liveList } from "../../kit/live-list.js";
import { empty, loaded } from "../../kit/states.js";
import { button, card, chip, iconButton, json, searchBox } from "../../kit/widgets.js";
import { translator, when } from "../../kit/words.js";
import { timeline } from "./timeline.js";

const t = translator("rules");

const SEARCH_FROM = 8;
const EXAMPLES = ["try_whenever", "try_lasting", "try_time"];
const RUN_TONES = { done: "good", failed: "bad" };

/** `opened` is the id of a rule to unfold, as a link from a receipt names it. */
export function rules(app, opened, signal) {
  let all = [];
  let query = "";
  const list = liveList({
    key: (item) => item.rule_id ?? item.approval_id,
    row: () => row(app, opened),
    none: () => (all.length ? empty("magnify", t("no_match")) : firstSteps(app)),
  });
  const search = searchBox(t("search"), (text) => {
    query = text.toLowerCase();
    show();
  });
  search.hidden = true;

  function show() {
    search.hidden = all.length < SEARCH_FROM && !query;
    list.show(all.filter((item) => `${item.text} ${owner(item)}`.toLowerCase().includes(query)));
  }

  function hear({ type, items, message }) {
    if (type === "error") return list.showError(message);
    all = items;
    show();
  }

  app.watch("rules/subscribe", hear, signal);
  return card(t("title"), search, list.element);
}

function firstSteps(app) {
  const examples = h("ul", { class: "list examples" }, EXAMPLES.map((key) => h("li", {}, h("q", {}, t(key)))));
  return empty("auto-fix", t("none"), [examples, h("a", { href: app.address("chat") }, t("to_chat"))]);
}

function owner(item) {
  if (item.house_rule) return t("house_rule");
  if (item.household) return t("household");
  return item.own ? t("yours") : t("theirs", { name: item.owner_name ?? t("nobody") });
}

function row(app, opened) {
  const line = h("div", { class: "item" });
  const [past, runs, tools] = [h("div"), h("div"), h("div", { class: "row" })];
  const details = h("div", { class: "stack details", hidden: true }, past, runs, tools);
  const element = h("li", {}, line, details);
  const zone = app.hass.config.time_zone; // As the rule's own times are.
  let item;
  const key = (what) => ({ "data-key": `${item.rule_id} ${what}` });
  const send = (name, fields) => app.call(`rules/${name}`, { rule_id: item.rule_id, ...fields }).then(unlessFailed);

  function unfold() {
    details.hidden = !details.hidden;
    line.querySelector("[aria-expanded]").ariaExpanded = String(!details.hidden);
    if (details.hidden || item.house_rule) return;
    fill(past, loaded(async () => timeline(app, await app.call("rules/rehearse", { rule_id: item.rule_id }))).element);
  }

  async function pause() {
    const answer = await send("pause", { paused: !item.paused });
    if (answer.status === "needs_approval") app.toast(answer.speech);
  }

  function remove() {
    return confirm(app, { title: t("delete_title"), text: item.text, label: t("delete"), act: () => send("delete") });
  }

  function controls() {
    const [symbol, label] = item.paused ? ["play", t("resume")] : ["pause", t("pause")];
    return h(
      "div",
      { class: "controls" },
      item.may_change && [iconButton(symbol, label, pause, key("pause")), iconButton("delete-outline", t("delete"), remove, key("delete"))],
      !item.house_rule &&
        iconButton("chevron-down", t("details"), unfold, { "aria-expanded": String(!details.hidden), ...key("details") }),
    );
  }

  function update(now) {
    const isNew = !item;
    item = now;
    element.ariaLabel = item.text;
    const waits = Boolean(item.approval_id);
    const last = item.runs.at(-1);
    const ran = !waits && !item.house_rule && (last ? t("last_ran", { time: when(last.time, zone) }) : t("never_ran"));
    fill(
      line,
      icon(item.house_rule ? "shield-home-outline" : "auto-fix"),
      h(
        "div",
        { class: "grow" },
        h("p", { class: item.paused || waits ? "sentence idle" : "sentence" }, item.text),
        h(
          "div",
          { class: "row muted" },
          waits && chip(t("waiting"), "warn", "shield-alert-outline"),
          item.paused && chip(t("paused"), "warn", "pause"),
          last?.status === "failed" && chip(t("last_failed"), "bad"),
          [owner(item), ran].filter(Boolean).join(" · "),
        ),
        item.problem && h("p", { class: "error" }, t(`problem_${item.problem}`)),
      ),
      waits ? app.isAdmin && h("a", { href: app.address("activity") }, t("review")) : controls(),
    );
    fill(runs, last && [h("h3", {}, t("runs")), h("ul", { class: "list row" }, item.runs.toReversed().map((each) => run(each, zone)))]);
    fill(tools, app.isAdmin && button(t("convert"), () => convert(app, item), { icon: "robot-outline", ...key("convert") }));
    if (isNew && opened && item.rule_id === opened && !item.house_rule) {
      unfold();
      requestAnimationFrame(() => element.scrollIntoView({ block: "center" }));
    }
  }

  return { element, update };
}

function run({ time, status }, zone) {
  return h("li", {}, chip(`${when(time, zone)} · ${t(`run_${status}`)}`, RUN_TONES[status] ?? "warn"));
}

export function unlessFailed(answer) {
  if (answer.status === "failed" || answer.status === "unknown") throw new Error(answer.speech);
  return answer;
}

/** Save it as the automation editor does. Achai retires the rule once the automation is loaded. */
async function convert(app, { rule_id, text }) {
  const { automation_id: id, config, reason } = await app.call("rules/automation", { rule_id });
  const title = t("convert_title");
  if (reason) return dialog(app, { title, body: h("p", {}, reason) });
  const api = (method, body) =>
    app.hass.callApi(method, `config/automation/config/${id}`, body).catch((error) => {
      throw new Error(t("not_saved", { error: error.body?.message ?? error.error ?? error.message }));
    });
  const submit = async () => {
    await api("POST", config);
    if ((await app.call("rules/converted", { rule_id })).entity_id) return;
    await api("DELETE");
    throw new Error(t("not_loaded"));
  };
  const body = [
    h("p", { class: "sentence" }, text),
    h("p", { class: "muted" }, t("convert_text")),
    h("details", { class: "exact-call" }, h("summary", { class: "muted" }, t("configuration")), json(config)),
  ];
  if (await dialog(app, { title, body, submit, label: t("convert") })) app.toast(t("converted"));
}
