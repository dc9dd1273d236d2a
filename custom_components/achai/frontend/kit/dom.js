// Build elements. Strings only ever become text nodes, so nothing that is shown can be markup.

/** `onclick` and the like are listeners, `value` and `checked` properties, the rest attributes. */
export function h(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace an element's children. Lists are flattened, and null and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** One of the Material Design icons that Home Assistant serves. */
export function icon(name) {
  return h("ha-icon", { icon: `mdi:${name}`, "aria-hidden": "true" });
}

export function stylesheet(path, base) {
  return h("link", { rel: "stylesheet", href: new URL(path, base) });
}

function filled(element, attributes, children) {
  fill(element, children); // First, as a select takes its value from its options.
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "value" || name === "checked") element[name] = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}
