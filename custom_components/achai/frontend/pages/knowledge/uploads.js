// Send files one after another, and follow each until it is indexed.

import { fill, h, icon } from "../../kit/dom.js";
import { button, card } from "../../kit/widgets.js";
import { messageOf, translator } from "../../kit/words.js";
import { DEFAULT_PLACE, nameOf } from "./tree.js";

const t = translator("knowledge");

const MOST_MEGABYTES = 100;
const ICONS = { added: "check-circle-outline", failed: "alert-circle-outline", waiting: "clock-outline" };

export function uploadsCard(app, view, signal) {
  const list = h("ul", { class: "list uploads", tabindex: 0 });
  const tally = h("span", { class: "muted", role: "status" });
  const finished = () => list.querySelectorAll(".added, .failed");
  const clear = () => {
    for (const row of finished()) row.remove();
    count();
  };
  const element = card(t("uploads"), [tally, button(t("clear"), clear, { kind: "plain" })], list);
  element.hidden = true;
  let sending = Promise.resolve();

  function count() {
    const [all, done] = [list.children.length, list.querySelectorAll(".added").length];
    const failures = finished().length - done;
    element.hidden = !all;
    tally.textContent = t("tally", { done, all }) + (failures ? t("tally_failed", { count: failures }) : "");
  }

  /** Return `show(state, share or error)` for a new row. */
  function addRow(name) {
    const row = list.appendChild(h("li"));
    return (state, detail) => {
      const moving = typeof detail === "number";
      row.className = `item ${state}`;
      fill(
        row,
        icon(ICONS[state] ?? "progress-upload"),
        h("div", { class: "grow" }, name, state === "failed" && h("div", { class: "error" }, messageOf(detail))),
        moving && h("progress", { value: detail, "aria-label": `${t(state)}: ${name}` }),
        h("span", { class: "muted" }, t(state)),
      );
      if (!moving) count();
    };
  }

  async function send({ file, isFolder }, place, show) {
    if (isFolder) throw new Error(t("is_folder"));
    if (file.size > MOST_MEGABYTES * 1e6) throw new Error(t("too_large", { limit: MOST_MEGABYTES }));
    show("uploading", 0);
    // Home Assistant refuses some names, such as those with "~" or "..". Only the suffix matters.
    const renamed = new File([file], `file${file.name.match(/\.\w{1,10}$/) ?? ""}`);
    const file_id = await app.upload(renamed, (share) => show("uploading", share));
    const over = new AbortController();
    const listen = (event) => {
      if (event.type === "progress") return show("indexing", event.percent / 100);
      if (event.type === "queued") show("indexing", 0);
      else {
        show(event.type === "done" ? "added" : "failed", event);
        over.abort();
      }
      view.changed();
    };
    const fields = { file_id, title: file.name.slice(-200), ...place };
    await app.stream("knowledge/upload", fields, listen, AbortSignal.any([signal, over.signal]));
  }

  /** Files still go out after a change of page, and the list of documents then tells how they fared. */
  function add(files, place) {
    for (const item of files) {
      const show = addRow(item.file.name);
      show("waiting");
      sending = sending.then(() => send(item, place, show)).catch((error) => show("failed", error));
    }
  }

  return { element, add };
}

/** `add` gets a list of `{file, isFolder}`. */
export function dropZone(view, add) {
  const onchange = () => {
    add([...input.files].map((file) => ({ file })));
    input.value = "";
  };
  const input = h("input", { type: "file", multiple: true, hidden: true, onchange });
  const text = h("div");
  const words = h("div", { class: "grow" }, text, h("div", { class: "muted" }, t("kinds")));
  const element = h("div", { class: "drop" }, icon("tray-arrow-up"), words, input);
  const refresh = () => (text.textContent = t("drop", { name: nameOf(view.place ?? DEFAULT_PLACE) }));
  refresh();

  function listenOn(page) {
    const on = (type, act) =>
      page.addEventListener(type, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        element.classList.toggle("over", type === "dragover");
        act?.([...event.dataTransfer.items].filter((item) => item.kind === "file"));
      });
    on("dragover");
    on("dragleave");
    on("drop", (items) => add(items.map((item) => ({ file: item.getAsFile(), isFolder: item.webkitGetAsEntry()?.isDirectory }))));
  }

  return { element, refresh, listenOn, choose: () => input.click() };
}
