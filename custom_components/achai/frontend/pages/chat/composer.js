// Where a message is written.

import { fill, h, icon } from "../../kit/dom.js";
import { iconButton } from "../../kit/widgets.js";
import { translator } from "../../kit/words.js";

const t = translator("chat");

export const MOST_CHARACTERS = 32000;
const MOST_FILES = 10;
const MOST_MEGABYTES = 25;

/** What was typed and not sent, by chat, so that a look at another chat or page loses nothing. */
const drafts = new Map();

export function sendsOnEnter(input, send) {
  input.addEventListener("keydown", (event) => {
    // Safari ends a composition before the Enter that ends it, which then has this code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    send();
  });
}

export class Composer {
  #app;
  #send;
  #busy = false;
  #files = [];
  #input;
  #button;
  #wantsFocus = false;
  #chips = h("ul", { class: "files" });
  #error = h("p", { class: "error", role: "alert", hidden: true });

  constructor(app, chatId, { send, stop }) {
    this.#app = app;
    this.#send = send;
    this.#input = h("textarea", {
      rows: 1,
      maxlength: MOST_CHARACTERS,
      enterkeyhint: "send",
      placeholder: t("placeholder"),
      "aria-label": t("message"),
      oninput: () => this.#update(),
      onpaste: (event) => this.#paste(event),
    });
    sendsOnEnter(this.#input, () => this.#submit());
    const onchange = () => {
      this.#attach(picker.files);
      picker.value = "";
    };
    const picker = h("input", { type: "file", multiple: true, hidden: true, onchange });
    // One button for both keeps the focus. A double click on Send must not stop the turn.
    const onclick = (event) => (this.#busy ? event.detail < 2 && stop() : this.#submit());
    this.#button = h("button", { type: "button", class: "icon-button send", onclick });
    const attach = iconButton("paperclip", t("attach"), () => picker.click());
    const box = h("div", { class: "box" }, this.#chips, attach, this.#input, this.#button, picker);
    this.element = h("div", { class: "composer" }, this.#error, box);
    this.setBusy(false);
    this.restore(drafts.get(chatId) ?? { text: "", files: [] });
    drafts.delete(chatId);
  }

  /** Before the composer is on the page, this takes effect in `attached`. */
  focus() {
    this.#wantsFocus = !this.#input.isConnected;
    this.#input.focus();
    this.#update();
  }

  attached() {
    if (this.#wantsFocus) this.focus();
    else this.#update();
  }

  keepDraft(chatId) {
    if (this.#input.value || this.#files.length) drafts.set(chatId, { text: this.#input.value, files: this.#files });
  }

  /** Put a message back, before whatever has been typed since. */
  restore({ text, files }) {
    this.#input.value = [text, this.#input.value].filter(Boolean).join("\n");
    this.#setFiles([...files, ...this.#files]);
  }

  suggest(text) {
    this.restore({ text, files: [] });
    this.focus();
  }

  showError(text) {
    Object.assign(this.#error, { hidden: !text, textContent: text });
  }

  setBusy(busy) {
    this.#busy = busy;
    if (busy) this.showError("");
    this.#button.title = this.#button.ariaLabel = t(busy ? "stop" : "send");
    fill(this.#button, icon(busy ? "stop" : "arrow-up"));
    this.#update();
  }

  takeDropsOn(area) {
    const hover = (over) => (event) => {
      if (!event.dataTransfer.types.includes("Files") || !this.element.isConnected) return;
      event.preventDefault();
      area.classList.toggle("dropping", over);
      if (event.type === "drop") this.#attach(event.dataTransfer.files);
    };
    area.addEventListener("dragover", hover(true));
    area.addEventListener("dragleave", hover(false));
    area.addEventListener("drop", hover(false));
  }

  get #isEmpty() {
    return !this.#input.value.trim() && !this.#files.length;
  }

  #submit() {
    if (this.#isEmpty) return;
    const draft = { text: this.#input.value.trim() || t("look"), files: this.#files };
    this.#input.value = "";
    this.#setFiles([]);
    this.#send(draft);
  }

  #paste(event) {
    const { files, types } = event.clipboardData;
    // Office programs put a picture of the copied text beside it.
    if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    this.#attach(files);
  }

  #attach(added) {
    const files = [...this.#files];
    for (const file of added) {
      if (file.size > MOST_MEGABYTES * 1e6) this.#app.toast(t("too_large", { name: file.name, limit: MOST_MEGABYTES }));
      else if (files.length >= MOST_FILES) this.#app.toast(t("too_many", { limit: MOST_FILES }));
      else files.push(file);
    }
    this.#setFiles(files);
    this.focus();
  }

  #setFiles(files) {
    this.#files = files;
    const chip = (file) => {
      const remove = () => {
        this.#setFiles(files.filter((other) => other !== file));
        this.focus();
      };
      return h(
        "li",
        {},
        icon(file.type.startsWith("image/") ? "image-outline" : "file-document-outline"),
        h("span", { class: "cut" }, file.name),
        iconButton("close", t("remove", { name: file.name }), remove),
      );
    };
    fill(this.#chips, files.map(chip)).hidden = !files.length;
    this.#update();
  }

  #update() {
    this.#button.ariaDisabled = !this.#busy && this.#isEmpty ? "true" : null;
    const { style } = this.#input;
    style.height = "";
    if (this.#input.value && this.#input.scrollHeight) style.height = `${this.#input.scrollHeight}px`;
  }
}
