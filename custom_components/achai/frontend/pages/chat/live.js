// A turn while it runs: its request, and its events as they come.

import { h } from "../../kit/dom.js";
import { growingMarkdown, markdown } from "../../kit/markdown.js";
import { translator } from "../../kit/words.js";
import { callStep, thinkingStep } from "./steps.js";
import { messageView } from "./turn.js";

const t = translator("chat");

const DRAW_EVERY_MS = 50;

export class LiveTurn {
  #app;
  #ending = new AbortController();
  #start = null;
  #sent = false;
  #calls = new Map();
  #current = null; // The thinking or text that is being written.
  #pending = "";
  #timer = null;
  #steps = h("div", { class: "reply" });
  #status = h("span", {}, t("working"));
  #working = h("div", { class: "working muted" }, h("span", { class: "spinner" }), this.#status);

  /** Called with the chat's id, if the server gives it before the reply. */
  onChat = () => {};

  constructor(app, text, names) {
    this.#app = app;
    const parts = [messageView(text, names), this.#steps, this.#working];
    this.element = h("article", { class: "turn", "aria-busy": "true" }, parts);
  }

  get started() {
    return this.#start !== null;
  }

  /** Unless it was refused, a turn that was sent may have acted, even if nothing was heard of it. */
  get mayHaveRun() {
    return this.started || this.#sent;
  }

  /** Its `conversation_id` and `request_id`, once it has started. */
  get ids() {
    return this.#start ?? {};
  }

  /** Return the `done` event, or nothing if it was stopped before it began. A failure is thrown. */
  async run(fields, files, signal) {
    const abort = () => this.#ending.abort();
    const ended = new Promise((resolve) => (this.#ending.signal.onabort = () => resolve()));
    signal.addEventListener("abort", abort);
    try {
      return await Promise.race([this.#request(fields, files), ended]);
    } finally {
      signal.removeEventListener("abort", abort);
      abort();
      this.#endStep();
      this.#working.remove();
      this.element.ariaBusy = null;
    }
  }

  /** The action, unlike unsubscribing, lets us hear what had been done by then. */
  stop() {
    const abort = () => this.#ending.abort();
    if (!this.started) abort();
    else this.#app.act("cancel", { conversation_id: this.#start.conversation_id }).catch(abort);
  }

  async #request(fields, files) {
    const { signal } = this.#ending;
    const ids = [];
    for (const file of files) {
      const show = (part) => (this.#status.textContent = t("uploading", { name: file.name, percent: Math.round(part * 100) }));
      ids.push(await this.#app.upload(file, show));
      if (signal.aborted) return undefined;
    }
    this.#status.textContent = t("working");
    return new Promise((resolve, reject) => {
      const fail = (error) => {
        if (typeof error?.code === "string" && error.code !== "offline") this.#sent = false;
        reject(error);
      };
      const listen = (event) => {
        if (signal.aborted) return;
        if (event.type === "error") return fail(event);
        this.#take(event);
        if (event.type === "done") resolve(event);
      };
      this.#sent = this.#app.hass.connection.connected;
      this.#app.stream("ask", ids.length ? { ...fields, attachments: ids } : fields, listen, signal).catch(fail);
    });
  }

  #take(event) {
    if (event.type === "thinking" || event.type === "text") return this.#write(event);
    const wasText = this.#current?.type === "text";
    this.#endStep();
    if (event.type === "start" && event.chat_id) this.onChat(event.chat_id);
    if (event.type === "start") this.#start = event;
    else if (event.type === "result") this.#calls.get(event.call_id)?.finish(event);
    else if (event.type === "done" && !wasText) this.#steps.append(markdown(event.speech));
    else if (event.type === "call") {
      const step = callStep(this.#app, event);
      this.#calls.set(event.call_id, step);
      this.#steps.append(step.element);
    }
  }

  #write({ type, text }) {
    if (this.#current?.type !== type) {
      this.#endStep();
      this.#current = { type, ...(type === "text" ? growingMarkdown() : thinkingStep()) };
      this.#steps.append(this.#current.element);
      this.#working.hidden = type === "thinking";
    }
    this.#pending += text;
    this.#timer ??= setTimeout(() => this.#flush(), DRAW_EVERY_MS);
  }

  #flush() {
    clearTimeout(this.#timer);
    if (this.#pending) this.#current.add(this.#pending);
    [this.#pending, this.#timer] = ["", null];
  }

  #endStep() {
    this.#flush();
    this.#current?.finish?.();
    this.#current = null;
    this.#working.hidden = false;
  }
}
