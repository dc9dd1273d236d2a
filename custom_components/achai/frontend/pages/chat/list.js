// The chats, newest first.

import { h } from "../../kit/dom.js";
import { pagedList } from "../../kit/paged-list.js";
import { empty } from "../../kit/states.js";
import { button, iconButton, searchBox, toggle } from "../../kit/widgets.js";
import { when } from "../../kit/words.js";
import { t } from "./words.js";

export function chatList(app, { leave, startNew }) {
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
