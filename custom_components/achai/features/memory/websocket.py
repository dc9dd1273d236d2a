"""Looking through memories, and importing a file of them. Actions add, correct and forget."""

import probatio
from homeassistant.exceptions import Unauthorized

from ...agent.encoding import Json, iso, plain
from ...language import TranslatedError
from ...store.scanning import TOP, page_of
from ..base.websocket import ID, LIMIT, NUMBER, QUERY, Command, CommandCall, command, take_upload
from .actions import USERS, read_file
from .importing import import_export
from .lookalikes import Lookalike
from .memory import Memory
from .owners import check_may_change, name_of, scopes_of
from .store import HOUSEHOLD, PERSONAL, Filters, Kind, Listed

_MOST_BYTES = 100_000_000
_LIST = {
    **LIMIT,
    probatio.Optional("cursor"): NUMBER,
    probatio.Optional("owner"): ID,
    probatio.Optional("kind"): probatio.In([*map(str, Kind)]),
    probatio.Optional("query", default=""): QUERY,
}
_SETTLE = {probatio.Required("lookalike_id"): NUMBER, probatio.Required("erase"): bool}


@command("memories/list", _LIST, admin=False)
async def _list(call: CommandCall) -> Json:
    fields = call.fields
    filters = Filters(_scopes(call), fields.get("kind"), plain(fields["query"]))
    found, following = await call.shared.get(Memory).browse(
        filters, fields["limit"], fields.get("cursor")
    )
    return {"items": [await _memory(call, listed) for listed in found], "next": following}


@command("memories/owners", {}, admin=True)
async def _owners(call: CommandCall) -> Json:
    users = await call.hass.auth.async_get_users()
    people = [user for user in users if not user.system_generated]
    people.sort(key=lambda user: name_of(user).casefold())
    return {"items": [{"owner": user.id, "name": user.name} for user in people]}


@command("memories/import", {probatio.Required("file_id"): ID, **USERS}, admin=True)
async def _import(call: CommandCall) -> Json:
    _, data = await take_upload(call.hass, call.fields["file_id"], _MOST_BYTES)
    export = await call.hass.async_add_executor_job(read_file, data)
    memory = call.shared.get(Memory)
    response = await import_export(call.hass, memory, call.caller, export, call.fields["users"])
    return response | {"skipped": len(export[0]) - response["imported"]}


@command("memories/lookalikes", {**LIMIT, probatio.Optional("cursor"): NUMBER}, admin=False)
async def _lookalikes(call: CommandCall) -> Json:
    limit = call.fields["limit"]
    found = await _offered(call, call.fields.get("cursor", TOP), limit + 1)
    page, following = page_of([(each.id, each) for each in found], limit)
    items = [
        {
            "lookalike_id": each.id,
            "text": each.text,
            "owner": "household" if each.scope == HOUSEHOLD else each.scope.removeprefix(PERSONAL),
            "time": iso(each.time),
            "chat_id": each.chat_id,
        }
        for each in page
    ]
    return {"items": items, "next": following}


@command("memories/settle", _SETTLE, admin=False)
async def _settle(call: CommandCall) -> None:
    id_ = call.fields["lookalike_id"]
    found = await _offered(call, id_ + 1, 1)
    if not found or found[0].id != id_:
        raise TranslatedError("memory", "unknown_memory", id=id_)
    check_may_change(call.caller, found[0].scope)
    await call.shared.get(Memory).settle(found[0], erase=call.fields["erase"])


async def _offered(call: CommandCall, before: int, most: int) -> list[Lookalike]:
    """Leave out the turns of the household's chats, unless an admin asks, who may open those."""
    barred = "" if call.is_admin else HOUSEHOLD
    return await call.shared.get(Memory).lookalikes(scopes_of(call.caller), barred, before, most)


def _scopes(call: CommandCall) -> set[str] | None:
    """Return the scopes that were asked for, or None for all."""
    own = scopes_of(call.caller)
    if (owner := call.fields.get("owner")) is None:
        return own
    scope = HOUSEHOLD if owner == "household" else PERSONAL + owner
    if scope not in own and not call.is_admin:
        raise Unauthorized
    return None if owner == "everyone" else {scope}


async def _memory(call: CommandCall, listed: Listed) -> Json:
    entry = listed.entry
    owner = "household" if entry.scope == HOUSEHOLD else entry.scope.removeprefix(PERSONAL)
    user = await call.hass.auth.async_get_user(owner)
    is_own_chat = call.caller.person and listed.chat_caller == call.caller.key
    may_open = listed.chat_caller and (call.is_admin or is_own_chat)
    return {
        "id": entry.id,
        "text": entry.text,
        "kind": entry.kind,
        "owner": owner,
        "owner_name": user.name if user else None,
        "speaker": entry.speaker,
        "time": iso(entry.time),
        "source": entry.source,
        "chat_id": entry.origin.chat_id if may_open else None,
    }


COMMANDS: list[Command] = [_list, _owners, _import, _lookalikes, _settle]
