// What Achai guards and why, and what it could not place. One click sets an entity's level.

import { fill, h } from "../../kit/dom.js";
import { empty, loaded } from "../../kit/states.js";
import { button, card, chip, iconButton, searchBox } from "../../kit/widgets.js";
import { translator } from "../../kit/words.js";

const t = translator("guards");

const GROUPS = ["unplaced", "guarded", "allowed"];
const TONES = { allow: "", confirm: "warn", admin: "bad" };

export default function open(app) {
  let query = "";
  const lists = loaded(
    async () => {
      const { entities } = await app.call("guards/list");
      const found = entities.filter((each) => `${each.name} ${each.entity_id}`.toLowerCase().includes(query));
      return GROUPS.map((group) => section(app, group, found, query));
    },
    { class: "stack" },
  );
  const search = searchBox(t("search"), (text) => {
    query = text.toLowerCase();
    lists.refresh();
  });
  const tools = h("div", { class: "row" }, search, iconButton("refresh", t("refresh"), lists.refresh));
  return { element: h("div", { class: "page guards" }, tools, lists.element) };
}

function section(app, group, entities, query) {
  const rows = entities.filter((each) => each.group === group).map((each) => row(app, each));
  if (!rows.length) return card(t(group), null, empty("shield-check-outline", t(query ? "no_match" : `${group}_none`)));
  const intro = h("p", { class: "padded muted" }, t(`${group}_intro`));
  return card(t(group), null, intro, h("ul", { class: "list" }, rows));
}

function row(app, first) {
  const element = h("li", { class: "item", tabindex: -1, "aria-label": first.name });
  // The row stays where it is and takes the focus, so that a wrong click is easy to take back.
  const set = (level) => async () => {
    draw(await app.call("guards/set", { entity_id: first.entity_id, level })).focus();
  };
  const draw = (entity) =>
    fill(element, [
      h(
        "div",
        { class: "grow" },
        h("h3", {}, entity.name, " ", chip(t(`level_${entity.level}`), TONES[entity.level])),
        h("p", { class: "muted" }, entity.entity_id),
        h("p", {}, reasons(entity).join(" ")),
      ),
      h(
        "div",
        { class: "row choices" },
        choices(entity).map((level) => button(t(`set_${level}`), set(level))),
        entity.set && button(t("reset"), set(null), { kind: "plain" }),
      ),
    ]);
  return draw(first);
}

function choices({ group, level }) {
  return group === "unplaced" ? ["confirm", "allow"] : Object.keys(TONES).filter((other) => other !== level);
}

function reasons({ group, set, set_for_device: forDevice, reason, evidence }) {
  const said = [set && t("by_admin"), forDevice && t("by_device"), reason && t(`why_${reason}`, { evidence })];
  return said.some(Boolean) || group !== "guarded" ? said.filter(Boolean) : [t("by_member")];
}
