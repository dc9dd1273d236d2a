// The card of skills.

import { confirm, dialog } from "../../kit/dialogs.js";
import { h } from "../../kit/dom.js";
import { keepingFocus } from "../../kit/focus.js";
import { loaded } from "../../kit/states.js";
import { button, card, chip, field, iconButton, toggle } from "../../kit/widgets.js";
import { common, translator } from "../../kit/words.js";
import { leadToOptions, problemList } from "./polled-list.js";

const t = translator("extensions");

export function skillsCard(app) {
  const refresh = () => keepingFocus(list.element, list.refresh);
  const refreshing = (act) => async () => (await act()) && refresh();

  function row(skill) {
    const { name } = skill;
    const key = (control) => ({ "data-key": `${name} ${control}` });
    const texts = { title: t("delete_it", { name }), text: t("delete_text"), label: common("delete") };
    const remove = refreshing(() => confirm(app, { ...texts, act: () => app.call("skills/delete", { name }) }));
    const use = toggle(t("use_it", { name }), skill.enabled, async (enabled) => {
      await app.call("skills/switch", { name, enabled });
      refresh(); // Its phrases may now clash with another's.
    });
    use.dataset.key = key("use")["data-key"];
    const onclick = () => viewSkill(app, name).catch((error) => app.toast(error));
    return h(
      "li",
      { class: "item" },
      h(
        "div",
        { class: "grow" },
        h(
          "div",
          { class: "row" },
          h("button", { type: "button", class: "title", onclick, ...key("view") }, name),
          chip(t(skill.source), skill.source === "own" ? "accent" : ""),
          skill.phrases > 0 && chip(t("phrases"), "", "flash-outline"),
        ),
        h("div", { class: "muted brief" }, skill.description),
      ),
      skill.source === "own" && iconButton("delete-outline", texts.title, remove, key("delete")),
      iconButton("pencil-outline", t("edit_it", { name }), refreshing(() => editSkill(app, name)), key("edit")),
      use,
    );
  }

  const list = loaded(async () => {
    const { skills, problems } = await app.call("skills/list");
    const rows = h("ul", { class: "list" }, skills.map(row));
    return [problemList(problems), skills.length ? rows : leadToOptions(app, "school-outline", t("no_skills"))];
  });

  async function onchange() {
    const files = [...input.files];
    input.value = "";
    for (const file of files) await uploadSkill(app, file).catch((error) => app.toast(error));
    refresh();
  }
  const input = h("input", { type: "file", accept: ".md,.markdown,.txt,.zip,.skill", multiple: true, hidden: true, onchange });
  const upload = button(t("upload"), () => input.click(), { kind: "plain", icon: "upload" });
  const write = button(t("write"), refreshing(() => writeSkill(app)), { icon: "plus" });
  return card(t("skills"), [input, upload, write], list.element);
}

async function viewSkill(app, name) {
  const { text, files } = await app.call("skills/get", { name });
  const beside = files.length > 0 && h("p", { class: "muted" }, t("files", { names: files.join(", ") }));
  await dialog(app, { title: name, body: [h("pre", { class: "extensions-source", tabindex: 0 }, text), beside], wide: true });
}

function writeSkill(app) {
  return editor(app, { title: t("new_skill"), text: t("template") });
}

async function editSkill(app, name) {
  const { text, source } = await app.call("skills/get", { name });
  return editor(app, { title: t("edit_it", { name }), text, name, note: source !== "own" && t("copy_note") });
}

async function uploadSkill(app, file) {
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
