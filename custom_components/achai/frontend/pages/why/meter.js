// How full a chat's context is, and its compressions.

import { confirm, dialog } from "../../kit/dialogs.js";
import { fill, h } from "../../kit/dom.js";
import { empty, loaded } from "../../kit/states.js";
import { button, chip } from "../../kit/widgets.js";
import { number, translator, when } from "../../kit/words.js";

const t = translator("why");

export function meter(app, chatId) {
  const element = button("", open, { kind: "plain why-meter", hidden: true });
  let latest = 0;

  async function read() {
    const run = ++latest;
    const context = await app.call("why/context", { chat_id: chatId });
    if (run === latest) show(element, context);
    return context;
  }

  function open() {
    const draw = async () => {
      const context = await read();
      return [fullness(context), compressions(app, context, reverted)];
    };
    const view = loaded(draw, { class: "why", tabindex: -1 });
    const reverted = () => view.refresh().then(() => view.element.focus());
    dialog(app, { title: t("context_title"), body: view.element });
  }

  // A meter that cannot be read keeps its last figure. Its dialog tells of the failure.
  const refresh = async () => chatId && read().catch(() => {});
  refresh();
  return { element, refresh };
}

function percentOf({ tokens, window }) {
  return window ? Math.min(100, Math.max(1, Math.round((tokens / window) * 100))) : 0;
}

function show(element, context) {
  const percent = percentOf(context);
  const ring = h("span", { class: "ring" });
  ring.style.setProperty("--full", `${percent}%`);
  element.hidden = !context.window && !context.checkpoints.length;
  element.title = element.ariaLabel = t("full", { percent });
  fill(element, ring, `${percent}%`);
}

function fullness(context) {
  if (!context.window) return null;
  const label = t("full", { percent: percentOf(context) });
  const values = { tokens: number(context.tokens), window: number(context.window) };
  const used = h("span");
  used.style.width = `${percentOf(context)}%`;
  return h(
    "section",
    {},
    h("h3", {}, label),
    h("div", { class: "gauge", "aria-hidden": "true" }, used),
    h("p", { class: "muted" }, t("tokens_of", { ...values, fixed: number(context.fixed_tokens) })),
  );
}

function compressions(app, { checkpoints, conversation_id }, reverted) {
  const revert = async ({ id }) => {
    const act = () => app.act("revert_checkpoint", { conversation_id, checkpoint_id: id });
    const texts = { title: t("revert_title"), text: t("revert_text"), label: t("revert") };
    if (await confirm(app, { ...texts, act })) await reverted();
  };
  const row = (checkpoint, index) => {
    const [before, after] = [checkpoint.tokens_before, checkpoint.tokens_after].map(number);
    const facts = [when(checkpoint.time), t("saved", { before, after }), t("turns", checkpoint)];
    return h(
      "li",
      {},
      h(
        "div",
        { class: "row" },
        h("span", { class: "grow" }, t(`method_${checkpoint.method}`), " ", !index && chip(t("in_force"), "accent")),
        button(t("revert"), () => revert(checkpoint), { kind: "plain", icon: "undo" }),
      ),
      h("p", { class: "muted" }, facts.join(" · ")),
      checkpoint.summary &&
        h("details", { open: !index }, h("summary", {}, t("summary")), h("blockquote", {}, checkpoint.summary)),
    );
  };
  return h(
    "section",
    { "aria-label": t("compressions") },
    h("h3", {}, t("compressions")),
    checkpoints.length
      ? h("ul", { class: "list compressions" }, checkpoints.map(row))
      : empty("arrow-collapse-vertical", t("no_compressions")),
  );
}
