"""The commands that show and steer bots. Pairing is done by actions."""

import probatio

from ...agent.encoding import Json
from ...features.base.websocket import ID, Command, CommandCall, command
from .bots import Bots

_STEERING = {
    probatio.Required("bot_id"): ID,
    probatio.Required("verb"): probatio.In(("start", "stop", "restart")),
}


@command("bots/list", {}, admin=True)
async def _list(asked: CommandCall) -> Json:
    bots, users = asked.shared.get(Bots), await asked.hass.auth.async_get_users()
    return await bots.pairing.listing() | {
        "bots": [
            shown | bots.bot(shown["bot_id"]).problems(asked.language)
            for shown in bots.status()["bots"]
        ],
        "users": [
            {"id": user.id, "name": user.name, "is_admin": user.is_admin}
            for user in users
            if user.is_active and not user.system_generated
        ],
    }


@command("bots/steer", _STEERING, admin=True)
async def _steer(asked: CommandCall) -> None:
    bot, verb = asked.shared.get(Bots).bot(asked.fields["bot_id"]), asked.fields["verb"]
    await bot.switch(on=verb != "stop", afresh=verb == "restart")


COMMANDS: list[Command] = [_list, _steer]
