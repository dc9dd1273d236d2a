// The ways by which a member is reached, to choose among and to test.

import { fill, h, icon } from "../../kit/dom.js";
import { keepingFocus } from "../../kit/focus.js";
import { loaded } from "../../kit/states.js";
import { button, card, select, toggle } from "../../kit/widgets.js";
import { messageOf, translator } from "../../kit/words.js";

const t = translator("messages");

const ICONS = { phone: "cellphone", notify: "bell-ring-outline", bot: "forum-outline" };

export function reach(app) {
  const body = loaded(async () => {
    const { ways, others } = await app.call("reach/list");
    const intro = t(!ways.length ? "no_ways" : ways.some((way) => way.chosen) ? "chosen_first" : "none_chosen");
    return [
      h("p", { class: "padded muted" }, intro, " ", !app.isAdmin && t("ask_admin")),
      h("ul", { class: "list" }, ways.map((way) => row(app, way, choose)), others.length > 0 && adder(others, choose)),
    ];
  });

  async function choose(notifier, chosen) {
    await app.call("reach/set", { notifier, chosen });
    await keepingFocus(body.element, body.refresh);
  }

  return card(t("reach"), null, body.element);
}

function row(app, { way_id, way, name, notifier, chosen }, choose) {
  const title = t(`way_${way}`, { name });
  const outcome = h("p", { class: "muted", role: "status" });
  async function test() {
    fill(outcome);
    try {
      await app.call("reach/test", { way_id });
      fill(outcome, t("test_sent"));
    } catch (error) {
      fill(outcome, h("span", { class: "error" }, messageOf(error)));
    }
  }
  const choice = notifier && toggle(t("choose_named", { name }), chosen, (on) => choose(notifier, on));
  if (choice) choice.dataset.key = way_id;
  return h(
    "li",
    { class: "item", "aria-label": title },
    icon(ICONS[way]),
    h("div", { class: "grow" }, h("h3", {}, title), outcome),
    choice && h("label", { class: "choice muted" }, t("choose"), choice),
    button(t("test"), test),
  );
}

function adder(others, choose) {
  const options = [["", t("other")], ...others.map((name) => [name, name])];
  const picker = select(t("other"), options, "", (name) => (add.disabled = !name));
  const add = button(t("add"), () => choose(picker.value, true), { disabled: true, "data-key": "add" });
  return h("li", { class: "item adding" }, icon("plus"), picker, add);
}
