// The list of chats, beside the chat that the address names.

import { fill, h } from "../../kit/dom.js";
import { iconButton } from "../../kit/widgets.js";
import { Chat } from "./chat.js";
import { chatList } from "./list.js";
import { t } from "./words.js";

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
  connection.addEventListener("ready", catchUp);
  signal.addEventListener("abort", () => {
    connection.removeEventListener("ready", catchUp);
    chat.close();
  });
  app.addStyles("../../kit/markdown.css", import.meta.url);
  route(path);
  return { element, route };
}
