"""The actions of memory, and the format that `import_memory` and `export_memory` share."""

import re
import time
from dataclasses import replace

import probatio
from homeassistant.components import persistent_notification
from homeassistant.core import ServiceCall, SupportsResponse
from homeassistant.helpers import config_validation as cv

from ...agent.encoding import Json, iso, plain
from ...agent.request import MAX_TEXT_CHARACTERS
from ...files.json_text import parse_json
from ...files.text import decode
from ...language import TranslatedError, translate
from ..base.actions import ID, NO_FIELDS, TEXT, Action, up_to
from ..base.asking import identify
from .dates import written_time
from .importing import import_export
from .memory import Memory
from .owners import check_may_change, name_of, named_scope, own_scope, owner_of, scopes_of
from .store import HOUSEHOLD, PERSONAL, Kind, MemoryItem, Origin, Source, Tombstone
from .wording import fact_of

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

_ID = probatio.All(cv.string, probatio.Length(min=1, max=200))
_NAME = probatio.All(cv.string, probatio.Length(max=200))
_TEXT = probatio.All(cv.string, probatio.Length(max=MAX_TEXT_CHARACTERS))
_TURN = probatio.All(int, probatio.Range(min=0, max=2**31))
_MESSAGE = probatio.Schema(
    {
        probatio.Required("id"): _ID,
        probatio.Required("text"): _TEXT,
        probatio.Optional("chat", default=""): _NAME,
        probatio.Optional("speaker", default=""): _NAME,
        probatio.Optional("time"): written_time,
        probatio.Optional("kind", default=Kind.MESSAGE.value): probatio.All(
            cv.string, str.strip, str.lower, probatio.In([*map(str, Kind)])
        ),
        probatio.Optional("user_id"): _ID,
        probatio.Optional("turns"): probatio.All([_TURN], probatio.Length(min=2, max=2)),
        probatio.Optional("outside", default=False): cv.boolean,
        probatio.Optional("withheld", default=False): cv.boolean,
    }
)
_TOMBSTONE = probatio.Schema(
    {
        probatio.Required("id"): _ID,
        probatio.Optional("digest", default=""): _NAME,
        probatio.Optional("replaced_by"): _ID,
        probatio.Optional("user_id"): _ID,
    }
)
_TIME_KEYS = ("timestamp", "datetime", "date", "createdat")


def _known_fields(schema: probatio.Schema) -> probatio.All[Json]:
    """Take the schema's keys in any spelling, and leave out other keys and empty values."""
    names = {str(key).replace("_", ""): str(key) for key in schema.schema}

    def known(item: object) -> object:
        if not isinstance(item, dict):
            return item
        given: Json = {}
        for key, value in item.items():
            name = re.sub(r"[\s_-]", "", str(key).lower())
            if value is None or (value == "" and name in ("time", *_TIME_KEYS)):
                continue
            if given.setdefault(name, value) != value and name in names:
                raise probatio.Invalid("it is given twice", path=[names[name]])
        # Ignoring another name for the time would date the message today.
        for name in _TIME_KEYS:
            if name in given:
                given.setdefault("time", given[name])
        return {names[name]: value for name, value in given.items() if name in names}

    return probatio.All(known, schema)


_IMPORT = probatio.Schema(
    {
        probatio.Required("messages"): [_known_fields(_MESSAGE)],
        probatio.Optional("forgotten", default=list): [_known_fields(_TOMBSTONE)],
    }
)
_IMPORTED_FILE = _known_fields(_IMPORT)
USERS = {probatio.Optional("users", default=dict): {_ID: ID}}


async def _remember(memory: Memory, call: ServiceCall) -> Json:
    caller = await identify(call.hass, call.context)
    scope, user = own_scope(caller), caller.person
    if "person" in call.data:
        scope, user = await named_scope(call.hass, caller, call.data["person"])
    check_may_change(caller, scope)
    fact = await memory.remember(call.data["text"], scope, name_of(user))
    return {"id": fact.id, "memory": owner_of(fact)}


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
            for item in [_exported(entry)]
        ]
    }


async def _reachable(memory: Memory, call: ServiceCall) -> MemoryItem:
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
    entries, forgotten = await call.hass.async_add_executor_job(_read_import, call.data)
    if not (caller := await identify(call.hass, call.context)).is_admin:
        check_may_change(caller, HOUSEHOLD)
        await memory.check_only_households(entries, forgotten)
    users = call.data["users"]
    response = await import_export(call.hass, memory, caller, (entries, forgotten), users)
    if "unknown_users" in response and not call.return_response:
        notice = translate("memory", "unknown_users", call.hass.config.language)
        persistent_notification.async_create(call.hass, notice, "Achai", "achai_unknown_users")
    return response


async def _export(memory: Memory, call: ServiceCall) -> Json:
    entries, forgotten = await memory.export()
    if not (caller := await identify(call.hass, call.context)).is_admin:
        scopes = scopes_of(caller) & {HOUSEHOLD}
        entries = [entry for entry in entries if entry.scope in scopes]
        forgotten = [tombstone for tombstone in forgotten if tombstone.scope in scopes]
    return await call.hass.async_add_executor_job(
        lambda: {
            "messages": list(map(_exported, entries)),
            "forgotten": list(map(_exported_tombstone, forgotten)),
        }
    )


def read_file(data: bytes) -> tuple[list[MemoryItem], list[Tombstone]]:
    """Read an export, or a bare list of messages, or raise `TranslatedError`. It blocks."""
    value = parse_json(decode(data))
    try:
        return _read_import(
            _IMPORTED_FILE({"messages": value} if isinstance(value, list) else value)
        )
    except probatio.Invalid as err:
        raise _fault(err) from None


def _read_import(data: Json) -> tuple[list[MemoryItem], list[Tombstone]]:
    """Read what `_IMPORT` has passed. It blocks."""
    now = {"time": time.time()}
    entries = (_entry(now | item) for item in data["messages"])
    imported = [replace(entry, source=Source.IMPORTED) for entry in entries]
    return imported, list(map(_tombstone, data["forgotten"]))


def _fault(err: probatio.Invalid) -> TranslatedError:
    match err.path:
        case [part, int(index), field, *_]:
            return TranslatedError(
                "memory", "bad_field", part=part, number=index + 1, field=field, error=err.msg
            )
        case [part, int(index)]:
            return TranslatedError("memory", "bad_item", part=part, number=index + 1)
    return TranslatedError("memory", "not_an_export")


def _entry(item: Json) -> MemoryItem:
    first, last = item.get("turns") or (None, None)
    origin = Origin(plain(item["chat"]), None, first, last)
    speaker, text, id_ = plain(item["speaker"]), plain(item["text"]), plain(item["id"])
    if item["kind"] == Kind.FACT:
        entry = fact_of(text, _scope(item), speaker, item["time"], origin, id_)
    else:
        entry = MemoryItem(
            Kind(item["kind"]), _scope(item), speaker, item["time"], text, id_, origin
        )
    return replace(entry, outside=item["outside"], withheld=item["withheld"])


def _tombstone(item: Json) -> Tombstone:
    return Tombstone(
        plain(item["id"]), _scope(item), plain(item["digest"]), plain(item.get("replaced_by"))
    )


def _exported(entry: MemoryItem) -> Json:
    """Return one of `messages`."""
    origin = entry.origin
    item: Json = {
        "id": entry.id,
        "kind": entry.kind.value,
        "chat": origin.chat,
        "speaker": entry.speaker,
        "time": iso(entry.time),
        "text": entry.text,
    }
    if origin.first_turn is not None and origin.first_turn >= 0:  # Not an old version's.
        item["turns"] = [origin.first_turn, origin.last_turn]
    item |= {flag: True for flag in ("outside", "withheld") if getattr(entry, flag)}
    return item | _owner(entry.scope)


def _exported_tombstone(tombstone: Tombstone) -> Json:
    """Return one of `forgotten`."""
    successor = {"replaced_by": tombstone.successor} if tombstone.successor else {}
    return {"id": tombstone.id, "digest": tombstone.digest} | successor | _owner(tombstone.scope)


def _scope(item: Json) -> str:
    return f"{PERSONAL}{plain(item['user_id'])}" if item.get("user_id") else HOUSEHOLD


def _owner(scope: str) -> Json:
    return {} if scope == HOUSEHOLD else {"user_id": scope.removeprefix(PERSONAL)}


ACTIONS = (
    Action("remember", _remember, _REMEMBER, SupportsResponse.OPTIONAL),
    Action("recall", _recall, _RECALL, SupportsResponse.ONLY),
    Action("correct_memory", _correct, _CORRECT, SupportsResponse.OPTIONAL),
    Action("forget", _forget, _FORGET),
    Action("import_memory", _import, _IMPORT.extend(USERS), SupportsResponse.OPTIONAL, admin=True),
    Action("export_memory", _export, NO_FIELDS, SupportsResponse.ONLY, admin=True),
)
