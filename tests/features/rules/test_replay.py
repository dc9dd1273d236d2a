"""A rehearsal equals what the live engine does, for random rules on a random history."""

import asyncio
import contextvars
import logging
import random
import time

import pytest
from homeassistant.components.homeassistant.exposed_entities import async_expose_entity
from homeassistant.components.recorder import get_instance
from homeassistant.components.recorder.db_schema import RecorderRuns
from homeassistant.components.recorder.util import session_scope
from homeassistant.const import WEEKDAYS
from homeassistant.util import dt as dt_util
from homeassistant.util.async_ import get_scheduled_timer_handles

from custom_components.achai.agent.request import Caller
from custom_components.achai.features.rules.rehearsal.read_back import rehearse
from custom_components.achai.features.rules.rule import (
    Begins,
    Finishes,
    Period,
    Situation,
    TimeOfDay,
)
from custom_components.achai.features.rules.running.triggers import Progress
from custom_components.achai.features.rules.running.watching import Watch
from custom_components.achai.home.index import HomeIndex

from .parts import rule

logging.getLogger("sqlalchemy.engine").setLevel(logging.WARNING)

DAYS, CHANGES, RULES = 3, 100, 100
POWER = "sensor.washer"
# For each family of entities: its states, and the attribute that has a number.
FAMILIES = {
    ("binary_sensor.a", "binary_sensor.b"): (["on", "off"], ""),
    ("cover.a",): (["open", "opening", "closed"], ""),
    ("person.a", "person.b"): (["home", "not_home", "Work"], ""),
    ("sensor.a", "sensor.b"): (["10", "20", "25.5", "30", "error"], ""),
    ("climate.a",): (["heat", "off"], "current_temperature"),
    (POWER,): (["0", "2", "7", "500", "1800"], ""),
}
IS_OURS = contextvars.ContextVar("is_ours", default=False)


def a_situation(dice):
    entities, (states, attribute) = dice.choice(list(FAMILIES.items()))
    entities = tuple(dice.sample(entities, dice.randint(1, len(entities))))
    every = dice.random() < 0.5
    if states[0].isdigit() or (attribute and dice.random() < 0.7):
        above, below = dice.choice([(20, None), (None, 20), (15, 28), (None, 27)])
        return Situation(entities, (), above, below, attribute, every)
    wanted = dice.sample(states, dice.randint(1, 2) if "open" in states else 1)
    return Situation(entities, ("unavailable",) if dice.random() < 0.1 else (*wanted,), every=every)


def a_time(dice):
    if dice.random() < 0.4:
        return TimeOfDay(dice.choice(["sunrise", "sunset"]), dice.choice([0, 0, -1800, 7200]))
    return TimeOfDay(dice.choice(["00:00", "02:30", "07:00", "12:15", "18:40", "23:00"]))


def a_period(dice):
    after, before = (a_time(dice) if dice.random() < 0.8 else None for _ in range(2))
    days = dice.sample(WEEKDAYS, 4) if after == before or dice.random() < 0.3 else ()
    return Period(after, None if after == before else before, tuple(days))


def a_rule(dice):
    begins = Begins(a_situation(dice), dice.choice([0, 0, 0, 60, 1200, 1200, 7200]))
    (trigger,) = dice.choices([begins, a_time(dice), Finishes(POWER)], [13, 5, 2])
    conditions = [dice.choice([a_situation, a_period])(dice) for _ in range(dice.randrange(3))]
    return rule(trigger, only=conditions)


def change(hass, dice, entity_id):
    states, attribute = next(kind for ids, kind in FAMILIES.items() if entity_id in ids)
    state = dice.choice(states) if dice.random() < 0.85 else dice.choice(["unavailable", "unknown"])
    attributes = {"noise": dice.randrange(2)}
    if attribute and state != "unavailable" and dice.random() < 0.9:
        attributes[attribute] = dice.choice([10, 20, 25.5, 30])
    if dice.random() < 0.05:  # As when its integration is reloaded.
        hass.states.async_remove(entity_id)
    else:
        hass.states.async_set(entity_id, state, attributes)


async def run_until(hass, freezer, moment):
    """Move the clock on, and stop at each timer that a rule has set."""
    while True:
        timers = get_scheduled_timer_handles(hass.loop)
        ours = (t for t in timers if not t.cancelled() and t.get_context().get(IS_OURS))
        wait = min((timer.when() - hass.loop.time() + 0.001 for timer in ours), default=1e9)
        left = moment - time.time()
        freezer.tick(max(0, min(wait, left)))
        for _ in range(3):
            await asyncio.sleep(0)
        if left <= wait:
            return


@pytest.fixture
def recorder_config():
    return {"auto_purge": False, "commit_interval": 100_000}


# In Berlin the clocks went forward on 29 March 2026, and back on 25 October.
@pytest.mark.parametrize(("seed", "first_day"), [(1, "2026-03-27"), (2, "2026-10-23")])
async def test_rehearsal_equals_the_live_engine(recorder_mock, core, freezer, seed, first_day):
    hass, dice = core, random.Random(seed)
    await hass.config.async_set_time_zone("Europe/Berlin")
    hass.config.latitude, hass.config.longitude = 52.5, 13.4
    freezer.move_to(f"{first_day} 20:07:00Z")
    entities = [entity_id for ids in FAMILIES for entity_id in ids]
    for entity_id in entities:
        hass.states.async_set(
            entity_id, next(s[0] for e, (s, _) in FAMILIES.items() if entity_id in e)
        )
        async_expose_entity(hass, "conversation", entity_id, True)
    freezer.tick(10)
    start = time.time()
    end = start + DAYS * 86_400

    rules = [a_rule(dice) for _ in range(RULES)]
    fired, progress = [[] for _ in rules], [Progress() for _ in rules]
    runs, left = [], {}
    token = IS_OURS.set(True)
    # HA runs three times, and in between is down for up to two hours.
    for stop in (start + 30 * 3600, start + 55 * 3600, end):
        began = time.time()
        watches = [
            Watch(hass, each, state, lambda *_, times=times: times.append(time.time()), list)
            for each, state, times in zip(rules, progress, fired, strict=True)
        ]
        for watch in watches:
            await watch.open()
        coming_back = [(began + dice.uniform(1, 400), entity_id) for entity_id in entities]
        changes = [(dice.uniform(began, stop), dice.choice(entities)) for _ in range(CHANGES)]
        # Some waits are to be running when it stops.
        changes += [(stop - dice.uniform(1, 600), entity_id) for entity_id in entities]
        for moment, entity_id in sorted(coming_back + changes):
            await run_until(hass, freezer, moment)
            if (state := left.pop(entity_id, None)) and dice.random() < 0.7:
                hass.states.async_set(entity_id, state.state, state.attributes)
            else:
                change(hass, dice, entity_id)
        await run_until(hass, freezer, stop)
        for watch in watches:
            watch.close()
        runs.append(RecorderRuns(start=dt_util.utc_from_timestamp(began), end=dt_util.utcnow()))
        left = {entity_id: hass.states.get(entity_id) for entity_id in entities}
        for entity_id in entities:
            hass.states.async_remove(entity_id)
        freezer.tick(dice.uniform(30, 7200))
    IS_OURS.reset(token)

    def record_runs():
        with session_scope(hass=hass) as session:
            session.add_all(runs)

    await get_instance(hass).async_block_till_done()
    await get_instance(hass).async_add_executor_job(record_runs)
    for entity_id in entities:
        hass.states.async_set(entity_id, "unknown")
    index = HomeIndex(hass)
    await index.start()
    index.stop()
    for each, times in zip(rules, fired, strict=True):
        rehearsal = await rehearse(index.view(Caller()), each, start, end)
        assert not rehearsal.problem
        # HA spreads its time triggers over half a second.
        assert list(rehearsal.times) == pytest.approx(times, abs=0.6, rel=0), each
    ran = {type(each.when) for each, times in zip(rules, fired, strict=True) if times}
    assert ran == {Begins, Finishes, TimeOfDay}
    assert sum(map(bool, fired)) > RULES / 3
