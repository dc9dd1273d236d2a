// One memory, with where it came from.

import { h, icon } from "../../kit/dom.js";
import { chip, iconButton } from "../../kit/widgets.js";
import { when } from "../../kit/words.js";
import { edit, forget } from "./editing.js";
import { t } from "./words.js";

const ICONS = { fact: "lightbulb-outline", message: "message-outline", summary: "text-box-outline" };

export function row(app, memory, refresh) {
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
