"""Finds when an entity was really switched, opened or set, in the recorder or in its live state.

A change is named by a word, such as "on" or "unlocked", which is a key of `[changes]` in
`causes.toml`. An outage, a restart and a new brightness are no changes.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

from homeassistant.const import EVENT_STATE_CHANGED
from homeassistant.core import Context, HomeAssistant, State
from homeassistant.helpers.recorder import async_migration_in_progress, get_instance

from ...home.catalog import Entity
from ...reflex.evidence import CONTACTS
from ..base.presence import is_out
from .summaries import has_recorder

MOST_ROWS = 2000
ABSENT = frozenset({"unavailable", "unknown"})
HEATERS = ("climate", "water_heater")
PEOPLE = ("person", "device_tracker")
HAZARDS = ("smoke", "gas", "carbon_monoxide", "moisture", "safety", "tamper")
MOTION = ("motion", "occupancy", "presence")
SWITCHED = (
    *("automation", "binary_sensor", "climate", "fan", "group", "humidifier", "input_boolean"),
    *("light", "media_player", "remote", "siren", "switch", "water_heater"),
)
PARTLY = {"open": "more_open", "closed": "more_closed"}
"""What a cover does when it moves, and is open both before and after."""

# The words for the active and the resting side, by domain. Those of `SWITCHED` are on and off.
_SIDES = {
    "alarm_control_panel": ("armed", "disarmed"),
    "lock": ("unlocked", "locked"),
    **dict.fromkeys(("cover", "valve"), ("open", "closed")),
    **dict.fromkeys(("vacuum", "lawn_mower"), ("running", "stopped")),
    **dict.fromkeys(PEOPLE, ("home", "away")),
}
_SENSOR_SIDES = {
    "lock": ("unlocked", "locked"),
    "moisture": ("wet", "dry"),
    "running": ("running", "stopped"),
    **dict.fromkeys(("door", "garage_door", "opening", "window"), ("open", "closed")),
    **dict.fromkeys(MOTION, ("motion", "still")),
    **dict.fromkeys(set(HAZARDS) - {"moisture"}, ("triggered", "clear")),
}
_RESTING = frozenset(
    "off standby closed closing locked locking disarmed disarming not_home away".split()
)
_UNDER_WAY = frozenset("opening closing locking unlocking arming disarming".split())


class _Row(NamedTuple):
    time: float
    state: str
    attributes: dict[str, Any]
    context: Context | None
    is_first: bool
    """What came just before it is not known, as after a restart."""


@dataclass(frozen=True, slots=True)
class Change:
    """One change of an entity."""

    entity: Entity
    word: str
    time: float
    context: Context | None
    """None if it is not known."""
    unseen: bool = False
    """The entity was only found so at `time`, after an outage, a restart or the record's start."""
    value: float | None = None
    """The temperature that was set."""
    previous: Change | None = field(default=None, repr=False, compare=False)


def sides(entity: Entity) -> tuple[str, str] | None:
    """Return the words for its active and its resting side, or None if it has no such states."""
    if entity.domain == "binary_sensor":
        known = _SENSOR_SIDES.get("door" if entity.role in CONTACTS else entity.device_class or "")
        return known or ("on", "off")
    return ("on", "off") if entity.domain in SWITCHED else _SIDES.get(entity.domain)


def word_for(entity: Entity, asked: str) -> str:
    """Return the entity's own word for what is asked: a lock that is "open" is "unlocked"."""
    if not (own := sides(entity)):
        return ""
    special = {
        "alarm_control_panel": ("triggered",),
        "media_player": ("playing", "paused"),
        **dict.fromkeys(HEATERS, ("up", "down", "set")),
    }
    if asked in (*own, *special.get(entity.domain, ())):
        return asked
    if asked == "triggered" and entity.domain in ("siren", "binary_sensor"):
        return own[0] if own[0] != "open" else ""
    return {"on": own[0], "open": own[0], "off": own[1], "closed": own[1]}.get(asked, "")


def word_of(entity: Entity, state: str, *, playback: bool = False) -> str:
    """Return the word for a state. With `playback`, a player is playing or paused, not on."""
    if state in ABSENT or not (own := sides(entity)):
        return ""
    if state in ("jammed", "triggered"):
        return state
    if playback:
        return "playing" if state in ("playing", "buffering") else "paused"
    if entity.domain in PEOPLE:
        return own[state != "home"]
    if entity.domain in ("vacuum", "lawn_mower"):
        return own[state not in ("cleaning", "mowing")]
    return own[state in _RESTING]


def is_under_way(state: State) -> bool:
    """Return whether a cover, a lock or an alarm is between two states."""
    return state.state in _UNDER_WAY


def can_read_recorder(hass: HomeAssistant) -> bool:
    """Return whether the recorder can be asked now."""
    return has_recorder(hass) and not async_migration_in_progress(hass)


def is_recorded(hass: HomeAssistant, entity_id: str) -> bool:
    """Return whether the recorder has the entity's past."""
    if not can_read_recorder(hass):
        return False
    recorder = get_instance(hass)
    return not recorder.entity_filter or recorder.entity_filter(entity_id)


async def read_changes(
    hass: HomeAssistant, entity: Entity, period: tuple[float, float], asked: str = ""
) -> list[Change]:
    """Return the changes up to the period's end, oldest first. The first may be before its start.

    Settings and playback count only if they are what is `asked` about.
    """
    settings = entity.domain in HEATERS and asked in ("up", "down", "set")
    key = "temperature" if settings else "in_zones" if entity.domain in PEOPLE else ""
    rows: list[_Row] = []
    if is_recorded(hass, entity.id):
        from ...ha_compat.logbook import read_states  # noqa: PLC0415  Only with a recorder.

        run = get_instance(hass).async_add_executor_job
        rows = [*map(_Row._make, await run(read_states, hass, entity.id, period, key, MOST_ROWS))]
    if (live := hass.states.get(entity.id)) and live.last_changed_timestamp <= period[1]:
        rows = _with_live(rows, live, period[1])
    if entity.domain in PEOPLE:
        rows = [*map(_at_home_or_not, rows)]
    changes = [*_switchings(entity, rows, playback=asked in ("playing", "paused"))]
    if settings:
        changes = sorted([*changes, *_settings(entity, rows)], key=lambda change: change.time)
    for at in range(1, len(changes)):
        changes[at] = replace(changes[at], previous=replace(changes[at - 1], previous=None))
    return changes


def _with_live(rows: list[_Row], live: State, end: float) -> list[_Row]:
    """Add the live state, if the recorder lacks it. Its context also knows the event behind it."""
    if rows and rows[-1].context and rows[-1].context.id == live.context.id:
        if rows[-1].state == live.state:
            return [*rows[:-1], rows[-1]._replace(context=live.context)]
    elif rows and rows[-1].time >= live.last_changed_timestamp - 0.001:
        return rows
    # After a later change of an attribute, the context is no longer that of the switching.
    context = live.context if live.last_updated == live.last_changed else None
    origin = context and context.origin_event
    is_own = (
        origin and origin.event_type == EVENT_STATE_CHANGED and origin.data["new_state"] is live
    )
    if old := origin.data["old_state"] if origin and is_own and not rows else None:
        rows = [_Row(old.last_changed_timestamp, old.state, dict(old.attributes), None, True)]
    attributes = dict(live.attributes) if live.last_updated_timestamp <= end else {}
    return [*rows, _Row(live.last_changed_timestamp, live.state, attributes, context, not rows)]


def _at_home_or_not(row: _Row) -> _Row:
    """Drop the zone, so that going from work to the shops is no change."""
    if row.state in ABSENT:
        return row
    person = State("person.any", row.state, {"in_zones": row.attributes.get("in_zones") or ()})
    return row._replace(state="not_home" if is_out(person) else "home")


def _switchings(entity: Entity, rows: Iterable[_Row], *, playback: bool) -> Iterator[Change]:
    """Yield the changes of state.

    HA keeps a command's context for five seconds, so the cause of a slow cover's "closed" is on
    the "closing" before it.
    """
    settled, gap, began = "", True, None
    for row in rows:
        gap |= row.is_first
        if row.state in ABSENT:
            gap, began = True, None
            continue
        if row.state == "pending":  # An alarm that waits for its code is still armed.
            continue
        word = word_of(entity, row.state, playback=playback)
        # A door that has begun to open has been open, even if it turns back.
        if row.state in _UNDER_WAY and (word, settled) != ("open", "closed"):
            began = began if began and began.word == word else _change(entity, word, row, gap)
            continue
        if word != settled:
            yield began if began and began.word == word else _change(entity, word, row, gap)
        elif began and word == "open":
            yield replace(began, word=PARTLY[began.word])
        settled, gap, began = word, False, None
    if began and began.word != settled:
        yield began


def _change(entity: Entity, word: str, row: _Row, unseen: bool) -> Change:
    return Change(entity, word, row.time, row.context, unseen)


def _settings(entity: Entity, rows: list[_Row]) -> Iterator[Change]:
    """Yield the changes of a thermostat's target, but not those that come with a new mode."""
    for before, row in pairwise(rows):
        old, new = before.attributes.get("temperature"), row.attributes.get("temperature")
        if row.is_first or row.state != before.state or old == new:
            continue
        if isinstance(old, int | float) and isinstance(new, int | float):
            yield Change(entity, "up" if new > old else "down", row.time, row.context, value=new)
