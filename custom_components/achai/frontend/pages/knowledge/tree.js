// The tree of knowledge bases and folders, and the dialogs that move and remove things in it.

import { confirm, dialog } from "../../kit/dialogs.js";
import { h, icon } from "../../kit/dom.js";
import { keepingFocus } from "../../kit/focus.js";
import { loaded } from "../../kit/states.js";
import { card, field, iconButton, select } from "../../kit/widgets.js";
import { number, translator } from "../../kit/words.js";

const t = translator("knowledge");

export function treeCard(app, view) {
  function link(place, count) {
    const parts = partsOf(place);
    const href = app.address("knowledge", ...parts);
    const current = nameOf(place) === nameOf(view.place) && "true";
    return h(
      "a",
      { href, "aria-current": current, "data-key": href },
      icon(["bookshelf", "book-outline"][parts.length] ?? "folder-outline"),
      h("span", { class: "grow cut" }, parts.at(-1) ?? t("all")),
      count > 0 && h("span", { class: "muted" }, number(count)),
    );
  }

  function branches(folders, depth) {
    const branch = (place) => {
      const below = folders.filter((other) => other !== place && isWithin(other, place));
      return h("li", {}, link(place, place.documents), below.length > 0 && h("ul", {}, branches(below, depth + 1)));
    };
    return folders.filter((place) => partsOf(place).length === depth).map(branch);
  }

  const list = loaded(async () => {
    ({ folders: view.folders } = await app.call("knowledge/folders"));
    const total = view.folders.reduce((sum, place) => sum + place.documents, 0);
    return h("ul", {}, h("li", {}, link(null, total)), branches(view.folders, 1));
  });
  const add = iconButton("book-plus-outline", t("new_base"), () => createFolder(app, view, null));
  const element = card(t("folders"), add, h("nav", { class: "tree", "aria-label": t("folders") }, list.element));
  return { element, refresh: () => keepingFocus(list.element, list.refresh) };
}

export async function createFolder(app, view, parent) {
  const name = nameInput("");
  const place = () => placeOf([...partsOf(parent), ...partsIn(name)]);
  const submit = () => app.act("create_folder", place());
  const title = t(parent ? "new_folder" : "new_base");
  if (await dialog(app, { title, body: field(t("name"), name), submit, label: t("create") })) show(view, place());
}

export async function moveFolder(app, view) {
  const from = view.place;
  const parts = partsOf(from);
  const name = nameInput(parts.at(-1));
  const others = view.folders.filter((place) => !isWithin(place, from));
  const parent = placeChoice([null, ...others], placeOf(parts.slice(0, -1)));
  const to = () => placeOf([...parent.parts(), ...partsIn(name)]);
  const submit = async () => {
    if (nameOf(to()) === nameOf(from)) return;
    await app.act("move_folder", { ...from, to_knowledge_base: to().knowledge_base, to_folder: to().folder });
  };
  const body = [field(t("name"), name), parent.element];
  if (await dialog(app, { title: t("move_folder"), body, submit })) show(view, to());
}

export async function removeFolder(app, view) {
  const { place } = view;
  const act = () => app.act("remove_folder", place);
  const texts = { title: t("remove_it", { name: nameOf(place) }), text: t("remove_folder_text"), label: t("remove") };
  if (await confirm(app, { ...texts, act })) view.go(placeOf(partsOf(place).slice(0, -1)));
}

export async function moveDocument(app, view, item) {
  const to = placeChoice(view.folders, item);
  const submit = () => app.act("move_document", { id: item.id, ...placeOf(to.parts()) });
  const title = t("move_it", { name: item.title });
  if (await dialog(app, { title, body: to.element, submit, label: t("move") })) await view.changed();
}

export async function removeDocument(app, view, item) {
  const act = () => app.act("remove_document", { id: item.id });
  const texts = { title: t("remove_it", { name: item.title }), text: t("remove_document_text"), label: t("remove") };
  if (await confirm(app, { ...texts, act })) await view.changed();
}

/** A base keeps the letter case that it already has, so the place is looked up first. */
function show(view, place) {
  const known = view.folders.find((other) => other.knowledge_base.toLowerCase() === place.knowledge_base.toLowerCase());
  view.go({ ...place, knowledge_base: (known ?? place).knowledge_base });
}

function nameInput(value) {
  return h("input", { value, required: true, maxlength: 100, pattern: ".*[^\\s\\/\\\\].*" });
}

function partsIn(input) {
  return input.value.split(/[/\\]/).map((part) => part.trim().replace(/\s+/g, " ")).filter(Boolean);
}

function placeChoice(places, chosen) {
  const key = (place) => JSON.stringify(partsOf(place));
  const control = select(t("inside"), places.map((place) => [key(place), nameOf(place) || t("top")]), key(chosen));
  return { element: field(t("inside"), control), parts: () => JSON.parse(control.value) };
}

export const DEFAULT_PLACE = { knowledge_base: "default", folder: "" };

export function partsOf(place) {
  return place ? [place.knowledge_base, ...place.folder.split("/").filter(Boolean)] : [];
}

export function placeOf([base, ...rest]) {
  return base ? { knowledge_base: base, folder: rest.join("/") } : null;
}

export function nameOf(place) {
  return partsOf(place).join(" › ");
}

function isWithin(place, above) {
  const parts = partsOf(place);
  return partsOf(above).every((part, depth) => part === parts[depth]);
}
