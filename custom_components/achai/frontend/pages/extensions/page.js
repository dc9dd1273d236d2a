// Extensions: a card for each kind. A card is `(app, signal) => element`.

import { h } from "../../kit/dom.js";
import { botsCard } from "./bots.js";
import { devicesCard } from "./devices.js";
import { serversCard } from "./servers.js";
import { skillsCard } from "./skills.js";

const CARDS = [skillsCard, serversCard, devicesCard, botsCard];

export default function open(app, path, signal) {
  return { element: h("div", { class: "page extensions" }, CARDS.map((make) => make(app, signal))) };
}
