"""The WebSocket commands that list, start and stop bots. Pairing is done by actions."""

import probatio

from ...agent.encoding import Json
from ...features.base.websocket import ID, Command, CommandCall, command
from .bots import Bots

_CONTROL_FIELDS = {
    probatio.Required("bot_id"): ID,
    probatio.Required("verb"): probatio.In(("start", "stop", "restart")),
}


@command("bots/list", {}, admin=True)
async def _list(call: CommandCall) -> Json:
    bots, users = call.shared.get(Bots), await call.hass.auth.async_get_users()
    return await bots.pairings.overview() | {
        "bots": [
            shown | bots.bot(shown["bot_id"]).problems(call.language)
            for shown in bots.status()["bots"]
        ],
        "users": [
            {"id": user.id, "name": user.name, "is_admin": user.is_admin}
            for user in users
            if user.is_active and not user.system_generated
        ],
    }


@command("bots/steer", _CONTROL_FIELDS, admin=True)
async def _control(call: CommandCall) -> None:
    bot, verb = call.shared.get(Bots).bot(call.fields["bot_id"]), call.fields["verb"]
    await bot.switch(on=verb != "stop", reconnect=verb == "restart")


COMMANDS: list[Command] = [_list, _control]
