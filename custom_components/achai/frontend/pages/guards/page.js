// What Achai guards and why, and what it could not place. One click sets an entity's level.
// Below that is each entity's role, which an admin can correct.

import { fill, h } from "../../kit/dom.js";
import { pagedList } from "../../kit/paged-list.js";
import { empty, loaded } from "../../kit/states.js";
import { button, card, chip, iconButton, searchBox, select } from "../../kit/widgets.js";
import { translator } from "../../kit/words.js";

const t = translator("guards");

const GROUPS = ["unplaced", "guarded", "allowed"];
const ROLES_A_PAGE = 25;
const TONES = { allow: "", confirm: "warn", admin: "bad" };

export default function open(app) {
  let query = "";
  const matching = async (command) => {
    const { entities } = await app.call(command);
    return entities.filter((each) => `${each.name} ${each.entity_id}`.toLowerCase().includes(query));
  };
  const lists = loaded(
    async () => {
      const found = await matching("guards/list");
      return GROUPS.map((group) => section(app, group, found, query));
    },
    { class: "stack" },
  );
  let all = [];
  const roles = pagedList({
    async fetch(from = 0) {
      if (!from) all = await matching("roles/list");
      const end = from + ROLES_A_PAGE;
      return { items: all.slice(from, end), next: end < all.length ? end : undefined };
    },
    row: (entity) => roleRow(app, entity, refresh),
    none: () => empty("tag-outline", t(query ? "no_match" : "roles_none")),
  });
  function refresh() {
    return Promise.all([lists.refresh(), roles.refresh()]);
  }
  const search = searchBox(t("search"), (text) => {
    query = text.toLowerCase();
    lists.refresh();
    roles.reset();
  });
  const tools = h("div", { class: "row" }, search, iconButton("refresh", t("refresh"), refresh));
  const rolesCard = card(t("roles"), null, h("p", { class: "padded muted" }, t("roles_intro")), roles.element);
  return { element: h("div", { class: "page guards" }, tools, lists.element, rolesCard) };
}

// A role can lift a guard, so it is saved by a button, and not as arrow keys pass over it.
function roleRow(app, { entity_id: id, name, role, corrected, choices: roles }, changed) {
  const set = async (to) => {
    await app.call("roles/set", { entity_id: id, role: to });
    await changed();
  };
  const options = [...new Set([role, ...roles])].map((each) => [each, t(`role_${each}`)]);
  const save = button(t("save_role"), () => set(picker.value), { kind: "primary", hidden: true });
  const picker = select(t("role_of", { name }), options, role, (to) => (save.hidden = to === role));
  picker.dataset.key = id;
  return h(
    "li",
    { class: "item", "aria-label": name },
    h(
      "div",
      { class: "grow" },
      h("h3", {}, name, " ", corrected && chip(t("corrected"), "accent")),
      h("p", { class: "muted" }, id),
    ),
    h("div", { class: "row choices" }, picker, save, corrected && button(t("reset"), () => set(null), { kind: "plain" })),
  );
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
