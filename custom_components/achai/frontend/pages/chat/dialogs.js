// What the chat page asks before it changes a chat.

import { confirm, dialog } from "../../kit/dialogs.js";
import { h } from "../../kit/dom.js";
import { chip, field } from "../../kit/widgets.js";
import { common, translator } from "../../kit/words.js";
import { MOST_CHARACTERS, sendsOnEnter } from "./composer.js";

const t = translator("chat");

export function renameChat(app, { chat_id, title }) {
  const input = h("input", { value: title ?? "", required: true, maxlength: 100, onfocus: () => input.select() });
  const submit = () => app.call("chats/rename", { chat_id, title: input.value.trim() });
  return dialog(app, { title: t("rename_chat"), body: field(t("title"), input), submit, label: t("rename") });
}

export function deleteChat(app, { chat_id, title }) {
  return confirm(app, {
    title: t("delete_chat"),
    text: t("delete_text", { title: title || t("untitled") }),
    label: common("delete"),
    act: () => app.call("chats/delete", { chat_id }),
  });
}

function goingView(going) {
  const row = ({ text, reply, current }) =>
    h("li", {}, h("div", {}, !current && [chip(t("other_version")), " "], text), h("div", { class: "muted" }, reply));
  const list = h("ol", { tabindex: 0, "aria-label": t("going_turns") }, going.map(row));
  return h("div", { class: "chat-going", hidden: true }, h("p", {}, t("going", { count: going.length })), list);
}

/** Return `{keep, seen, text, files}`, with `text` only if it was changed, or null on Cancel. */
export async function askHowToRedo(app, chat_id, turn, editing) {
  // Asked afresh, as another tab may have added turns that this one does not show.
  const { following: going } = await app.call("chats/get", { chat_id, limit: 1, following: turn.turn_id });
  const preview = goingView(going);
  const input = h("textarea", { value: turn.text, rows: 4, required: true, maxlength: MOST_CHARACTERS });
  sendsOnEnter(input, () => input.form.requestSubmit());
  const [keep, overwrite] = [true, false].map((checked) => h("input", { type: "radio", name: "old", checked }));
  const picker = h("input", { type: "file", multiple: true, required: !editing });
  const body = [
    editing && field(t("message"), input),
    turn.attachments.length > 0 && field(t(editing ? "attach_or_drop" : "attach_again", { names: turn.attachments.join(", ") }), picker),
    h(
      "fieldset",
      { class: "chat-choice", onchange: () => (preview.hidden = keep.checked) },
      h("legend", { class: "muted" }, t("old_version")),
      h("label", {}, keep, t("keep")),
      h("label", {}, overwrite, t("overwrite")),
    ),
    preview,
    turn.receipts.some((receipt) => receipt.status === "succeeded") && h("p", { class: "muted" }, t("done_stays")),
  ];
  const [title, label] = editing ? [t("edit"), t("send")] : [t("regenerate"), t("regenerate")];
  const submit = () => {
    if (editing && !input.value.trim()) throw new Error(t("blank_edit"));
  };
  if (!(await dialog(app, { title, label, body, submit }))) return null;
  const text = input.value.trim();
  const changed = editing && text !== turn.text;
  const seen = keep.checked ? undefined : going.map(({ turn_id }) => turn_id);
  return { keep: keep.checked, seen, text: changed ? text : undefined, files: [...picker.files] };
}
