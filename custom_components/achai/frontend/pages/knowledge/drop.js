// Take files that are dropped anywhere on the page, or chosen with a button.

import { h, icon } from "../../kit/dom.js";
import { DEFAULT_PLACE, nameOf } from "./places.js";
import { t } from "./words.js";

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
