// Modal dialogs. The browser keeps the focus in them, and gives it back.

import { h } from "./dom.js";
import { button } from "./widgets.js";
import { common, messageOf } from "./words.js";

/**
 * Show `body`, and resolve with whether it was submitted. With `submit`, there is a main button,
 * and the dialog stays open with the error's words, and what was typed, if `submit` throws.
 */
export function dialog(app, { title, body, submit, label, danger = false, wide = false }) {
  const error = h("p", { class: "error", role: "alert", hidden: true });
  const kind = danger ? "danger" : "primary";
  const main = submit && h("button", { class: `button ${kind}` }, label ?? common("save"));
  const onsubmit = async (event) => {
    event.preventDefault();
    if (!submit || main.ariaBusy === "true") return;
    main.ariaBusy = "true";
    try {
      await submit();
      element.close("done");
    } catch (thrown) {
      Object.assign(error, { hidden: false, textContent: messageOf(thrown) });
    }
    main.ariaBusy = null;
  };
  const leave = button(common(submit ? "cancel" : "close"), () => element.close(), { kind: "plain" });
  const element = h(
    "dialog",
    { class: wide && "wide", "aria-label": title },
    h(
      "form",
      { onsubmit },
      h("h2", {}, title),
      h("div", { class: "stack" }, body),
      error,
      h("footer", {}, leave, main),
    ),
  );
  app.root.querySelector("main").append(element); // So that it goes when its page does.
  element.showModal();
  return new Promise((resolve) => {
    element.addEventListener("close", () => {
      element.remove();
      resolve(element.returnValue === "done");
    });
  });
}

/** Ask before something that cannot be undone. */
export function confirm(app, { title, text, label, act }) {
  return dialog(app, { title, body: h("p", {}, text), submit: act, label, danger: true });
}
