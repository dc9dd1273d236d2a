// A chat before its first message: who answers, and what one might say.

import { fill, h, icon } from "../../kit/dom.js";
import { empty } from "../../kit/states.js";
import { button, select } from "../../kit/widgets.js";
import { translator } from "../../kit/words.js";

const t = translator("chat");

const SETTINGS = "/config/integrations/integration/achai";
const EXAMPLES = [
  { key: "try_lights", icon: "lightbulb-outline" },
  { key: "try_timer", icon: "timer-outline" },
  { key: "try_time", icon: "clock-outline", withModel: false },
  { key: "try_leaving", icon: "door-open", withModel: true },
  { key: "try_remember", icon: "head-lightbulb-outline", withModel: true },
];

let lastChosen;

export function welcome(app, agents, { choose, say }) {
  const toSettings = (label) => app.isAdmin && button(label, () => app.leave(SETTINGS));
  if (!agents.length) return empty("robot-outline", t("no_agent"), toSettings(t("settings")));
  const offers = h("div", { class: "offers" });
  const example = ({ key, icon: name }) =>
    h("button", { type: "button", class: "card", onclick: () => say(t(key)) }, icon(name), t(key));

  function pick(agentId) {
    const { agent_id, has_model } = agents.find((agent) => agent.agent_id === agentId) ?? agents[0];
    choose((lastChosen = agent_id));
    fill(
      offers,
      EXAMPLES.filter(({ withModel = has_model }) => withModel === has_model).map(example),
      !has_model && h("p", { class: "muted" }, t("no_model"), toSettings(t("add_model"))),
    );
  }

  pick(lastChosen);
  const options = agents.map((agent) => [agent.agent_id, agent.name]);
  return h(
    "div",
    { class: "welcome" },
    h("div", { class: "badge" }, icon("home-heart")),
    h("h3", {}, t("welcome")),
    h("p", {}, t("welcome_text")),
    agents.length > 1 && h("label", { class: "row" }, t("agent"), select(t("agent"), options, lastChosen, pick)),
    offers,
  );
}
