// One open chat: what it shows, and what its buttons do.

import { fill, h, icon } from "../../kit/dom.js";
import { markdown } from "../../kit/markdown.js";
import { failed, loading } from "../../kit/states.js";
import { iconButton } from "../../kit/widgets.js";
import { messageOf, translator } from "../../kit/words.js";
import { Composer } from "./composer.js";
import { askHowToRedo, deleteChat, renameChat } from "./dialogs.js";
import { LiveTurn } from "./live.js";
import { Thread } from "./thread.js";
import { turnView } from "./turn.js";
import { welcome } from "./welcome.js";

const t = translator("chat");

const TURNS_A_PAGE = 20;
// An approval can be settled elsewhere, or expire, and members get no event for that.
const WAITING_POLL_MS = 5000;

export class Chat {
  #app;
  #page;
  #closing = new AbortController();
  #about = null;
  #agentId;
  #live = null;
  #asking = null; // Settles when the live turn has ended and is shown as stored.
  #meanwhile = new Set(); // The running turns that were sent while it ran.
  #waiting = []; // The receipts that wait for an approval.
  #draft = null;
  #unheard = null; // The ids and draft of a turn whose end did not arrive.
  #pending = false; // An overwrite waits for an approval.
  #loads = 0;
  #poll;
  #why = null;
  #meter = null;
  #header = h("header");
  #spoken = h("div", { class: "unseen", role: "status" });
  #foot = h("footer");
  #thread;
  #composer;

  /** `id` is null for a chat that its first message is still to make. */
  constructor(app, id, page) {
    this.#app = app;
    this.#page = page;
    this.id = id;
    const { signal } = this.#closing;
    const actions = {
      redo: (turn, editing) => this.#redo(turn, editing),
      choose: (turn_id) => this.#choose(turn_id),
      undo: ({ request_id }) => this.#change(() => app.call("chats/undo", { chat_id: this.id, request_id })),
      settle: (receipt, approve) => this.#settle(receipt, approve),
      why: (turn) => this.#why.showWhy(app, this.id, turn),
    };
    this.#thread = new Thread({
      fetch: (cursor) => this.#fetch(cursor),
      draw: (turn) => turnView(app, turn, this.#about.own, actions),
      signal,
    });
    this.#composer = new Composer(app, id, {
      send: (draft) => (this.#live ? this.#askMeanwhile(draft) : this.#ask({ text: draft.text }, draft)),
      stop: () => (this.#live ?? [...this.#meanwhile][0])?.stop(),
    });
    const parts = [this.#header, this.#thread.element, this.#foot, this.#spoken];
    this.element = h("section", { class: "chat", "data-drop": t("drop") }, parts);
    this.#composer.takeDropsOn(this.element);
    this.#drawHeader();
    this.#thread.showInstead(loading());
    if (id === null) this.#welcome();
    else this.refresh();
  }

  get busy() {
    return this.#live !== null || this.#meanwhile.size > 0;
  }

  /** Not on a touch screen, where the keyboard would come up unasked. */
  focus() {
    if (matchMedia("(pointer: fine)").matches) this.#composer.focus();
  }

  /** This also cancels a running turn. */
  close() {
    this.#closing.abort();
    clearTimeout(this.#poll);
    if (this.#live && !this.#live.started) this.#composer.restore(this.#draft);
    this.#composer.keepDraft(this.id);
  }

  async refresh() {
    if (this.#live) return;
    try {
      await this.#catchUp();
    } catch (error) {
      if (!this.#about && this.id !== null) this.#thread.showInstead(failed(error, () => this.refresh()));
    }
  }

  /** A turn that was cut off goes back into the box only if the chat does not show what it did. */
  async #catchUp() {
    const unheard = this.#unheard;
    if (this.id === null && unheard?.conversation_id) {
      const { items } = await this.#app.call("chats/list");
      const made = items.find((chat) => chat.conversation_id === unheard.conversation_id);
      if (unheard !== this.#unheard || this.#closing.signal.aborted) return;
      if (made) this.#become(made.chat_id);
    }
    const turns = this.id === null ? [] : await this.#load();
    if (!unheard || unheard !== this.#unheard) return;
    this.#unheard = null;
    if (turns.some((turn) => turn.request_id === unheard.request_id)) this.#composer.showError(t("cut_off"));
    else this.#giveBack(unheard.draft, t("may_have_run"));
  }

  #become(id) {
    this.id = id;
    this.#app.go(["chat", id], { replace: true });
  }

  #giveBack(draft, why) {
    this.#thread.abandon();
    this.#composer.restore(draft);
    if (why) this.#composer.showError(why);
  }

  async #welcome() {
    try {
      const { agents } = await this.#app.call("agents");
      const choose = (agentId) => (this.#agentId = agentId);
      const say = (text) => this.#composer.suggest(text);
      this.#thread.showInstead(welcome(this.#app, agents, { choose, say }));
      fill(this.#foot, agents.length > 0 && this.#composer.element);
      if (!this.#app.root.activeElement) this.focus();
      this.#composer.attached();
    } catch (error) {
      this.#thread.showInstead(failed(error, () => this.#welcome()));
    }
  }

  /** An overwrite that waits for an approval is shown after the turns that it would replace. */
  async #fetch(cursor) {
    const page = await this.#app.call("chats/get", { chat_id: this.id, limit: TURNS_A_PAGE, cursor });
    if (page.pending) page.items.push({ ...page.pending, pending: true });
    return page;
  }

  /** Show the newest turns as they are stored, and return them. */
  async #load() {
    const run = ++this.#loads;
    clearTimeout(this.#poll);
    const [page, why] = await Promise.all([this.#fetch(), this.#app.isAdmin && import("../why/why.js")]);
    if (run !== this.#loads || this.#closing.signal.aborted) return page.items;
    const before = this.#about;
    this.#about = page.chat;
    this.#pending = Boolean(page.pending);
    this.#why = why;
    if (this.#meter) this.#meter.refresh();
    else if (why) this.#meter = why.contextMeter(this.#app, this.id);
    if (!before || before.title !== page.chat.title) this.#drawHeader();
    if (!before) this.#drawFoot();
    const focused = this.#app.root.activeElement;
    this.#thread.show(page);
    if (focused && !focused.isConnected && !this.#app.root.activeElement) this.focus();
    const receipts = page.items.flatMap((turn) => turn.receipts);
    this.#waiting = receipts.filter(({ status }) => status === "waiting");
    if (this.#waiting.length) this.#poll = setTimeout(() => this.refresh(), WAITING_POLL_MS);
    return page.items;
  }

  #drawHeader() {
    const [app, about, page] = [this.#app, this.#about, this.#page];
    const title = about ? about.title || t("untitled") : this.id === null ? t("new_chat") : "";
    const agent = about && app.hass.states[about.agent_id]?.attributes.friendly_name;
    const rename = async () => {
      if (!(await renameChat(app, about))) return;
      page.changed();
      await this.refresh();
      this.#header.querySelector(".rename")?.focus();
    };
    const remove = async () => {
      if (!(await deleteChat(app, about))) return;
      page.startNew();
      page.changed();
    };
    const focused = app.root.activeElement === page.toList;
    fill(
      this.#header,
      page.toList,
      h("div", { class: "grow" }, h("h2", { class: "cut" }, title), agent && h("div", { class: "muted cut" }, agent)),
      this.#meter?.element,
      about?.own && [
        iconButton("pencil-outline", t("rename_chat"), rename, { class: "rename" }),
        iconButton("delete-outline", t("delete_chat"), remove),
      ],
      this.id !== null && iconButton("plus", t("new_chat"), page.startNew, { class: "narrow-only" }),
    );
    if (focused) page.toList.focus();
  }

  #drawFoot() {
    const { own, owner_name } = this.#about;
    if (!own) {
      const text = t("read_only", { owner: owner_name || t("somebody") });
      fill(this.#foot, h("p", { class: "read-only muted" }, icon("eye-outline"), text));
    } else if (!this.#foot.firstChild) {
      fill(this.#foot, this.#composer.element);
      this.#composer.attached();
    }
  }

  async #redo(turn, editing) {
    const choice = await askHowToRedo(this.#app, this.id, turn, editing);
    if (!choice) return;
    const { keep, seen, text, files } = choice;
    const fields = { redo: turn.turn_id, keep, seen, text, attachments: [] };
    this.#leavingBranch(() => this.#ask(fields, { text: text ?? "", files }, turn));
  }

  #choose(turn_id) {
    return this.#leavingBranch(() => this.#change(() => this.#app.call("chats/choose", { chat_id: this.id, turn_id })));
  }

  /** An approval goes out of sight with its version, so say that it no longer waits. */
  async #leavingBranch(change) {
    const before = this.#waiting;
    await change();
    const stillWaits = ({ approval_id }) => this.#waiting.some((receipt) => receipt.approval_id === approval_id);
    if (!before.every(stillWaits)) this.#app.toast(t("approval_withdrawn"));
  }

  #settle({ level, approval_id }, approve) {
    if (level === "admin") return this.#change(() => this.#app.act(approve ? "approve" : "deny", { approval_id }));
    return this.#ask({ approval_id, approve }, { text: "", files: [] });
  }

  /** Do what changes the chat without streaming. */
  async #change(act) {
    try {
      this.#announce((await act())?.speech);
    } finally {
      await this.refresh();
    }
  }

  /** Send a message while a reply is being written. A command runs at once, and all else after it. */
  async #askMeanwhile(draft) {
    if (!this.#live.started) return this.#composer.restore(draft);
    const { signal } = this.#closing;
    const { conversation_id } = this.#live.ids;
    const where = this.id === null ? { agent_id: this.#agentId, conversation_id } : { chat_id: this.id };
    const live = new LiveTurn(this.#app, draft.text, draft.files.map((file) => file.name));
    const remove = this.#thread.append(live);
    this.#meanwhile.add(live);
    let done;
    try {
      done = await live.run({ ...where, text: draft.text }, draft.files, signal);
    } catch (error) {
      this.#composer.showError(messageOf(error));
    }
    this.#meanwhile.delete(live);
    this.#announce(done?.speech);
    while (this.#live && !signal.aborted) await this.#asking;
    if (signal.aborted) return;
    this.#setBusy(this.busy);
    const turns = this.id === null ? [] : await this.#load().catch(() => []);
    remove();
    const isStored = turns.some((turn) => turn.request_id === live.ids.request_id);
    if (!isStored && done?.status !== "done") this.#composer.restore(draft);
    this.#page.changed();
  }

  #ask(fields, draft, replaced = null) {
    if (!this.#live) this.#asking = this.#run(fields, draft, replaced);
    return this.#asking;
  }

  /** Run a turn. `draft` is what was typed for it, which goes back to the composer if it is lost. */
  async #run(fields, draft, replaced) {
    const { signal } = this.#closing;
    const where = this.id === null ? { agent_id: this.#agentId } : { chat_id: this.id };
    const names = draft.files.map((file) => file.name);
    const live = (this.#live = new LiveTurn(this.#app, draft.text || replaced?.text, names));
    live.onChat = (id) => this.id === null && this.#become(id); // So that a reload finds the chat.
    this.#draft = draft;
    this.#unheard = null;
    this.#loads++;
    this.#setBusy(true);
    this.#announce("");
    this.#thread.begin(live.element, fields.keep === false ? null : replaced);
    if (fields.approval_id || replaced) this.focus(); // The button that was pressed goes.
    let done;
    try {
      done = await live.run({ ...where, ...fields }, draft.files, signal);
    } catch (error) {
      this.#composer.showError(messageOf(error));
    }
    if (signal.aborted) return;
    if (this.id === null && done?.chat_id) this.#become(done.chat_id);
    this.#announce(done?.speech);
    if (!done && live.mayHaveRun) {
      this.#unheard = { ...live.ids, draft };
      await this.#catchUp().catch(() => {}); // It is tried again when the connection is back.
    } else await this.#conclude(done, draft);
    if (signal.aborted) return;
    this.#live = null;
    this.#setBusy(this.busy);
    this.#page.changed();
  }

  async #conclude(done, draft) {
    const overwriting = this.#pending;
    if (!done) this.#giveBack(draft);
    try {
      const turns = this.id === null ? [] : await this.#load();
      if (!done) return;
      const acted = done.receipts.length > 0;
      const shown = turns.some((turn) => turn.request_id === done.request_id);
      if (!shown && (overwriting || done.overwritten === false)) {
        this.#giveBack(acted ? { text: "", files: [] } : draft, `${done.speech} ${t("not_overwritten")}`);
      } else if (done.status === "done" && done.overwritten === false) this.#app.toast(t("unseen_kept"));
      else if (done.status !== "failed") return;
      else if (!shown) this.#giveBack(draft, acted ? t("may_have_run") : done.speech);
      else if (draft.files.length && !acted) this.#composer.restore(draft); // Files are not stored.
    } catch (error) {
      if (done) this.#composer.showError(messageOf(error)); // The streamed reply stays in sight.
    }
  }

  #setBusy(busy) {
    this.element.classList.toggle("busy", busy);
    this.#composer.setBusy(busy);
  }

  /** A screen reader hears a reply once, when it is whole, and without Markdown's marks. */
  #announce(speech) {
    const texts = document.createTreeWalker(markdown(speech ?? ""), NodeFilter.SHOW_TEXT);
    const parts = [];
    while (texts.nextNode()) parts.push(texts.currentNode.data);
    this.#spoken.textContent = parts.join(" ");
  }
}
