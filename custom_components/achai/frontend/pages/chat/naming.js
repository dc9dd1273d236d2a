// Calls and effects in people's words.

import { deed } from "./words.js";

const SUBJECTS = ["name", "entity_id", "area", "floor", "query", "label", "item", "path", "command", "text"];

export function callTitle(tool) {
  const parts = tool.split("__");
  return known(tool) ?? known(`${parts[0]}__`) ?? spaced(parts.slice(parts.length > 1 ? 1 : 0).join(" "));
}

/** Return what a call is about, as far as its arguments say. */
export function subjectOf(app, values) {
  const found = SUBJECTS.flatMap((key) => values?.[key] ?? []).filter((value) => value && typeof value === "string");
  return found.map((value) => nameOf(app, value)).join(", ");
}

/** Return a line for each thing that a receipt does. */
export function effectLines(app, { tool, effects }) {
  const line = ({ target, action }) =>
    target === tool ? callTitle(tool) : `${known(action.split(".").at(-1)) ?? callTitle(tool)} ${nameOf(app, target)}`;
  return effects.length ? [...new Set(effects.map(line))] : [callTitle(tool)];
}

function nameOf(app, id) {
  return app.hass.states[id]?.attributes?.friendly_name ?? id;
}

function known(key) {
  return deed(key) === key ? null : deed(key);
}

function spaced(name) {
  const words = name.replace(/^Hass/, "").replace(/([a-z])([A-Z])/g, "$1 $2").replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1).toLowerCase();
}
