// Markdown as DOM nodes. Raw HTML stays text, and the time taken is linear in the text's length.

import { h } from "./dom.js";
import { appended, inline } from "./markdown-inline.js";

const MOST_DEPTH = 8; // Deeper quotes and lists are left as text.
const MOST_COLUMNS = 50;
const FENCE = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^ {0,3}(#{1,6})[ \t]/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( {0,3})(?:[-*+]|(\d{1,9})[.)]) /;

/** Return an element that shows `text`. Its styles are in markdown.css. */
export function markdown(text) {
  const growing = growingMarkdown();
  growing.add(text);
  return growing.element;
}

/** Return `{element, add(text)}`. Blocks that more text cannot change are not drawn again. */
export function growingMarkdown() {
  const element = h("div", { class: "markdown" });
  let tail = "";
  let unsettled = [];
  function add(text) {
    const lines = (tail + text.replaceAll("\r", "")).split("\n");
    const found = blocks(lines, 0);
    for (const block of unsettled) block.node.remove();
    for (const block of found) element.append(block.node);
    // Two, as a half-written line may yet turn out to belong to the block before it.
    unsettled = found.slice(-2);
    tail = lines.slice(unsettled[0]?.start ?? 0).join("\n");
  }
  return { element, add };
}

function blocks(lines, depth) {
  const found = [];
  for (let start = 0; start < lines.length; ) {
    if (isBlank(lines[start])) start++;
    else {
      const [node, end] = (readerAt(lines, start, depth) ?? paragraph)(lines, start, depth);
      found.push({ node, start });
      start = end;
    }
  }
  return found;
}

/** Return the function that reads the block starting here, which returns its node and its end. */
function readerAt(lines, at, depth) {
  const line = lines[at];
  if (FENCE.test(line)) return fence;
  if (HEADING.test(line)) return heading;
  if (isRule(line)) return () => [h("hr"), at + 1];
  if (depth < MOST_DEPTH && QUOTE.test(line)) return quote;
  if (depth < MOST_DEPTH && ITEM.test(line)) return list;
  if (line.includes("|") && isTableRule(lines[at + 1] ?? "")) return table;
  return null;
}

function paragraph(lines, start, depth) {
  const end = until(lines, start + 1, (line, at) => isBlank(line) || readerAt(lines, at, depth));
  const text = lines.slice(start, end).map((line) => line.trim());
  return [appended(h("p"), inline(text.join("\n"))), end];
}

function heading(lines, start) {
  const [mark, hashes] = HEADING.exec(lines[start]);
  const level = Math.min(6, hashes.length + 2); // The page has the first two levels.
  return [appended(h(`h${level}`), inline(lines[start].slice(mark.length).trim())), start + 1];
}

function fence(lines, start) {
  const [, indent, mark] = FENCE.exec(lines[start]);
  const closes = (line) => line.trim().startsWith(mark) && !line.replaceAll(mark[0], "").trim();
  const end = until(lines, start + 1, closes);
  const code = lines.slice(start + 1, end).map((line) => outdented(line, indent.length));
  return [h("pre", { tabindex: 0 }, h("code", {}, code.join("\n"))), end + 1];
}

function quote(lines, start, depth) {
  const end = until(lines, start, (line) => !QUOTE.test(line));
  const inner = lines.slice(start, end).map((line) => line.replace(QUOTE, ""));
  return [nested("blockquote", inner, depth), end];
}

function list(lines, start, depth) {
  const first = ITEM.exec(lines[start])[2];
  const element = first ? h("ol", { start: Number(first) }) : h("ul");
  let at = start;
  for (let item; at < lines.length && (item = ITEM.exec(lines[at])); ) {
    if (!item[2] !== !first || isRule(lines[at])) break;
    const [mark, indent] = item;
    // Models indent by two spaces under any marker.
    const outside = (line) => !isBlank(line) && indentOf(line) < indent.length + 2;
    const end = until(lines, at + 1, outside);
    const rest = lines.slice(at + 1, end).map((line) => outdented(line, mark.length));
    element.append(nested("li", [lines[at].slice(mark.length), ...rest], depth));
    at = end;
  }
  return [element, at];
}

function table(lines, start) {
  const sides = cells(lines[start + 1]).map(
    (rule) => rule.endsWith(":") && (rule.startsWith(":") ? "center" : "right"),
  );
  const row = (tag, line) =>
    h("tr", {}, cells(line).map((text, at) => appended(h(tag, { class: sides[at] }), inline(text))));
  const end = until(lines, start + 2, (line) => !line.includes("|"));
  const body = appended(h("tbody"), lines.slice(start + 2, end).map((line) => row("td", line)));
  const element = h("table", {}, h("thead", {}, row("th", lines[start])), body);
  return [h("div", { class: "table", tabindex: 0 }, element), end];
}

function cells(line) {
  const parts = line.trim().split(/(?<!\\)\|/);
  if (!parts[0]) parts.shift();
  if (!parts.at(-1)) parts.pop();
  if (parts.length > MOST_COLUMNS) parts.push(parts.splice(MOST_COLUMNS - 1).join("|"));
  return parts.map((part) => part.trim().replaceAll("\\|", "|"));
}

function nested(tag, lines, depth) {
  return appended(h(tag), blocks(lines, depth + 1).map((block) => block.node));
}

function until(lines, at, stops) {
  while (at < lines.length && !stops(lines[at], at)) at++;
  return at;
}

function isTableRule(line) {
  return line.includes("|") && line.includes("-") && !/[^-|:\s]/.test(line) && !ITEM.test(line);
}

function isRule(line) {
  return /^(?:-{3,}|\*{3,}|_{3,})$/.test(line.replaceAll(" ", ""));
}

function isBlank(line) {
  return !line.trim();
}

function indentOf(line) {
  return line.startsWith("\t") ? Infinity : line.search(/[^ ]|$/);
}

function outdented(line, width) {
  return line.slice(width && line.startsWith("\t") ? 1 : Math.min(width, line.search(/[^ ]|$/)));
}
