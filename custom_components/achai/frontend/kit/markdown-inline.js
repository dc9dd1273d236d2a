// What Markdown has within a line: emphasis, code and links. One pass, with no recursion.

import { h } from "./dom.js";

const MOST_OPEN = 12; // It bounds both the search for an opening mark and the depth of the result.
const TOKEN = new RegExp(
  [
    /\\[!-/:-@[-`{-~]|`+|\*+|_+|~+|!?\[|\n/,
    // An address stops at a bracket, so that no character is tried as part of two of them.
    /\](?:\((?<target>(?:[^\s()[\]]|\([^\s()[\]]*\)){1,2000})(?: "[^"\n\]]*")?\))?/,
    /(?<bare>https?:\/\/[\w#$%&+,./:;=?@~!-]{0,2000}[\w/#=])/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

/** Return a list of nodes and strings. */
export function inline(text) {
  const out = [];
  const open = []; // Marks that may yet be closed. Until then, each is the text at `out[at]`.
  const closingTicks = tickPairs(text);
  const begin = (mark) => {
    if (open.push({ mark, at: out.push(mark) - 1 }) > MOST_OPEN) open.shift();
  };
  let done = 0;
  TOKEN.lastIndex = 0;
  for (let match; (match = TOKEN.exec(text)); done = TOKEN.lastIndex) {
    const { 0: token, index, groups } = match;
    const end = TOKEN.lastIndex;
    out.push(text.slice(done, index));
    if (token === "\n") out.push(h("br"));
    else if (token[0] === "\\") out.push(token[1]);
    else if (closingTicks.has(index)) {
      out.push(h("code", {}, text.slice(end, closingTicks.get(index))));
      TOKEN.lastIndex = closingTicks.get(index) + token.length;
    } else if (groups.bare) out.push((!open.some(isBracket) && link(token, [token])) || token);
    else if (token.endsWith("[")) begin(token);
    else if (token[0] === "]") closeLink(out, open, token, groups.target);
    else if (/^(?:\*{1,3}|_{1,3}|~~)$/.test(token)) {
      const { opens, closes } = sides(token, text[index - 1] ?? " ", text[end] ?? " ");
      const left = closes ? closeEmphasis(out, open, token) : token;
      if (left && opens) begin(left);
      else out.push(left);
    } else out.push(token);
  }
  out.push(text.slice(done));
  return out;
}

/** Append one by one, as a call takes only so many arguments. */
export function appended(element, children) {
  let text = "";
  for (const child of children) {
    if (typeof child === "string") text += child;
    else {
      element.append(...(text ? [text, child] : [child]));
      text = "";
    }
  }
  if (text) element.append(text);
  return element;
}

/** Map where each run of backticks starts to where the next one of its length does. */
function tickPairs(text) {
  const pairs = new Map();
  const last = new Map();
  for (const { 0: run, index } of text.matchAll(/`+/g)) {
    if (last.has(run)) pairs.set(last.get(run), index);
    last.set(run, index);
  }
  return pairs;
}

function sides(mark, before, after) {
  // Neither light.floor_lamp_2 nor 2*3*4 has emphasis.
  const word = mark[0] === "_" ? /[\p{L}\p{N}]/u : /\d/;
  if (word.test(before) && word.test(after)) return {};
  return { opens: /\S/.test(after), closes: /[^\s([“（]/.test(before) };
}

/** Return what is left of `mark`. */
function closeEmphasis(out, open, mark) {
  while (mark) {
    const found = open.findLastIndex((opener) => opener.mark[0] === mark[0]);
    if (found < 0) break;
    const opener = open[found];
    const used = Math.min(2, opener.mark.length, mark.length);
    const tag = mark[0] === "~" ? "del" : used === 2 ? "strong" : "em";
    out.push(appended(h(tag), out.splice(opener.at + 1)));
    out[opener.at] = opener.mark = opener.mark.slice(used);
    open.length = opener.mark ? found + 1 : found;
    mark = mark.slice(used);
  }
  return mark;
}

/** A picture becomes a link too: loading it would tell its server whatever its address holds. */
function closeLink(out, open, token, target) {
  const found = open.findLastIndex(isBracket);
  const element = found >= 0 && target && link(target, []);
  if (!element) {
    if (found >= 0) open.splice(found, 1);
    out.push(token);
    return;
  }
  appended(element, out.splice(open[found].at).slice(1));
  if (!element.firstChild) element.append(target);
  out.push(element);
  open.splice(0, Infinity, ...open.slice(0, found).filter((opener) => !isBracket(opener)));
}

function isBracket(opener) {
  return opener.mark.endsWith("[");
}

function link(href, children) {
  if (!/^https?:\/\/[^/\\]/i.test(href)) return null;
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, children);
}
