// What the chat page asks before it changes a chat.

import { confirm, dialog } from "../../kit/dialogs.js";
import { h } from "../../kit/dom.js";
import { field } from "../../kit/widgets.js";
import { common } from "../../kit/words.js";
import { MOST_CHARACTERS, sendsOnEnter } from "./composer.js";
import { t } from "./words.js";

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

/** Return `{keep, text, files}`, with `text` only if it was changed, or null on Cancel. */
export async function askHowToRedo(app, turn, editing) {
  const input = h("textarea", { value: turn.text, rows: 4, required: true, maxlength: MOST_CHARACTERS });
  sendsOnEnter(input, () => input.form.requestSubmit());
  const [keep, overwrite] = [true, false].map((checked) => h("input", { type: "radio", name: "old", checked }));
  const picker = h("input", { type: "file", multiple: true, required: !editing });
  const body = [
    editing && field(t("message"), input),
    turn.attachments.length > 0 && field(t(editing ? "attach_or_drop" : "attach_again", { names: turn.attachments.join(", ") }), picker),
    h(
      "fieldset",
      { class: "chat-choice" },
      h("legend", { class: "muted" }, t("old_version")),
      h("label", {}, keep, t("keep")),
      h("label", {}, overwrite, t("overwrite")),
    ),
    turn.receipts.some((receipt) => receipt.status === "succeeded") && h("p", { class: "muted" }, t("done_stays")),
  ];
  const [title, label] = editing ? [t("edit"), t("send")] : [t("regenerate"), t("regenerate")];
  if (!(await dialog(app, { title, label, body, submit: () => {} }))) return null;
  const text = input.value.trim();
  const changed = editing && text && text !== turn.text;
  return { keep: keep.checked, text: changed ? text : undefined, files: [...picker.files] };
}
