// Buttons, fields and cards.

import { h, icon } from "./dom.js";
import { common, messageOf } from "./words.js";

/** `kind` is "primary", "plain" or "danger". While `act` runs it is busy; a failure is a toast. */
export function button(label, act, { kind = "", icon: name, ...attributes } = {}) {
  const fixed = { type: "button", class: `button ${kind}`, onclick: guarded(act) };
  return h("button", { ...fixed, ...attributes }, name && icon(name), label);
}

export function iconButton(name, label, act, { class: extra = "", ...attributes } = {}) {
  const fixed = { type: "button", "aria-label": label, title: label, onclick: guarded(act) };
  return h("button", { ...fixed, class: `icon-button ${extra}`, ...attributes }, icon(name));
}

/** A switch, which goes back if `change(on)` fails. */
export function toggle(label, on, change) {
  const input = h("input", { type: "checkbox", role: "switch", class: "switch", checked: on });
  input.ariaLabel = label;
  input.addEventListener("change", async () => {
    try {
      await change(input.checked);
    } catch (error) {
      input.checked = !input.checked;
      report(input, error);
    }
  });
  return input;
}

/** `tone` is "good", "warn", "bad" or "accent". */
export function chip(text, tone = "", name = null) {
  return h("span", { class: `chip ${tone}` }, name && icon(name), text);
}

export function field(label, control) {
  return h("label", { class: "field" }, h("span", {}, label), control);
}

/** `options` is a list of `[value, text]`. */
export function select(label, options, value, change = () => {}) {
  const items = options.map(([key, text]) => h("option", { value: key }, text));
  return h("select", { "aria-label": label, value, onchange: (e) => change(e.target.value) }, items);
}

/** Calls `search(text)` when typing pauses. */
export function searchBox(label, search) {
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => search(input.value.trim()), 250);
  };
  const texts = { placeholder: label, "aria-label": label };
  const input = h("input", { type: "search", maxlength: 500, oninput, ...texts });
  return h("div", { class: "search" }, icon("magnify"), input);
}

/** `tools` stand beside the title. Give a body the class `padded`, unless it is a list. */
export function card(title, tools, ...body) {
  const header = h("header", {}, h("h2", {}, title), tools);
  return h("section", { class: "card", "aria-label": title }, header, body);
}

export function json(value) {
  return h("pre", { tabindex: 0 }, JSON.stringify(value, null, 2));
}

function guarded(act) {
  // Not `disabled`, which would drop the keyboard's focus.
  return async (event) => {
    const element = event.currentTarget;
    const host = element.getRootNode().host;
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    try {
      await act(event);
    } catch (error) {
      report(host ?? element, error);
    } finally {
      element.ariaBusy = null;
    }
  };
}

function report(element, error) {
  const detail = { message: messageOf(error), duration: 8000 };
  element.dispatchEvent(new CustomEvent("hass-notification", { detail, bubbles: true, composed: true }));
}

/** A receipt's tool and arguments, folded. */
export function exactCall({ tool, arguments: given }) {
  const call = h("pre", { tabindex: 0 }, `${tool} ${JSON.stringify(given, null, 1).replace(/\n */g, " ")}`);
  return h("details", { class: "exact-call" }, h("summary", { class: "muted" }, common("exact_call")), call);
}
