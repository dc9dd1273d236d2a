"""Memories as `import_memory` takes them and `export_memory` gives them."""

import time
from dataclasses import replace

import probatio
from homeassistant.helpers import config_validation as cv

from ...agent.encoding import Json, iso, plain
from ...agent.request import MAX_TEXT_CHARACTERS
from ...files.json_text import parse_json
from ...files.text import decode
from ...language import TranslatedError
from ..base.actions import timestamp
from .store import HOUSEHOLD, PERSONAL, Entry, Kind, Origin, Source, Tombstone
from .wording import fact_of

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
        probatio.Optional("time"): timestamp,
        probatio.Optional("kind", default=Kind.MESSAGE.value): probatio.In([*map(str, Kind)]),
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
SCHEMA = probatio.Schema(
    {
        probatio.Required("messages"): [_MESSAGE],
        probatio.Optional("forgotten", default=list): [_TOMBSTONE],
    }
)


def read_file(data: bytes) -> tuple[list[Entry], list[Tombstone]]:
    """Read an export, or a bare list of messages, or raise `TranslatedError`. It blocks."""
    value = parse_json(decode(data))
    try:
        return read(SCHEMA({"messages": value} if isinstance(value, list) else value))
    except probatio.Invalid as err:
        raise _fault(err) from None


def read(data: Json) -> tuple[list[Entry], list[Tombstone]]:
    """Read what `SCHEMA` has passed. It blocks."""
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


def _entry(item: Json) -> Entry:
    first, last = item.get("turns") or (None, None)
    origin = Origin(plain(item["chat"]), None, first, last)
    speaker, text, id_ = plain(item["speaker"]), plain(item["text"]), plain(item["id"])
    if item["kind"] == Kind.FACT:
        entry = fact_of(text, _scope(item), speaker, item["time"], origin, id_)
    else:
        entry = Entry(Kind(item["kind"]), _scope(item), speaker, item["time"], text, id_, origin)
    return replace(entry, outside=item["outside"], withheld=item["withheld"])


def _tombstone(item: Json) -> Tombstone:
    return Tombstone(
        plain(item["id"]), _scope(item), plain(item["digest"]), plain(item.get("replaced_by"))
    )


def exported(entry: Entry) -> Json:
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


def exported_tombstone(tombstone: Tombstone) -> Json:
    """Return one of `forgotten`."""
    successor = {"replaced_by": tombstone.successor} if tombstone.successor else {}
    return {"id": tombstone.id, "digest": tombstone.digest} | successor | _owner(tombstone.scope)


def _scope(item: Json) -> str:
    return f"{PERSONAL}{plain(item['user_id'])}" if item.get("user_id") else HOUSEHOLD


def _owner(scope: str) -> Json:
    return {} if scope == HOUSEHOLD else {"user_id": scope.removeprefix(PERSONAL)}
