// View, write, edit and upload a skill.

import { confirm, dialog } from "../../kit/dialogs.js";
import { h } from "../../kit/dom.js";
import { field } from "../../kit/widgets.js";
import { t } from "./words.js";

export async function viewSkill(app, name) {
  const { text, files } = await app.call("skills/get", { name });
  const beside = files.length > 0 && h("p", { class: "muted" }, t("files", { names: files.join(", ") }));
  await dialog(app, { title: name, body: [h("pre", { class: "extensions-source", tabindex: 0 }, text), beside], wide: true });
}

export function writeSkill(app) {
  return editor(app, { title: t("new_skill"), text: t("template") });
}

export async function editSkill(app, name) {
  const { text, source } = await app.call("skills/get", { name });
  return editor(app, { title: t("edit_it", { name }), text, name, note: source !== "own" && t("copy_note") });
}

export async function uploadSkill(app, file) {
  const send = async (replace) => {
    const { name } = await app.call("skills/upload", { file_id: await app.upload(file), replace });
    app.toast(t("saved", { name }));
  };
  try {
    await send(false);
  } catch (error) {
    if (error.code !== "exists") throw error;
    await confirm(app, { title: t("replace_title"), text: error.message, label: t("replace"), act: () => send(true) });
  }
}

function editor(app, { title, text, name, note }) {
  const area = h("textarea", { class: "extensions-source", rows: 18, spellcheck: "false", required: true, value: text });
  area.setSelectionRange(0, 0);
  const body = [note && h("p", { class: "muted" }, note), field("SKILL.md", area)];
  return dialog(app, { title, body, wide: true, submit: () => app.call("skills/save", { text: area.value, name }) });
}
