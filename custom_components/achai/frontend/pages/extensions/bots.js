// The card of chat bots, and of who is paired with them.

import { confirm, dialog } from "../../kit/dialogs.js";
import { fill, h, icon } from "../../kit/dom.js";
import { button, card, chip, field, iconButton, select, toggle } from "../../kit/widgets.js";
import { translator } from "../../kit/words.js";
import { leadToOptions, polledList } from "./polled-list.js";

const t = translator("extensions");

const TONES = { connected: "good", connecting: "warn", retrying: "warn", failed: "bad" };

export function botsCard(app, signal) {
  let users = [];
  const pairButton = button(t("pair"), () => pair(""), { kind: "plain", icon: "link-variant", hidden: true });

  async function fetch() {
    const { pairings, strangers, ...found } = await app.call("bots/list");
    users = found.users;
    pairButton.hidden = !found.bots.length;
    const of = (bot, all) => all.filter((one) => one.bot_id === bot.bot_id);
    return { items: found.bots.map((bot) => ({ ...bot, pairings: of(bot, pairings), strangers: of(bot, strangers) })), problems: [] };
  }

  async function pair(known) {
    const code = h("input", { required: true, maxlength: 20, autocomplete: "off", spellcheck: false, value: known });
    const names = users.map((user) => [user.id, user.is_admin ? t("an_admin", user) : user.name]);
    const user = select(t("user"), [["", t("choose_user")], ...names], "");
    user.required = true;
    const body = [h("p", {}, t("pair_text")), field(t("pairing_code"), code), field(t("user"), user)];
    const submit = () => app.act("pair", { code: code.value, person: user.value });
    await dialog(app, { title: t("pair_title"), body, submit, label: t("pair") });
    await list.refresh();
  }

  const none = () => leadToOptions(app, "forum-outline", t("no_bots"));
  const row = (bot) => botRow(app, bot, pair, () => list.refresh());
  const list = polledList({ fetch, key: (bot) => `${bot.bot_id} ${bot.name}`, row, none }, signal);
  return card(t("bots"), pairButton, list.element);
}

function botRow(app, { bot_id, name, platform }, pair, refresh) {
  const steer = (verb) => app.call("bots/steer", { bot_id, verb }).then(refresh);
  const [about, state, people] = [h("div", { class: "grow" }), h("span"), h("ul", { class: "list people" })];
  const running = toggle(t("run_it", { name }), true, (on) => steer(on ? "start" : "stop"));
  const restart = iconButton("restart", t("restart_it", { name }), () => steer("restart"));

  async function unpair(paired) {
    const act = () => app.act("unpair", { bot_id, sender: paired.sender });
    const values = { name: paired.user_name ?? t("removed_user") };
    await confirm(app, { title: t("unpair_it", values), text: t("unpair_text"), label: t("unpair"), act });
    await refresh();
  }

  const pairedRow = (paired) => {
    const who = paired.user_name ?? t("removed_user");
    const revoke = iconButton("link-variant-off", t("unpair_it", { name: who }), () => unpair(paired));
    return person("account", who, [paired.name, paired.sender].filter(Boolean).join(" · "), revoke);
  };
  const strangerRow = (stranger) => {
    const title = t("stranger_in", { name: stranger.name || t("stranger"), id: stranger.group.slice(-4) });
    return person("account-question", title, stranger.said, button(t("pair"), () => pair(stranger.code), { kind: "plain" }));
  };

  function update(bot) {
    const problems = [bot.problem, bot.send_problem].filter(Boolean).map((text) => h("div", { class: "error" }, text));
    const hint = [t(platform), !bot.pairings.length && t("nobody_paired")].filter(Boolean).join(" · ");
    fill(about, h("div", { class: "name" }, name), h("div", { class: "muted" }, hint), problems);
    fill(state, chip(t(bot.state), TONES[bot.state]));
    fill(people, bot.pairings.map(pairedRow), bot.strangers.map(strangerRow));
    running.checked = bot.state !== "stopped";
  }
  return { element: h("li", {}, h("div", { class: "item" }, icon("forum-outline"), about, state, restart, running), people), update };
}

function person(picture, title, detail, control) {
  const text = h("div", { class: "grow" }, h("div", {}, title), h("div", { class: "muted brief" }, detail));
  return h("li", { class: "item" }, icon(picture), text, control);
}
