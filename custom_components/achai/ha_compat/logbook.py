"""Read states and events with their contexts. Call this in the recorder's executor only.

The logbook's own reader has no limit on rows, and gives neither context ids nor a restart's mark.
"""

from collections.abc import Collection
from typing import Any

from homeassistant.components.recorder.db_schema import (
    EventData,
    Events,
    EventTypes,
    StateAttributes,
    States,
    StatesMeta,
)
from homeassistant.components.recorder.models import bytes_to_uuid_hex_or_none
from homeassistant.core import Context, HomeAssistant
from homeassistant.helpers.recorder import session_scope
from homeassistant.util.json import json_loads_object
from homeassistant.util.ulid import bytes_to_ulid_or_none, ulid_to_bytes_or_none
from sqlalchemy import select

type StateRow = tuple[float, str, dict[str, Any], Context, bool]
"""The time, state, attributes and context, and whether it is the first since a start or a purge."""
type EventRow = tuple[str, dict[str, Any], Context]
"""The type, data and context."""


def read_states(
    hass: HomeAssistant, entity_id: str, period: tuple[float, float], key: str, most: int
) -> list[StateRow]:
    """Return the newest changes of state, oldest first, after the row that the period began with.

    With the `key` of an attribute, every update is read, and has that attribute.
    """
    (start, end), updated, changed = period, States.last_updated_ts, States.last_changed_ts
    contexts = States.context_id_bin, States.context_user_id_bin, States.context_parent_id_bin
    with session_scope(hass=hass, read_only=True) as session:
        meta = session.scalar(select(StatesMeta.metadata_id).filter_by(entity_id=entity_id))
        if meta is None:
            return []
        newest = (
            select(updated, States.state, States.old_state_id, *contexts)
            .where(States.metadata_id == meta)
            .order_by(updated.desc(), States.state_id.desc())
        )
        if key:
            newest = newest.add_columns(StateAttributes.shared_attrs).outerjoin(
                StateAttributes, States.attributes_id == StateAttributes.attributes_id
            )
        within = newest.where(updated >= start, updated <= end)
        if not key:
            within = within.where(changed.is_(None) | (changed == updated))
        found = list(session.execute(within.limit(most)))
        if len(found) < most:
            found += session.execute(newest.where(updated < start).limit(1))
    return [
        (
            row[0] or 0,
            row[1] or "unavailable",  # An entity that was removed has no state.
            {key: json_loads_object(row[-1] or "{}").get(key)} if key else {},
            _context(*row[3:6]),
            row[2] is None,
        )
        for row in reversed(found)
    ]


def read_events(
    hass: HomeAssistant,
    types: Collection[str],
    period: tuple[float, float],
    context_id: str | None,
    most: int,
) -> list[EventRow]:
    """Return the first events of a context, or with none given the period's last, oldest first."""
    fired = Events.time_fired_ts
    contexts = Events.context_id_bin, Events.context_user_id_bin, Events.context_parent_id_bin
    query = (
        select(EventTypes.event_type, EventData.shared_data, *contexts)
        .select_from(Events)
        .join(EventTypes, Events.event_type_id == EventTypes.event_type_id)
        .outerjoin(EventData, Events.data_id == EventData.data_id)
        .where(EventTypes.event_type.in_(types), fired >= period[0], fired <= period[1])
        .limit(most)
    )
    if context_id is None:
        query = query.order_by(fired.desc(), Events.event_id.desc())
    elif binary := ulid_to_bytes_or_none(context_id):
        query = query.where(Events.context_id_bin == binary).order_by(fired, Events.event_id)
    else:
        return []
    with session_scope(hass=hass, read_only=True) as session:
        rows = list(session.execute(query))
    found = [(r[0] or "", json_loads_object(r[1] or "{}"), _context(*r[2:5])) for r in rows]
    return found if context_id else found[::-1]


def _context(id_: bytes | None, user: bytes | None, parent: bytes | None) -> Context:
    return Context(
        bytes_to_uuid_hex_or_none(user), bytes_to_ulid_or_none(parent), bytes_to_ulid_or_none(id_)
    )
