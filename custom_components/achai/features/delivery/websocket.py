"""The WebSocket commands with which a member sees their messages, and chooses their ways."""

import probatio

from ...agent.encoding import Json, plain
from ..base.messages import Recipient
from ..base.websocket import ID, Command, CommandCall, command, send_changes, subscription
from .reach import Reach
from .service import MESSAGES_CHANGED, DeliveryService

_MOST_LISTED = 30
_IDS = {probatio.Required("ids"): probatio.All([str], probatio.Length(max=_MOST_LISTED))}
_CHOICE = {probatio.Required("notifier"): ID, probatio.Required("chosen"): bool}


@subscription("messages/subscribe", {}, admin=False)
async def _subscribe(call: CommandCall) -> None:
    await send_changes(call, MESSAGES_CHANGED, _latest)


@command("messages/seen", _IDS, admin=False)
async def _seen(call: CommandCall) -> None:
    service = call.shared.get(DeliveryService)
    for key in plain(call.fields["ids"]):
        if (receipt := await service.receipt(key)) and receipt.to == _caller(call):
            await service.mark_seen(key)


@command("reach/list", {}, admin=False)
async def _list_ways(call: CommandCall) -> Json:
    return await _ways(_reach(call))


@command("reach/set", _CHOICE, admin=False)
async def _choose(call: CommandCall) -> Json:
    reach = _reach(call)
    reach.choose(call.fields["notifier"], chosen=call.fields["chosen"])
    return await _ways(reach)


@command("reach/test", {probatio.Required("way_id"): ID}, admin=False)
async def _test(call: CommandCall) -> None:
    await _reach(call).test(call.fields["way_id"], call.language)


async def _latest(call: CommandCall) -> list[Json]:
    store, items = call.shared.get(DeliveryService).store, []
    for record, text in await store.latest_of(call.connection.user.id, _MOST_LISTED):
        is_mine = record.receipt.to == _caller(call)
        shown = {"text": text, "received": is_mine, "chat_id": record.chat_id if is_mine else None}
        items.append(record.receipt.as_dict() | shown)
    return items


async def _ways(reach: Reach) -> Json:
    ways = [
        {
            "way_id": own.id,
            "way": own.way.kind,
            "name": own.way.name or own.way.target,
            "notifier": own.notifier,
            "chosen": own.chosen,
        }
        for own in await reach.ways()
    ]
    return {"ways": ways, "others": reach.others()}


def _caller(call: CommandCall) -> Recipient:
    return Recipient("person", call.connection.user.id)


def _reach(call: CommandCall) -> Reach:
    return Reach(call.shared.get(DeliveryService), call.connection.user)


COMMANDS: list[Command] = [_subscribe, _seen, _list_ways, _choose, _test]
