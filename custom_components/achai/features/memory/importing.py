"""Importing an export, whose personal memories may belong to users that this home lacks."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from homeassistant.core import HomeAssistant

from ...agent.encoding import Json
from ...agent.request import Caller
from ...language import TranslatedError
from .memory import Memory
from .owners import named_scope
from .store import HOUSEHOLD, PERSONAL, Kind, MemoryItem, Tombstone

type Export = tuple[Sequence[MemoryItem], Sequence[Tombstone]]


async def import_export(
    hass: HomeAssistant, memory: Memory, caller: Caller, export: Export, users: Mapping[str, str]
) -> Json:
    """Import, and give the memories of each user id in `users` to the person named there.

    Those of any other unknown user are kept under the old id, and listed in the response. A
    namesake does not get them unasked, as that may be somebody else.
    """
    entries, forgotten = await _reassigned(hass, caller, export, users)
    here = {HOUSEHOLD} | {PERSONAL + user.id for user in await hass.auth.async_get_users()}
    # Importing the file again must not take back what was given to someone the first time.
    items: list[MemoryItem | Tombstone] = [*entries, *forgotten]
    given = await memory.held_elsewhere([item for item in items if item.scope not in here])
    entries = [entry for entry in entries if entry.id not in given]
    forgotten = [tombstone for tombstone in forgotten if tombstone.id not in given]

    response: Json = {"imported": await memory.import_(entries, forgotten)}
    unknown: defaultdict[str, list[MemoryItem]] = defaultdict(list)
    for entry in entries:
        if entry.scope not in here:
            unknown[entry.scope].append(entry)
    if unknown:
        response["unknown_users"] = [
            {"user_id": scope.removeprefix(PERSONAL), "name": _name(own), "memories": len(own)}
            for scope, own in unknown.items()
        ]
    return response


async def _reassigned(
    hass: HomeAssistant, caller: Caller, export: Export, users: Mapping[str, str]
) -> Export:
    entries, forgotten = export
    present = {entry.scope for entry in entries} | {tombstone.scope for tombstone in forgotten}
    moves = {}
    for user_id, person in users.items():
        if PERSONAL + user_id not in present:
            raise TranslatedError("memory", "not_in_export", user=user_id)
        moves[PERSONAL + user_id], _ = await named_scope(hass, caller, person)
    return (
        [replace(e, scope=moves[e.scope]) if e.scope in moves else e for e in entries],
        [t._replace(scope=moves[t.scope]) if t.scope in moves else t for t in forgotten],
    )


def _name(entries: Sequence[MemoryItem]) -> str:
    """Return what a user was called. An export has that only as the speaker of their words."""
    facts = [entry for entry in entries if entry.kind is Kind.FACT and entry.speaker]
    speakers = Counter(entry.speaker for entry in facts or entries if entry.speaker)
    return next((name for name, _ in speakers.most_common(1)), "")
