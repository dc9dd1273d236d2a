// What Achai remembers: a list to search, add to, correct and erase.

import { dialog } from "../../kit/dialogs.js";
import { h, icon } from "../../kit/dom.js";
import { pagedList } from "../../kit/paged-list.js";
import { empty } from "../../kit/states.js";
import { button, card, chip, field, iconButton, searchBox, select } from "../../kit/widgets.js";
import { number, translator, when } from "../../kit/words.js";

const t = translator("memory");

export default function open(app) {
  const chosen = {};
  const choose = (name) => (value) => {
    if (value) chosen[name] = value;
    else delete chosen[name];
    list.reset();
  };
  const me = app.hass.user.id;
  const owners = [[me, t("mine")], ["household", t("households")]];
  const whose = select(t("whose"), [["", t("mine_and_households")], ...owners], "", choose("owner"));
  if (app.isAdmin) {
    whose.append(h("option", { value: "everyone" }, t("everyones")));
    app.call("memories/owners").then(
      ({ items }) => {
        const others = items.filter(({ owner }) => owner !== me);
        owners.push(...others.map(({ owner, name }) => [owner, name]));
        whose.append(...others.map(({ owner, name }) => h("option", { value: owner }, name)));
      },
      () => {}, // The list fails in the same way, and says why.
    );
  }
  const kinds = ["fact", "message", "summary"].map((kind) => [kind, t(`${kind}_kind`)]);
  const filters = h(
    "div",
    { class: "row padded filters" },
    searchBox(t("search"), choose("query")),
    whose,
    select(t("kind"), [["", t("any_kind")], ...kinds], "", choose("kind")),
  );
  const offers = lookalikes(app, () => list.refresh());
  const list = pagedList({
    fetch: (cursor) => app.call("memories/list", { ...chosen, cursor }),
    row: (memory) => row(app, memory, () => Promise.all([list.refresh(), offers.refresh()])),
    none: () => empty("head-lightbulb-outline", t(Object.keys(chosen).length ? "no_match" : "none")),
  });
  async function addOne() {
    const owner = owners.some(([id]) => id === chosen.owner) ? chosen.owner : me;
    if (await add(app, owners, owner)) await list.refresh();
  }
  const tools = [
    app.isAdmin && transferButtons(app, list.reset),
    button(t("add"), addOne, { kind: "primary", icon: "plus" }),
  ];
  const memories = card(t("title"), tools, filters, list.element);
  return { element: h("div", { class: "page memory" }, offers.element, memories) };
}

const ICONS = { fact: "lightbulb-outline", message: "message-outline", summary: "text-box-outline" };

function row(app, memory, refresh) {
  const textId = `memory-${encodeURIComponent(memory.id)}`;
  const change = (name, label, act) => {
    const run = async () => (await act(app, memory)) && refresh();
    return iconButton(name, label, run, { "aria-describedby": textId });
  };
  return h(
    "li",
    { class: "item" },
    icon(ICONS[memory.kind]),
    h(
      "div",
      { class: "grow" },
      h("p", { id: textId }, memory.text),
      h("div", { class: "row muted" }, ownerChip(app, memory), origin(app, memory)),
    ),
    h(
      "div",
      { class: "tools" },
      memory.kind === "fact" && change("pencil-outline", t("edit"), edit),
      change("delete-outline", t("forget"), forget),
    ),
  );
}

function ownerChip(app, { owner, owner_name }) {
  if (owner === "household") return chip(t("household"), "", "home-outline");
  const name = owner === app.hass.user.id ? t("mine") : (owner_name ?? t("removed_user"));
  return chip(name, "accent", "account-outline");
}

function origin(app, { kind, source, speaker, time, chat_id }) {
  const parts = [t(source === "extracted" ? `extracted_${kind}` : source), speaker, when(time)];
  return [
    h("span", {}, parts.filter(Boolean).join(" · ")),
    chat_id !== null && h("a", { href: app.address("chat", chat_id) }, t("open_chat")),
  ];
}

const LONGEST_FACT = 2000;

/** `owners` is a list of `[id, name]`. */
function add(app, owners, owner) {
  const text = textBox("");
  const whose = select(t("whose"), owners, owner);
  async function submit() {
    await app.act("remember", { text: text.value, person: whose.value });
    app.toast(t("saved"));
  }
  const body = [field(t("fact"), text), field(t("whose"), whose), h("p", { class: "muted" }, t("add_hint"))];
  return dialog(app, { title: t("add_title"), body, submit });
}

function edit(app, memory) {
  const text = textBox(memory.text);
  async function submit() {
    await app.act("correct_memory", { id: memory.id, text: text.value });
    app.toast(t("replaced", { old: memory.text }));
  }
  return dialog(app, { title: t("edit_title"), body: field(t("fact"), text), submit });
}

function forget(app, memory) {
  async function submit() {
    await app.act("forget", { id: memory.id });
    app.toast(t("forgotten"));
  }
  const body = [h("blockquote", { class: "memory-quote" }, memory.text), h("p", {}, t("forget_text"))];
  return dialog(app, { title: t("forget_title"), body, submit, label: t("forget"), danger: true });
}

function textBox(value) {
  const limits = { required: true, maxlength: LONGEST_FACT };
  return h("textarea", { rows: 4, value, placeholder: t("example"), ...limits });
}

function lookalikes(app, changed) {
  const element = h("div", { class: "lookalikes", hidden: true });
  async function fetch(cursor) {
    const page = await app.call("memories/lookalikes", { cursor });
    if (!cursor) element.hidden = !page.items.length;
    return page;
  }
  function row({ lookalike_id, text, time, chat_id }) {
    const textId = `lookalike-${lookalike_id}`;
    const choice = (name, kind) => {
      async function settle() {
        await app.call("memories/settle", { lookalike_id, erase: name === "erase" });
        await Promise.all([list.refresh(), changed()]);
      }
      return button(t(name), settle, { kind, "aria-describedby": textId });
    };
    const link = chat_id !== null && h("a", { href: app.address("chat", chat_id) }, t("open_chat"));
    const about = h("div", { class: "row muted" }, h("span", {}, when(time)), link);
    return h(
      "li",
      { class: "item" },
      h("div", { class: "grow" }, h("p", { id: textId }, text), about),
      h("div", { class: "tools" }, choice("keep", "plain"), choice("erase", "danger")),
    );
  }
  const list = pagedList({ fetch, row, none: () => null });
  const hint = h("p", { class: "padded muted" }, t("lookalikes_text"));
  element.append(card(t("lookalikes"), null, hint, list.element));
  return { element, refresh: list.refresh };
}

function transferButtons(app, refresh) {
  return [
    iconButton("tray-arrow-up", t("import"), () => importFile(app).then(refresh)),
    iconButton("tray-arrow-down", t("export"), () => exportFile(app)),
  ];
}

async function importFile(app) {
  let unknown;
  const input = h("input", { type: "file", accept: ".json,application/json", required: true });
  const progress = h("progress", { hidden: true, "aria-label": t("importing") });
  async function submit() {
    progress.hidden = false;
    try {
      const file_id = await app.upload(input.files[0], (part) => (progress.value = part));
      progress.removeAttribute("value");
      const { imported, skipped, unknown_users } = await app.call("memories/import", { file_id });
      unknown = unknown_users;
      app.toast(t("imported_count", { imported: number(imported), skipped: number(skipped) }));
    } finally {
      progress.hidden = true;
    }
  }
  const body = h("div", { class: "stack memory-import" }, h("p", {}, t("import_text")), field(t("file"), input), progress);
  await dialog(app, { title: t("import"), body, submit, label: t("import_it") });
  if (unknown) await assignUsers(app, input.files[0], unknown);
}

/** Ask who gets the memories of users from another home. A namesake is suggested. */
async function assignUsers(app, file, unknown) {
  const { items } = await app.call("memories/owners");
  const options = [["", t("assign_nobody")], ...items.map(({ owner, name }) => [owner, name])];
  const rows = unknown.map(({ user_id, name, memories }) => {
    const label = t("assign_user", { name: name || user_id, number: number(memories) });
    const namesakes = items.filter((user) => user.name === name);
    return { user_id, label, choice: select(label, options, namesakes.length === 1 ? namesakes[0].owner : "") };
  });
  async function submit() {
    const users = rows.map(({ user_id, choice }) => [user_id, choice.value]).filter(([, owner]) => owner);
    if (!users.length) return;
    const file_id = await app.upload(file, () => {});
    await app.call("memories/import", { file_id, users: Object.fromEntries(users) });
  }
  const body = [h("p", {}, t("assign_text")), rows.map(({ label, choice }) => field(label, choice))];
  await dialog(app, { title: t("assign"), body, submit });
}

async function exportFile(app) {
  const data = await app.act("export_memory", {}, true);
  const href = URL.createObjectURL(new Blob([JSON.stringify(data, null, 1)], { type: "application/json" }));
  h("a", { href, download: `achai-memory-${new Date().toISOString().slice(0, 10)}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000); // Some browsers read it only later.
  app.toast(t("exported"));
}
