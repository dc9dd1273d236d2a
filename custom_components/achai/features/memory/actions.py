"""The actions of memory."""

import probatio
from homeassistant.core import ServiceCall, SupportsResponse

from ...agent.encoding import Json
from ..base.actions import ID, NO_FIELDS, TEXT, Action, up_to
from ..base.asking import identify
from . import transfer
from .memory import Memory
from .owners import check_may_change, name_of, named_scope, own_scope, owner_of, scopes_of
from .store import HOUSEHOLD, Entry

_REMEMBER = probatio.Schema({probatio.Required("text"): TEXT, probatio.Optional("person"): ID})
_RECALL = probatio.Schema(
    {
        probatio.Required("query"): TEXT,
        probatio.Optional("limit", default=5): up_to(100),
        probatio.Optional("person"): ID,
    }
)
_FORGET = probatio.Schema({probatio.Required("id"): ID})
_CORRECT = _FORGET.extend({probatio.Required("text"): TEXT})


async def _remember(memory: Memory, call: ServiceCall) -> Json:
    caller = await identify(call.hass, call.context)
    scope, user = own_scope(caller), caller.person
    if "person" in call.data:
        scope, user = await named_scope(call.hass, caller, call.data["person"])
    check_may_change(caller, scope)
    fact = await memory.remember(call.data["text"], scope, name_of(user))
    return {"id": fact.id, "memory": owner_of(fact), "superseded": []}


async def _recall(memory: Memory, call: ServiceCall) -> Json:
    caller = await identify(call.hass, call.context)
    scopes = scopes_of(caller)
    if "person" in call.data:
        scope, _ = await named_scope(call.hass, caller, call.data["person"])
        scopes = {scope} if caller.has_memory else set()
    found = await memory.recall(call.data["query"], scopes, call.data["limit"])
    return {
        "results": [
            {key: item[key] for key in ("id", "text", "kind", "speaker", "time")}
            | {"score": score, "memory": owner_of(entry)}
            for entry, score in found
            for item in [transfer.exported(entry)]
        ]
    }


async def _reachable(memory: Memory, call: ServiceCall) -> Entry:
    caller = await identify(call.hass, call.context)
    scopes = None if caller.is_admin else scopes_of(caller)
    entry = await memory.find(call.data["id"], scopes)
    check_may_change(caller, entry.scope)
    return entry


async def _correct(memory: Memory, call: ServiceCall) -> Json:
    old = await _reachable(memory, call)
    fact = await memory.correct(old, call.data["text"], old.speaker)
    return {"id": fact.id, "replaced": old.text}


async def _forget(memory: Memory, call: ServiceCall) -> None:
    await memory.forget(await _reachable(memory, call))


async def _import(memory: Memory, call: ServiceCall) -> Json:
    entries, forgotten = await call.hass.async_add_executor_job(transfer.read, call.data)
    if not (caller := await identify(call.hass, call.context)).is_admin:
        check_may_change(caller, HOUSEHOLD)
        await memory.check_only_households(entries, forgotten)
    return {"imported": await memory.import_(entries, forgotten)}


async def _export(memory: Memory, call: ServiceCall) -> Json:
    entries, forgotten = await memory.export()
    if not (caller := await identify(call.hass, call.context)).is_admin:
        scopes = scopes_of(caller) & {HOUSEHOLD}
        entries = [entry for entry in entries if entry.scope in scopes]
        forgotten = [tombstone for tombstone in forgotten if tombstone.scope in scopes]
    return await call.hass.async_add_executor_job(
        lambda: {
            "messages": list(map(transfer.exported, entries)),
            "forgotten": list(map(transfer.exported_tombstone, forgotten)),
        }
    )


ACTIONS = (
    Action("remember", _remember, _REMEMBER, SupportsResponse.OPTIONAL),
    Action("recall", _recall, _RECALL, SupportsResponse.ONLY),
    Action("correct_memory", _correct, _CORRECT, SupportsResponse.OPTIONAL),
    Action("forget", _forget, _FORGET),
    Action("import_memory", _import, transfer.SCHEMA, SupportsResponse.OPTIONAL, admin=True),
    Action("export_memory", _export, NO_FIELDS, SupportsResponse.ONLY, admin=True),
)
