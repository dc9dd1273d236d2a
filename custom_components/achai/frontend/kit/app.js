// What a page is given: Home Assistant's connection, navigation and notices.

import { stylesheet } from "./dom.js";
import { common, messageOf } from "./words.js";

const RETRY_MS = 5000;

export class App {
  /** Home Assistant's own object. It is replaced on every change of state. */
  hass = null;

  constructor(root) {
    this.root = root;
  }

  get isAdmin() {
    return this.hass.user.is_admin;
  }

  get language() {
    return this.hass.locale?.language ?? this.hass.language;
  }

  /** Send the command `achai/<name>`, and return its result. */
  call(name, fields = {}) {
    return this.hass.connection.sendMessagePromise(this.#message(name, fields));
  }

  /** Call the action `achai.<name>`. With `responds`, return its response. */
  async act(name, data = {}, responds = false) {
    const result = await this.hass.connection.sendMessagePromise({
      type: "call_service",
      domain: "achai",
      service: name,
      service_data: data,
      return_response: responds,
    });
    return result.response;
  }

  /**
   * Pass a command's events to `listen` until `signal` aborts. A lost connection ends it with an
   * `error` event, and it is never sent again, as that could repeat what it does.
   */
  async stream(name, fields, listen, signal) {
    const { connection } = this.hass;
    const lost = () => listen({ type: "error", code: "offline", message: common("offline") });
    const message = this.#message(name, fields);
    const stop = await connection.subscribeMessage(listen, message, { resubscribe: false });
    connection.addEventListener("disconnected", lost);
    onAbort(signal, () => {
      connection.removeEventListener("disconnected", lost);
      stop().catch(() => {});
    });
  }

  /** Like `stream`, for a subscription that only reads. It is made again after any error. */
  watch(name, listen, signal) {
    const { connection } = this.hass;
    let attempt;
    let timer;
    const stop = () => {
      clearTimeout(timer);
      attempt?.abort();
    };
    const start = () => {
      stop();
      const { signal: ended } = (attempt = new AbortController());
      const hear = (event) => {
        if (ended.aborted) return;
        if (event.type === "error") {
          stop();
          timer = setTimeout(() => connection.connected && start(), RETRY_MS);
        }
        listen(event);
      };
      const fail = (error) => hear({ type: "error", code: error?.code, message: messageOf(error) });
      this.stream(name, {}, hear, ended).catch(fail);
    };
    start();
    connection.addEventListener("ready", start);
    onAbort(signal, () => {
      connection.removeEventListener("ready", start);
      stop();
    });
  }

  /** Pass an event of Home Assistant's bus to `listen` until `signal` aborts. For admins. */
  async onEvent(type, listen, signal) {
    const stop = await this.hass.connection.subscribeEvents(listen, type);
    onAbort(signal, () => stop().catch(() => {}));
  }

  /** Send a file to Home Assistant, and return the `file_id` that commands take. */
  async upload(file, onProgress = () => {}) {
    const { auth } = this.hass;
    if (auth.expired) await auth.refreshAccessToken();
    const request = new XMLHttpRequest(); // `fetch` tells nothing of an upload's progress.
    const form = new FormData();
    // Home Assistant refuses a name with any of these.
    form.append("file", file, file.name.replace(/[~\\/]/g, "_").replace(/\.{2,}/g, "."));
    request.open("POST", this.hass.hassUrl("/api/file_upload"));
    request.setRequestHeader("Authorization", `Bearer ${auth.accessToken}`);
    request.responseType = "json";
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    await new Promise((resolve) => {
      request.onloadend = resolve;
      request.send(form);
    });
    if (request.status === 200) return request.response.file_id;
    if (!request.status) throw new Error(common("offline"));
    throw new Error(common("upload_failed", { status: request.status }));
  }

  /** Return the address of a page. A link to it needs no listener. */
  address(...path) {
    return `/achai/${path.map(encodeURIComponent).join("/")}`;
  }

  go(path, { replace = false } = {}) {
    this.leave(this.address(...path), replace);
  }

  /** Go to any address of Home Assistant. */
  leave(address, replace = false) {
    history[replace ? "replaceState" : "pushState"](null, "", address);
    this.fire("location-changed", { replace });
  }

  /** Show a line, or an error's words, in Home Assistant's toast. */
  toast(what) {
    this.fire("hass-notification", { message: typeof what === "string" ? what : messageOf(what) });
  }

  fire(type, detail = {}) {
    this.root.host.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));
  }

  /** Load a stylesheet once. It stays, so its rules must start with a class of their own. */
  async addStyles(path, base) {
    const link = stylesheet(path, base);
    if ([...this.root.querySelectorAll("link")].some((old) => old.href === link.href)) return;
    await new Promise((resolve) => {
      link.onload = link.onerror = resolve;
      this.root.append(link);
    });
  }

  #message(name, fields) {
    return { ...fields, type: `achai/${name}`, language: this.language };
  }
}

function onAbort(signal, stop) {
  if (signal.aborted) stop();
  else signal.addEventListener("abort", stop, { once: true });
}
