// Try a tool, with a field for each argument of its schema.

import { dialog } from "../../kit/dialogs.js";
import { fill, h } from "../../kit/dom.js";
import { button, field, select } from "../../kit/widgets.js";
import { messageOf } from "../../kit/words.js";
import { outcome } from "./outcome.js";
import { t } from "./words.js";

export function tryTool(app, tool) {
  const { properties, required } = tool.schema;
  const isRequired = (name) => Array.isArray(required) && required.includes(name);
  const fields = Object.entries(properties).map(([name, schema]) => argumentField(name, schema, isRequired(name)));
  const result = h("div", { role: "status" });
  const run = button(t("run"), call, { kind: "primary", icon: "play" });
  async function call() {
    if (!run.form.reportValidity()) return;
    try {
      const values = Object.fromEntries(fields.flatMap((each) => each.entries()));
      fill(result, outcome(app, await app.act("call_tool", { tool: tool.tool, arguments: values }, true)));
    } catch (error) {
      fill(result, h("p", { class: "error" }, messageOf(error)));
    }
    result.scrollIntoView({ block: "nearest" });
  }
  const footer = h("div", { class: "row" }, run, h("span", { class: "muted" }, t("for_real")));
  const body = [h("p", {}, tool.description), fields.map((each) => each.element), footer, result];
  return dialog(app, { title: t("try_it", tool), body });
}

/** A field that is left empty is not sent. */
function argumentField(name, schema, required) {
  const kinds = [schema.type ?? schema.anyOf?.map((each) => each.type)].flat().filter((kind) => kind !== "null");
  const kind = kinds.length === 1 ? kinds[0] : null;
  const choices = schema.enum ?? (kind === "boolean" && [true, false]);
  let [control, read] = [h("textarea", { rows: 2, placeholder: t("as_json") }), JSON.parse];
  if (choices) {
    const options = choices.map((choice) => [JSON.stringify(choice), typeof choice === "string" ? choice : JSON.stringify(choice)]);
    control = select(name, [["", ""], ...options], "");
  } else if (kind === "string") [control, read] = [h("input"), String];
  else if (kind === "integer" || kind === "number") {
    [control, read] = [h("input", { type: "number", step: kind === "integer" ? 1 : "any" }), Number];
  }
  control.required = required;
  const element = field(required ? t("required", { name }) : name, control);
  if (schema.description) element.append(h("small", { class: "muted" }, String(schema.description)));
  function entries() {
    try {
      return control.value === "" ? [] : [[name, read(control.value)]];
    } catch {
      throw new Error(t("not_json", { name }));
    }
  }
  return { element, entries };
}
