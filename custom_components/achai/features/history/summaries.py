"""What the history tools share: finding entities, asking the recorder, and wording numbers."""

import asyncio
import math
from collections.abc import Callable, Sequence
from contextlib import suppress

from homeassistant.core import HomeAssistant, State
from homeassistant.helpers.recorder import async_migration_in_progress, get_instance

from ...agent.encoding import Json
from ...agent.tool import Result, ToolError, object_schema
from ...home.catalog import Entity
from ...home.describe import label
from ...home.index import Home
from ...home.resolver import MOST_CANDIDATES, find
from ...home.target import read_target
from .periods import Period

HISTORY = "history__get_summary"
STATISTICS = "statistics__get_summary"
MOST_ENTITIES = 6
_PERIOD = {"type": "string", "description": "today, last 6 hours, last month, ISO date"}
SHOWN = object_schema(
    {"name": {"type": "string"}, "area": {"type": "string"}, "period": _PERIOD}, ["name"]
)
"""The schema that a model sees. Models do best with one name, though a list is accepted too."""

_COMMIT_SECONDS = 2


def has_recorder(hass: HomeAssistant) -> bool:
    """Return whether Home Assistant keeps a history."""
    return "recorder" in hass.config.components


def require_recorder(hass: HomeAssistant) -> None:
    """Raise `ToolError` if the recorder cannot be asked."""
    if not has_recorder(hass):
        raise ToolError("Home Assistant's recorder is not running, so nothing is on record.")
    if async_migration_in_progress(hass):
        raise ToolError("The recorder is upgrading its database. Try again later.")


async def wait_for_commit(hass: HomeAssistant) -> bool:
    """Return whether the recorder caught up in time. A door may have opened since its commit."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_COMMIT_SECONDS):
            await get_instance(hass).async_block_till_done()
        return True
    return False


def has_statistics(state: State) -> bool:
    """Return whether the recorder compiles statistics for the entity."""
    return state.domain == "sensor" and bool(state.attributes.get("state_class"))


def find_named(home: Home, names: list[str] | None, areas: list[str] | None) -> list[Entity]:
    """Return what the names fit. A name that fits nothing may be a kind, such as "energy"."""
    target = read_target(home, {"name": names or (), "area": areas or ()})
    try:
        return find(home, target)
    except ToolError:
        as_kind = read_target(home, {"device_class": names or (), "area": areas or ()})
        if len(target.names) != 1 or as_kind.unknown_kinds:
            raise
        return find(home, as_kind)


def labels(home: Home, entities: list[Entity]) -> list[str]:
    """Return the first few, for a model to choose from."""
    return [label(home, entity) for entity in entities[:MOST_CANDIDATES]]


async def summarise(
    home: Home, entities: list[Entity], period: Period, summary: Callable[[State], Json]
) -> Result:
    """Run `summary` for each entity in the recorder's executor. It may raise `ToolError`."""
    hass = home.hass
    require_recorder(hass)
    if len(entities) > MOST_ENTITIES:
        raise ToolError(
            f"{len(entities)} entities fit, and {MOST_ENTITIES} is the most. Give a name or area.",
            candidates=labels(home, entities),
        )
    subjects = [(label(home, entity), home.state(entity)) for entity in entities]
    recorder = get_instance(hass)
    data: Json = {"period": str(period)}
    if not await wait_for_commit(hass):
        data["note"] = "The recorder is behind: the latest is missing."

    found = data["entities"] = []
    for name, state in subjects:  # One job each, so that a cancelled call stops between them.
        try:
            if recorder.entity_filter and not recorder.entity_filter(state.entity_id):
                raise ToolError("It is excluded from the recorder, so nothing is on record.")
            found.append({"name": name} | await recorder.async_add_executor_job(summary, state))
        except ToolError as err:
            found.append({"name": name} | err.result.data)
    if failed := all("error" in entry for entry in found):
        data = {"error": found[0].pop("error") if len(found) == 1 else "None has data."} | data
    return Result(
        data,
        failed,
        targets=tuple(state.entity_id for _, state in subjects),
        reveals=tuple({entry["see"] for entry in found if "see" in entry}),
    )


def format_number(value: float, unit: str = "") -> str:
    """Return two decimals at most, or three digits of a value under one."""
    places = 2 if abs(value) >= 1 or not value else min(6, 2 - math.floor(math.log10(abs(value))))
    digits = f"{value:z.{places}f}".rstrip("0").rstrip(".")
    return f"{digits}{' ' if unit[:1].isalpha() else ''}{unit}"


def format_duration(seconds: float) -> str:
    """Return hours and minutes, or seconds for less than a minute."""
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{n} {unit}" for n, unit in ((hours, "h"), (minutes, "min")) if n)


def mean(weighted: Sequence[tuple[float, float]], *, angles: bool) -> float:
    """Return the weighted mean of (value, weight) pairs. That of the angles 350° and 10° is 0°."""
    if angles:
        east = sum(math.sin(math.radians(value)) * weight for value, weight in weighted)
        north = sum(math.cos(math.radians(value)) * weight for value, weight in weighted)
        return round(math.degrees(math.atan2(east, north)), 2) % 360
    total = sum(weight for _, weight in weighted)
    return sum(value * weight for value, weight in weighted) / total if total else weighted[-1][0]
