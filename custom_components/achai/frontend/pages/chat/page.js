// The list of chats, beside the chat that the address names.

import { fill, h } from "../../kit/dom.js";
import { pagedList } from "../../kit/paged-list.js";
import { empty } from "../../kit/states.js";
import { button, iconButton, searchBox, toggle } from "../../kit/widgets.js";
import { translator, when } from "../../kit/words.js";
import { Chat } from "./chat.js";

const t = translator("chat");

const STORED_WITHIN_MS = 1000;

export default function open(app, path, signal) {
  let chat;
  // On a phone the list takes the chat's place.
  const showList = (on) => {
    if (element.classList.contains("listing") === on) return;
    element.classList.toggle("listing", on);
    (on ? list.back : toList).focus();
  };
  const toList = iconButton("forum-outline", t("chats"), () => showList(true), { class: "narrow-only" });
  const list = chatList(app, { leave: () => showList(false), startNew });
  const pane = h("div", { class: "pane" });
  const element = h("div", { class: "chat-page" }, list.element, pane);

  function show(id) {
    // The turn that this cancels is still stored, and may be the first of its chat.
    if (chat?.busy) setTimeout(() => signal.aborted || list.refresh(), STORED_WITHIN_MS);
    chat?.close();
    chat = new Chat(app, id, { toList, startNew, changed });
    fill(pane, chat.element);
    list.mark(id);
  }

  function startNew() {
    show(null);
    app.go(["chat"]);
    showList(false);
    chat.focus();
  }

  function changed() {
    list.mark(chat.id);
    list.refresh();
  }

  function route([first]) {
    const id = /^\d{1,15}$/.test(first) ? Number(first) : null;
    if (id !== chat?.id) show(id);
  }

  const { connection } = app.hass;
  const catchUp = () => {
    list.refresh();
    chat.refresh();
  };
  const onMessage = (event) => {
    list.refresh();
    if (event.detail.chat_id !== chat.id || chat.busy) return;
    chat.refresh();
    if (!element.classList.contains("listing")) event.preventDefault();
  };
  app.root.addEventListener("achai-message", onMessage, { signal });
  connection.addEventListener("ready", catchUp);
  signal.addEventListener("abort", () => {
    connection.removeEventListener("ready", catchUp);
    chat.close();
  });
  app.addStyles("../../kit/markdown.css", import.meta.url);
  route(path);
  return { element, route };
}

function chatList(app, { leave, startNew }) {
  const filter = {};
  let current = null;

  const row = (chat) =>
    h(
      "li",
      {},
      h(
        "a",
        {
          href: app.address("chat", chat.chat_id),
          "data-chat": chat.chat_id,
          "aria-current": chat.chat_id === current && "true",
          onclick: leave,
        },
        h("span", { class: "cut" }, chat.title || t("untitled")),
        h("span", { class: "cut muted" }, !chat.own && chat.owner_name && `${chat.owner_name} · `, chat.when),
      ),
    );
  const chats = pagedList({
    async fetch(cursor) {
      const { items, next } = await app.call("chats/list", { ...filter, limit: 30, cursor });
      return { items: items.map((chat) => ({ ...chat, when: when(chat.updated) })), next };
    },
    row,
    none: () => (filter.query ? empty("magnify", t("no_match")) : empty("forum-outline", t("no_chats"))),
  });
  chats.element.classList.add("rows");
  const narrow = (name) => (value) => {
    filter[name] = value || undefined;
    return chats.reset();
  };

  function mark(id) {
    current = id;
    for (const link of chats.element.querySelectorAll("a")) {
      link.ariaCurrent = link.dataset.chat === String(id) ? "true" : null;
    }
  }

  const back = iconButton("arrow-left", t("back"), leave, { class: "narrow-only" });
  const element = h(
    "nav",
    { class: "chats", "aria-label": t("chats"), onkeydown: (event) => event.key === "Escape" && leave() },
    h("header", {}, back, h("h2", { class: "grow" }, t("chats")), button(t("new_chat"), startNew, { icon: "plus" })),
    searchBox(t("search"), narrow("query")),
    chats.element,
    app.isAdmin &&
      h("label", {}, h("span", { class: "grow" }, t("everyone")), toggle(t("everyone"), false, narrow("everyone"))),
  );
  return { element, back, mark, refresh: chats.refresh };
}
