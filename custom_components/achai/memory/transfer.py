"""Memories as `import_memory` takes them and `export_memory` gives them."""

from dataclasses import replace

from homeassistant.util import dt as dt_util

from ..agent.encoding import Json, plain
from ..store.memories import HOUSEHOLD, PERSONAL, Entry, Kind, Origin, Tombstone
from .wording import fact_of


def entry_from(item: Json) -> Entry:
    """Read one of `messages`, once the action's schema has passed it."""
    first, last = item.get("turns") or (None, None)
    origin = Origin(plain(item["chat"]), None, first, last)
    speaker, text, id_ = plain(item["speaker"]), plain(item["text"]), plain(item["id"])
    if item["kind"] == Kind.FACT:
        return replace(fact_of(text, _shelf(item), speaker, item["time"], origin), id=id_)
    return Entry(Kind(item["kind"]), _shelf(item), speaker, item["time"], text, id_, origin)


def tombstone_from(item: Json) -> Tombstone:
    """Read one of `forgotten`."""
    return Tombstone(plain(item["id"]), _shelf(item), plain(item["digest"]))


def exported(entry: Entry) -> Json:
    """Return one of `messages`."""
    origin = entry.origin
    item: Json = {
        "id": entry.id,
        "kind": entry.kind.value,
        "chat": origin.chat,
        "speaker": entry.speaker,
        "time": dt_util.utc_from_timestamp(entry.time).isoformat(),
        "text": entry.text,
    }
    if origin.first_turn is not None:
        item["turns"] = [origin.first_turn, origin.last_turn]
    return item | _owner(entry.shelf)


def exported_tombstone(tombstone: Tombstone) -> Json:
    """Return one of `forgotten`."""
    return {"id": tombstone.id, "digest": tombstone.digest} | _owner(tombstone.shelf)


def _shelf(item: Json) -> str:
    return f"{PERSONAL}{plain(item['user_id'])}" if item.get("user_id") else HOUSEHOLD


def _owner(shelf: str) -> Json:
    return {} if shelf == HOUSEHOLD else {"user_id": shelf.removeprefix(PERSONAL)}
