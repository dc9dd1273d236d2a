// A turn's steps as bars on one scale of time.

import { h } from "../../kit/dom.js";
import { duration } from "../../kit/words.js";
import { t } from "./words.js";

export function timeline(why) {
  return h("ol", { class: "timeline" }, why.timeline.map((span) => step(span, why.seconds || 1)));
}

function step(span, total) {
  const bar = h("span", { class: `bar ${span.type} ${span.failed ? "failed" : ""}` });
  bar.style.left = `min(${(span.start / total) * 100}%, 100% - 4px)`;
  bar.style.width = `${(span.seconds / total) * 100}%`;
  const heard = span.first_token !== undefined;
  if (heard) bar.style.setProperty("--silent", `${(span.first_token / (span.seconds || 1)) * 100}%`);
  const note = [heard && t("first_token", { time: duration(span.first_token) }), span.failed && t("failed")]
    .filter(Boolean)
    .join(" · ");
  return h(
    "li",
    {},
    h(
      "span",
      { class: "name" },
      span.type === "call" ? h("code", {}, span.tool) : t(span.type, span),
      note && h("small", {}, note),
    ),
    h("span", { class: "track", "aria-hidden": "true" }, bar),
    h("span", { class: "time" }, duration(span.seconds)),
  );
}
