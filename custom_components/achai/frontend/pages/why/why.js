// What the chat page shows admins: why a turn went as it did, and how full the context is.

import { dialog } from "../../kit/dialogs.js";
import { loaded } from "../../kit/states.js";
import { translator } from "../../kit/words.js";
import { account } from "./account.js";
import { meter } from "./meter.js";

const t = translator("why");

const addStyles = (app) => app.addStyles("./why.css", import.meta.url);

/** Open the dialog of a turn, as `achai/chats/get` gives it. */
export async function showWhy(app, chatId, turn) {
  await addStyles(app);
  const ids = { chat_id: chatId, turn_id: turn.turn_id };
  const draw = async () => account(app, ids, turn, await app.call("why/turn", ids));
  const body = loaded(draw, { class: "why" }).element;
  dialog(app, { title: t("title"), body, wide: true }); // Not awaited: the button is not busy.
}

/** Return `{element, refresh}`. The element is hidden until a model has read the chat. */
export function contextMeter(app, chatId) {
  addStyles(app);
  return meter(app, chatId);
}
