"""Read the recorder's database. Import and call this in the recorder's executor only."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import batched, pairwise
from typing import Any, Literal

from homeassistant.components.recorder import statistics
from homeassistant.components.recorder.db_schema import (
    Events,
    EventTypes,
    RecorderRuns,
    StateAttributes,
    States,
    StatesMeta,
)
from homeassistant.components.recorder.models import StatisticMeanType, process_timestamp
from homeassistant.const import MATCH_ALL
from homeassistant.core import HomeAssistant, State
from homeassistant.helpers.recorder import session_scope
from homeassistant.util import dt as dt_util
from homeassistant.util.json import json_loads_object
from sqlalchemy import func, select
from sqlalchemy.orm import Session

_HOUR = 3600
_SHORT_TERM = 300
_IDS_PER_QUERY = 500


@dataclass(frozen=True, slots=True)
class Row:
    """A state, from `time` until the next row."""

    time: float
    state: str
    attributes: dict[str, Any]
    is_first: bool = False
    """It follows no state: HA had just started, or the entity had just been added."""
    is_removed: bool = False


@dataclass(frozen=True, slots=True)
class Slice:
    """The statistics of an hour, or of five minutes."""

    start: float
    end: float
    low: float | None
    mean: float | None
    high: float | None
    change: float | None


@dataclass(frozen=True, slots=True)
class Series:
    """Slices that do not overlap, oldest first."""

    slices: list[Slice]
    unit: str
    angles: bool


def read_states(
    hass: HomeAssistant,
    entity_id: str,
    period: tuple[float, float],
    keys: Collection[str],
    *,
    every_update: bool,
    most: int,
) -> tuple[list[Row], bool]:
    """Return the newest rows, oldest first, and whether older ones were left out.

    The first is the state in which the period began, if that is known. The recorder's own
    functions cannot both limit the rows and see an attribute change, hence the query.
    """
    (start, end), updated = period, States.last_updated_ts
    with session_scope(hass=hass, read_only=True) as session:
        key = session.scalar(select(StatesMeta.metadata_id).filter_by(entity_id=entity_id))
        if key is None:
            return [], False
        newest = (
            select(updated, States.state, States.attributes_id, States.old_state_id)
            .where(States.metadata_id == key)
            .order_by(updated.desc(), States.state_id.desc())
        )
        within = newest.where(updated >= start, updated < end)
        if not every_update:
            changed = States.last_changed_ts
            within = within.where(changed.is_(None) | (changed == updated))
        found = list(session.execute(within.limit(most + 1)))
        if cut := len(found) > most:
            found.pop()
        else:
            found += session.execute(newest.where(updated < start).limit(1))
        attributes = _attributes(session, {row[2] for row in found} if keys else set(), keys)
    # An entity that was removed, as on each reload, has no state.
    rows = [
        Row(at or 0, state or "unavailable", attributes.get(id_, {}), old is None, not state)
        for at, state, id_, old in found
    ]
    return rows[::-1], cut


def _attributes(
    session: Session, ids: set[int | None], keys: Collection[str]
) -> dict[int | None, dict[str, Any]]:
    found: dict[int | None, dict[str, Any]] = {}
    query = select(StateAttributes.attributes_id, StateAttributes.shared_attrs)
    for batch in batched(ids - {None}, _IDS_PER_QUERY, strict=False):
        for id_, text in session.execute(query.where(StateAttributes.attributes_id.in_(batch))):
            whole = json_loads_object(text or "{}")
            found[id_] = {key: whole[key] for key in keys if key in whole}
    return found


def read_downtimes(hass: HomeAssistant, since: float) -> list[tuple[float, float]]:
    """Return when HA stopped and started again, oldest first. A crash leaves no gap."""
    query = select(RecorderRuns.start, RecorderRuns.end).order_by(RecorderRuns.start)
    with session_scope(hass=hass, read_only=True) as session:
        runs = session.execute(query).all()
    gaps = (
        (process_timestamp(stop or start).timestamp(), process_timestamp(start).timestamp())
        for (_, stop), (start, _) in pairwise(runs)
    )
    return [(stop, start) for stop, start in gaps if start > since]


def is_attribute_recorded(state: State, attribute: str) -> bool:
    """Return whether the recorder keeps an attribute. It does not keep a light's brightness."""
    left_out = state.state_info["unrecorded_attributes"] if state.state_info else ()
    return attribute not in left_out and MATCH_ALL not in left_out


def read_statistics(
    hass: HomeAssistant, entity_id: str, period: tuple[float, float]
) -> Series | None:
    """Return the period's statistics, or nothing if the entity has none at all."""
    if not (known := statistics.get_metadata(hass, statistic_ids={entity_id})):
        return None
    _, about = known[entity_id]

    def read(
        size: Literal["hour", "5minute"], a: float, b: float
    ) -> list[statistics.StatisticsRow]:
        since, until = dt_util.utc_from_timestamp(a), dt_util.utc_from_timestamp(b)
        found = statistics.statistics_during_period(
            hass, since, until, {entity_id}, size, None, {"min", "mean", "max", "sum", "change"}
        )
        return found.get(entity_id, [])

    start, end = period[0] // _SHORT_TERM * _SHORT_TERM, period[1]
    first_hour, first_whole_hour = start // _HOUR * _HOUR, -(-start // _HOUR) * _HOUR
    hours = read("hour", first_hour, end)
    # Five-minute rows stand in for an hour that the period cuts, or that is not compiled yet.
    tail = min(hours[-1]["end"] if hours else start, end // _HOUR * _HOUR)
    short = read("5minute", first_hour, min(first_whole_hour, end))
    short += read("5minute", max(first_whole_hour, tail), end)
    replaced = {row["start"] // _HOUR for row in short}
    rows = [row for row in hours if row["start"] // _HOUR not in replaced] + short

    # A row's own change counts from zero where the rows before it have been purged.
    total = next(((r.get("sum") or 0) - (r.get("change") or 0) for r in hours or short), 0)
    slices = []
    for row in sorted(rows, key=lambda row: row["start"]):
        change = None
        if (running := row.get("sum")) is not None:
            change, total = running - total, running
        if row["start"] >= start:
            levels = row.get("min"), row.get("mean"), row.get("max")
            slices.append(Slice(row["start"], row["end"], *levels, change))
    unit = statistics.get_display_unit(
        hass, entity_id, about["unit_class"], about["unit_of_measurement"]
    )
    return Series(slices, unit or "", about["mean_type"] is StatisticMeanType.CIRCULAR)


def read_change(
    hass: HomeAssistant, statistic_id: str, period: tuple[float, float]
) -> float | None:
    """Return what a meter has added, in kWh if it is energy. It reads only the period's ends."""
    start, end = map(dt_util.utc_from_timestamp, period)
    found = statistics.statistic_during_period(
        hass, start, end, statistic_id, {"change"}, {"energy": "kWh"}
    )
    change: float | None = found.get("change")
    return change


@dataclass(frozen=True, slots=True)
class Change:
    """A change of state, and whether an automation or a rule caused it."""

    time: float
    state: str
    automatic: bool


def read_oldest_time(hass: HomeAssistant) -> float | None:
    """Return when the oldest state that is still on record was written."""
    with session_scope(hass=hass, read_only=True) as session:
        return session.scalar(select(func.min(States.last_updated_ts)))


def read_changes(
    hass: HomeAssistant, entity_id: str, start: float, causes: Collection[str], most: int
) -> list[Change]:
    """Return the newest changes since `start`, oldest first.

    One is automatic if its context has a parent, or is that of an event of a type in `causes`.
    """
    updated, changed = States.last_updated_ts, States.last_changed_ts
    with session_scope(hass=hass, read_only=True) as session:
        kinds = select(EventTypes.event_type_id).where(EventTypes.event_type.in_(causes))
        # The type is read, not filtered on, so that the database looks up by context.
        kind_ids = set(session.scalars(kinds))
        rows = session.execute(
            select(updated, States.state, States.context_id_bin, States.context_parent_id_bin)
            .join(StatesMeta, States.metadata_id == StatesMeta.metadata_id)
            .where(StatesMeta.entity_id == entity_id, updated >= start)
            .where(changed.is_(None) | (changed == updated))
            .order_by(updated.desc(), States.state_id.desc())
            .limit(most)
        ).all()
        caused = set()
        events = select(Events.context_id_bin, Events.event_type_id)
        for batch in batched({row[2] for row in rows if not row[3]}, _IDS_PER_QUERY, strict=False):
            found = session.execute(events.where(Events.context_id_bin.in_(batch)))
            caused |= {context for context, kind in found if kind in kind_ids}
    return [
        Change(at or 0, state or "unavailable", bool(parent) or context in caused)
        for at, state, context, parent in reversed(rows)
    ]
