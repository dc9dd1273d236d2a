// What Achai remembers: a list to search, add to, correct and erase.

import { h } from "../../kit/dom.js";
import { empty } from "../../kit/states.js";
import { button, card, searchBox, select } from "../../kit/widgets.js";
import { pagedList } from "../../kit/paged-list.js";
import { add } from "./editing.js";
import { lookalikes } from "./lookalikes.js";
import { row } from "./row.js";
import { transferButtons } from "./transfer.js";
import { t } from "./words.js";

export default function open(app) {
  const chosen = {};
  const choose = (name) => (value) => {
    if (value) chosen[name] = value;
    else delete chosen[name];
    list.reset();
  };
  const me = app.hass.user.id;
  const owners = [[me, t("mine")], ["household", t("households")]];
  const whose = select(t("whose"), [["", t("mine_and_households")], ...owners], "", choose("owner"));
  if (app.isAdmin) {
    whose.append(h("option", { value: "everyone" }, t("everyones")));
    app.call("memories/owners").then(
      ({ items }) => {
        const others = items.filter(({ owner }) => owner !== me);
        owners.push(...others.map(({ owner, name }) => [owner, name]));
        whose.append(...others.map(({ owner, name }) => h("option", { value: owner }, name)));
      },
      () => {}, // The list fails in the same way, and says why.
    );
  }
  const kinds = ["fact", "message", "summary"].map((kind) => [kind, t(`${kind}_kind`)]);
  const filters = h(
    "div",
    { class: "row padded filters" },
    searchBox(t("search"), choose("query")),
    whose,
    select(t("kind"), [["", t("any_kind")], ...kinds], "", choose("kind")),
  );
  const offers = lookalikes(app, () => list.refresh());
  const list = pagedList({
    fetch: (cursor) => app.call("memories/list", { ...chosen, cursor }),
    row: (memory) => row(app, memory, () => Promise.all([list.refresh(), offers.refresh()])),
    none: () => empty("head-lightbulb-outline", t(Object.keys(chosen).length ? "no_match" : "none")),
  });
  async function addOne() {
    const owner = owners.some(([id]) => id === chosen.owner) ? chosen.owner : me;
    if (await add(app, owners, owner)) await list.refresh();
  }
  const tools = [
    app.isAdmin && transferButtons(app, list.reset),
    button(t("add"), addOne, { kind: "primary", icon: "plus" }),
  ];
  const memories = card(t("title"), tools, filters, list.element);
  return { element: h("div", { class: "page memory" }, offers.element, memories) };
}
