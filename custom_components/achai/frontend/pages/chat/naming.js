// Calls and effects in people's words.

import { deed } from "./words.js";

const SUBJECTS = ["name", "entity_id", "area", "floor", "query", "label", "item", "path", "command", "text"];

// Assist's tools "turn off" a lock to unlock it.
const VERBS = new Map([
  ["intent__HassTurnOn", { lock: "lock", cover: "open", valve: "open" }],
  ["intent__HassTurnOff", { lock: "unlock", cover: "close_cover", valve: "close_valve" }],
]);

export function callTitle(app, { tool, arguments: values }) {
  if (!VERBS.has(tool)) return toolTitle(tool);
  const named = (state) => [state.entity_id, state.attributes.friendly_name ?? null].includes(values?.name);
  const domain = [values?.domain].flat()[0] ?? Object.values(app.hass.states).find(named)?.entity_id.split(".")[0];
  const verbs = VERBS.get(tool);
  return typeof domain === "string" && Object.hasOwn(verbs, domain) ? deed(verbs[domain]) : toolTitle(tool);
}

function toolTitle(tool) {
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
  // Dimming is the action `turn_on` too, so there the tool says more.
  const verb = (action) => (!tool.startsWith("light__") && known(action.split(".").at(-1))) || toolTitle(tool);
  const line = ({ target, action }) => (target === tool ? toolTitle(tool) : `${verb(action)} ${nameOf(app, target)}`);
  return effects.length ? [...new Set(effects.map(line))] : [toolTitle(tool)];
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
