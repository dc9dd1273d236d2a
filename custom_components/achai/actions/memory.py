"""The actions of memory."""

import probatio
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.helpers.service import async_register_admin_service

from ..agent.encoding import Json
from ..channels.callers import identify
from ..const import DOMAIN
from ..memory import transfer
from ..memory.shelves import check_may_change, name_of, named_shelf, own_shelf, owner_of, shelves_of
from ..runtime import Runtime
from ..store.memories import HOUSEHOLD, Entry
from .fields import ID, TEXT, up_to
from .handling import action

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


@callback
def async_register(hass: HomeAssistant) -> None:
    """Register the actions."""
    register, optional = hass.services.async_register, SupportsResponse.OPTIONAL
    register(DOMAIN, "remember", action(_remember), _REMEMBER, optional)
    register(DOMAIN, "recall", action(_recall), _RECALL, SupportsResponse.ONLY)
    register(DOMAIN, "correct_memory", action(_correct), _CORRECT, optional)
    register(DOMAIN, "forget", action(_forget), _FORGET)
    async_register_admin_service(
        hass, DOMAIN, "import_memory", action(_import), transfer.SCHEMA, optional
    )
    async_register_admin_service(
        hass, DOMAIN, "export_memory", action(_export), probatio.Schema({}), SupportsResponse.ONLY
    )


async def _remember(runtime: Runtime, call: ServiceCall) -> Json:
    caller = await identify(call.hass, call.context)
    shelf, user = own_shelf(caller), caller.person
    if "person" in call.data:
        shelf, user = await named_shelf(call.hass, caller, call.data["person"])
    check_may_change(caller, shelf)
    fact = await runtime.memory.remember(call.data["text"], shelf, name_of(user))
    return {"id": fact.id, "memory": owner_of(fact), "superseded": []}


async def _recall(runtime: Runtime, call: ServiceCall) -> Json:
    caller = await identify(call.hass, call.context)
    shelves = shelves_of(caller)
    if "person" in call.data:
        shelf, _ = await named_shelf(call.hass, caller, call.data["person"])
        shelves = {shelf} if caller.has_memory else set()
    found = await runtime.memory.recall(call.data["query"], shelves, call.data["limit"])
    return {
        "results": [
            {key: item[key] for key in ("id", "text", "kind", "speaker", "time")}
            | {"score": score, "memory": owner_of(entry)}
            for entry, score in found
            for item in [transfer.exported(entry)]
        ]
    }


async def _reachable(runtime: Runtime, call: ServiceCall) -> Entry:
    caller = await identify(call.hass, call.context)
    shelves = None if caller.is_admin else shelves_of(caller)
    entry = await runtime.memory.find(call.data["id"], shelves)
    check_may_change(caller, entry.shelf)
    return entry


async def _correct(runtime: Runtime, call: ServiceCall) -> Json:
    old = await _reachable(runtime, call)
    fact = await runtime.memory.correct(old, call.data["text"], old.speaker)
    return {"id": fact.id, "replaced": old.text}


async def _forget(runtime: Runtime, call: ServiceCall) -> None:
    await runtime.memory.forget(await _reachable(runtime, call))


async def _import(runtime: Runtime, call: ServiceCall) -> Json:
    entries, forgotten = await call.hass.async_add_executor_job(transfer.read, call.data)
    if not (caller := await identify(call.hass, call.context)).is_admin:
        check_may_change(caller, HOUSEHOLD)
        await runtime.memory.check_only_households(entries, forgotten)
    return {"imported": await runtime.memory.import_(entries, forgotten)}


async def _export(runtime: Runtime, call: ServiceCall) -> Json:
    entries, forgotten = await runtime.memory.export()
    if not (caller := await identify(call.hass, call.context)).is_admin:
        shelves = shelves_of(caller) & {HOUSEHOLD}
        entries = [entry for entry in entries if entry.shelf in shelves]
        forgotten = [tombstone for tombstone in forgotten if tombstone.shelf in shelves]
    return await call.hass.async_add_executor_job(
        lambda: {
            "messages": list(map(transfer.exported, entries)),
            "forgotten": list(map(transfer.exported_tombstone, forgotten)),
        }
    )
