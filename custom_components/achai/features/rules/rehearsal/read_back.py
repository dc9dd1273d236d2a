"""Tries a rule on the home's own past, and reads it back with what came of that."""

import asyncio
import logging
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from homeassistant.const import ATTR_UNIT_OF_MEASUREMENT, STATE_UNAVAILABLE
from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.recorder import async_migration_in_progress, get_instance
from homeassistant.util import dt as dt_util

from ....agent.receipts import Receipt
from ....agent.request import Request
from ....home.index import Home
from ....store.receipts import read_receipt
from ...base.feature import Shared
from ...base.presence import person_of
from ..house import breaks
from ..rule import Begins, Finishes, HouseRule, Kept, Rule, Situation, TimeOfDay, watched_by
from ..running.triggers import entities_in, holds, may_watch
from ..service import MOST_RUNS
from ..wording import Wording
from .conflicts import conflicts
from .replay import Change, Past, held_at, replay

_LOGGER = logging.getLogger(__name__)

WEEK = 7 * 86_400
MOST_ROWS = 60_000
"""For all of a rule's entities together. It is a week of a sensor that reports every 10 seconds."""
_OFTEN_A_DAY = 25
_COMMIT_SECONDS = 2
_MOST_RECEIPTS = 3000


@dataclass(frozen=True, slots=True)
class Rehearsal:
    """When a rule would have run, in the part of a period that the history covers."""

    start: float
    end: float
    times: tuple[float, ...] = ()
    problem: Literal["", "no_recorder", "not_recorded", "hidden"] = ""
    entity_id: str = ""
    """The one that is not recorded."""


async def rehearse(
    home: Home, rule: Rule, start: float | None = None, end: float | None = None
) -> Rehearsal:
    """Return when it would have run, by default in the last week. Its own end is ignored."""
    found, past = await _read_past(home, rule, start, end)
    if found.problem:
        return found
    hass = home.hass
    times = await hass.async_add_executor_job(replay, hass, rule, past, found.start, found.end)
    return replace(found, times=tuple(times))


async def read_back(
    shared: Shared, request: Request, rule: Rule | HouseRule, others: Iterable[Kept]
) -> str:
    """Return the rule in words, what it would have done and clashes with, and "Keep it?"."""
    home, language = shared.index.view(request.caller), request.phrases.language
    person = person_of(home.hass, request.caller.person.id) if request.caller.person else None
    words = Wording(home, language, person.entity_id if person else "")
    said = words.sentence(words.rule(rule))
    notes = [*_present(words, rule), *await conflicts(words, request.caller, rule, others)]
    if isinstance(rule, Rule):
        past = say_rehearsal(home, rule, await rehearse(home, rule), language)
    else:  # It counts everybody's requests.
        past = await _say_refusals(shared, words, rule) if request.caller.is_admin else ""
    return words.phrases.sentences([said, past, *notes, words.say("rehearsal.keep")])


def say_rehearsal(home: Home, rule: Rule, rehearsal: Rehearsal, language: str) -> str:
    """Return "That would have run 9 times last week, most recently yesterday at 18:40."."""
    words = Wording(home, language)
    if rehearsal.problem:
        return words.line(f"rehearsal.{rehearsal.problem}", name=words.name(rehearsal.entity_id))
    count, seconds = len(rehearsal.times), rehearsal.end - rehearsal.start
    span = words.say("rehearsal.week")
    if seconds < WEEK - 3600:
        span = words.say("rehearsal.since", moment=words.moment(rehearsal.start, bare=True))
    if not count:
        return words.line("rehearsal.never", span=span)
    if rule.once and isinstance(rule.when, TimeOfDay):
        return ""
    daily = round(count / max(seconds / 86_400, 1))
    key = {1: "once", 2: "twice"}.get(count, "often" if daily >= _OFTEN_A_DAY else "times")
    values = {"count": count, "daily": daily, "moment": words.moment(rehearsal.times[-1])}
    if rule.once:
        return words.line("rehearsal.chance", **values)
    times = rehearsal.times
    runs_away = any(
        last - first < within
        for within, most in MOST_RUNS.items()
        for first, last in zip(times, times[most:], strict=False)
    )
    said = words.line(f"rehearsal.{key}", span=span, **values)
    return words.phrases.sentences([said, words.line("rehearsal.runaway") if runs_away else ""])


def _present(words: Wording, rule: Rule | HouseRule) -> list[str]:
    """Say why it will not run now, where somebody might expect it to."""
    if isinstance(rule, HouseRule) or isinstance(rule.when, TimeOfDay):
        return []
    if not (states := _states(words.home, entities_in(rule.when))):
        return []
    if isinstance(rule.when, Begins):
        situation = rule.when.situation
        # Nobody expects "when Ann gets home" to run now, nor "when the lamp goes off".
        may_surprise = states[0].domain != "person" and "off" not in situation.states
        if may_surprise and (all if situation.every else any)(holds(situation, s) for s in states):
            return [words.line("rehearsal.already")]
    silent = [state.entity_id for state in states if state.state == STATE_UNAVAILABLE]
    return [words.line("rehearsal.silent", name=words.name(id_)) for id_ in silent[:1]]


def _states(home: Home, entity_ids: Sequence[str]) -> list[State] | None:
    """Return the live states, or None unless the caller may know them all."""
    if not all(may_watch(home, home.caller, id_) for id_ in entity_ids):
        return None
    return [home.hass.states.get(id_) or State(id_, STATE_UNAVAILABLE) for id_ in entity_ids]


async def _read_past(
    home: Home, rule: Rule | HouseRule, start: float | None, end: float | None
) -> tuple[Rehearsal, Past]:
    """Return the history of what a rule watches, and the period that it covers."""
    hass = home.hass
    # The end is left out, and a door may have opened within this tick of the clock.
    end = dt_util.utcnow().timestamp() + 0.001 if end is None else end
    whole = Rehearsal(end - WEEK if start is None else start, end)
    nothing = Past((), ())
    if (states := _states(home, watched_by(rule))) is None:
        return replace(whole, problem="hidden"), nothing
    failed = replace(whole, problem="no_recorder") if states else whole
    if "recorder" not in hass.config.components or async_migration_in_progress(hass):
        return failed, nothing
    recorder = get_instance(hass)
    with suppress(TimeoutError):  # It commits only every few seconds.
        async with asyncio.timeout(_COMMIT_SECONDS):
            await recorder.async_block_till_done()
    try:
        return await recorder.async_add_executor_job(_read, hass, rule, states, whole)
    except Exception:
        _LOGGER.exception("The recorder could not be read to rehearse a rule")
        return failed, nothing


def _read(
    hass: HomeAssistant, rule: Rule | HouseRule, states: list[State], whole: Rehearsal
) -> tuple[Rehearsal, Past]:
    from ....ha_compat import recorder  # noqa: PLC0415  Only with a recorder.

    situations = [each for each in rule.conditions if isinstance(each, Situation)]
    match rule:
        case Rule(when=Begins(situation)):
            situations.append(situation)
        case Rule(when=Finishes(sensor)):
            situations.append(Situation((sensor,)))
    is_recorded = get_instance(hass).entity_filter or (lambda _: True)
    changes: list[Change] = []
    known_since, start = {}, whole.start
    for number, state in enumerate(states):
        id_ = state.entity_id
        keys = {s.attribute for s in situations if s.attribute and id_ in s.entities}
        rows, cut = recorder.read_states(
            hass,
            id_,
            (whole.start, whole.end),
            keys | {ATTR_UNIT_OF_MEASUREMENT},
            every_update=bool(keys),
            most=(MOST_ROWS - len(changes)) // min(len(states) - number, 2) or 1,
        )
        if not rows and state.last_updated_timestamp < whole.start:  # Its last row was purged.
            rows = [recorder.Row(state.last_updated_timestamp, state.state, state.attributes)]
        kept = (recorder.is_attribute_recorded(state, key) for key in keys)
        if not (rows and is_recorded(id_) and all(kept)):
            return replace(whole, problem="not_recorded", entity_id=id_), Past((), ())
        known_since[id_] = rows[0].time
        start = max(start, rows[0].time) if cut else start
        at, context = state.last_updated, state.context  # Making these anew is slow.
        for row in rows:
            was = State(id_, row.state, row.attributes, at, at, at, context)
            changes.append(Change(row.time, id_, None if row.is_removed else was, row.is_first))
    # Where one entity is enough, a newer one beside it takes nothing away.
    starts = ((max if s.every else min)(known_since[id_] for id_ in s.entities) for s in situations)
    past = Past(changes, recorder.read_downtimes(hass, whole.start))
    return replace(whole, start=max([start, *starts])), past


async def _say_refusals(shared: Shared, words: Wording, rule: HouseRule) -> str:
    """Say how many of last week's requests a house rule would have refused, if that is known."""
    covered, past = await _read_past(words.home, rule, None, None)
    if covered.problem:
        return ""

    def job(sql: sqlite3.Connection) -> list[Receipt]:
        query = """SELECT * FROM (SELECT * FROM receipts ORDER BY rowid DESC LIMIT ?)
            WHERE time >= ? AND status = 'succeeded' ORDER BY time"""
        rows = sql.execute(query, (_MOST_RECEIPTS, covered.start))
        return [receipt for receipt in map(read_receipt, rows) if receipt.effects]

    hass, requests = shared.hass, {}
    for receipt in await shared.database.run(job):
        await asyncio.sleep(0)
        # What was only scheduled has a receipt of its own when it is done.
        effects = (e for e in receipt.effects if "__" not in e.action or e.action == "iot__set")
        if _binds(hass, rule, receipt) and any(breaks(words.home, rule, e) for e in effects):
            past.skip_to(receipt.time)
            if held_at(hass, rule.conditions, receipt.time, past.state_of):
                requests[receipt.request_id] = receipt.time
    if not requests:
        return words.line("rehearsal.refused_never")
    key = "rehearsal.refused" if len(requests) > 1 else "rehearsal.refused_once"
    return words.line(key, count=len(requests), moment=words.moment(max(requests.values())))


def _binds(hass: HomeAssistant, rule: HouseRule, receipt: Receipt) -> bool:
    """Return whether the receipt shows that a user or a room that the rule is for has asked."""
    kind, _, who = receipt.caller.partition(":")
    if rule.users and (who if kind == "user" else receipt.sender) not in rule.users:
        return False
    if not rule.from_areas:
        return True
    if entry := er.async_get(hass).async_get(who):
        return er.async_get_effective_area_id(hass, entry) in rule.from_areas
    device = dr.async_get(hass).async_get(who)
    return bool(device and dr.async_get_effective_area_id(hass, device) in rule.from_areas)
