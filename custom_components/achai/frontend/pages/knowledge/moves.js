// The dialogs that make, move and remove folders and documents.

import { confirm, dialog } from "../../kit/dialogs.js";
import { h } from "../../kit/dom.js";
import { field, select } from "../../kit/widgets.js";
import { isWithin, nameOf, partsOf, placeOf } from "./places.js";
import { t } from "./words.js";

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
