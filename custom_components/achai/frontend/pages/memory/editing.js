// The dialogs that add, correct and forget. Each resolves with whether it did.

import { dialog } from "../../kit/dialogs.js";
import { h } from "../../kit/dom.js";
import { field, select } from "../../kit/widgets.js";
import { t } from "./words.js";

const LONGEST_FACT = 2000;

/** `owners` is a list of `[id, name]`. */
export function add(app, owners, owner) {
  const text = textBox("");
  const whose = select(t("whose"), owners, owner);
  async function submit() {
    await app.act("remember", { text: text.value, person: whose.value });
    app.toast(t("saved"));
  }
  const body = [field(t("fact"), text), field(t("whose"), whose), h("p", { class: "muted" }, t("add_hint"))];
  return dialog(app, { title: t("add_title"), body, submit });
}

export function edit(app, memory) {
  const text = textBox(memory.text);
  async function submit() {
    await app.act("correct_memory", { id: memory.id, text: text.value });
    app.toast(t("replaced", { old: memory.text }));
  }
  return dialog(app, { title: t("edit_title"), body: field(t("fact"), text), submit });
}

export function forget(app, memory) {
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
