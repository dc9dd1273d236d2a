"""What a rule would have done, by a real recorder."""

import logging

import pytest
from homeassistant.components.recorder import get_instance
from homeassistant.components.recorder.db_schema import RecorderRuns, States
from homeassistant.components.recorder.util import session_scope
from homeassistant.core import Context
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.components.recorder.common import (
    async_wait_recording_done,
)

from custom_components.achai.agent.request import Caller, Request
from custom_components.achai.features.rules.rehearsal import read_back as rehearsal
from custom_components.achai.features.rules.rehearsal.read_back import read_back, rehearse
from custom_components.achai.features.rules.rule import Finishes, HouseRule

from .parts import between, do, is_, put, rule, view, when

DOOR, POWER = "binary_sensor.back", "sensor.washer"
OPENS = when(DOOR, "on")
# The clocks went forward in Berlin on Sunday 29 March 2026.
START, NOW = "03-20 12:00", "03-31 12:20"

logging.getLogger("sqlalchemy.engine").setLevel(logging.WARNING)


def at(text):
    return dt_util.as_utc(dt_util.parse_datetime(f"2026-{text}"))


@pytest.fixture
def recorder_config():
    return {"exclude": {"entities": ["binary_sensor.excluded"]}, "auto_purge": False}


@pytest.fixture
async def recorded(recorder_mock, unfurnished, freezer):
    """Give a home with a door. Its `live` takes "time state" lines for an entity."""
    house, hass = unfurnished, unfurnished.hass
    await hass.config.async_set_time_zone("Europe/Berlin")
    freezer.move_to(at(START))
    put(house, DOOR, "Back Door", "off", device_class="door")
    put(house, POWER, "Washer Power", "0", unit_of_measurement="kW")

    def live(entity_id, lines):
        for line in lines.split(", "):
            moment, _, state = line.rpartition(" ")
            freezer.move_to(at(moment))
            hass.states.async_set(entity_id, state, hass.states.get(entity_id).attributes)
        freezer.move_to(at(NOW))

    house.live = live
    return await house.start(model=False)


async def heard(house, new, user=None, language="en"):
    """Return the read-back without the rule's own words."""
    await house.hass.async_block_till_done()
    request = Request("", Caller(user or house.owner), "test", "c", language, Context(), "agent")
    text = await read_back(house.entry.runtime_data.shared, request, new, [])
    return text.partition(". " if language == "en" else "。")[2]


async def times(house, new):
    found = await rehearse(view(house), new)
    return [f"{dt_util.as_local(dt_util.utc_from_timestamp(t)):%m-%d %H:%M}" for t in found.times]


async def test_it_says_how_often_and_when(recorded):
    recorded.live(
        DOOR,
        "03-21 09:00 on, 03-21 09:01 off, 03-26 09:00 on, 03-26 09:30 off, 03-27 23:00 on, "
        "03-27 23:01 off, 03-28 10:00 unavailable, 03-28 10:05 on, 03-28 10:06 off, "
        "03-30 18:40 on",
    )
    recorded.live(POWER, "03-29 10:00 1.8, 03-29 10:30 0, 03-29 10:32 0.4, 03-29 11:00 0.001")
    already = "That is so already, so it will wait for the next time. Keep it?"

    assert await heard(recorded, rule(OPENS)) == (
        f"That would have run 3 times last week, most recently yesterday at 6:40 pm. {already}"
    )
    assert await heard(recorded, rule(when(DOOR, "off")), language="zh") == (
        "过去一周，这条规则会触发3次，最近一次是3月28日周六上午10点06分。要保留吗？"
    )
    assert await heard(recorded, rule(OPENS, once=True)) == (
        f"The last time that happened was yesterday at 6:40 pm. {already}"
    )
    assert await heard(recorded, rule(when(POWER, above=2))) == (
        "That would never have run last week. Keep it?"
    )
    assert await times(recorded, rule(when(DOOR, "on", 600))) == ["03-26 09:10", "03-30 18:50"]
    assert await times(recorded, rule(OPENS, only=[between("22:00", "06:00")])) == ["03-27 23:00"]
    assert await times(recorded, rule(Finishes(POWER))) == ["03-29 11:05"]
    assert await times(recorded, rule("09:15", only=[is_(DOOR, "on")])) == [
        "03-26 09:15",
        "03-31 09:15",
    ]
    # On Sunday there was no half past two.
    assert await times(recorded, rule("02:30", only=[between(days="sat sun mon")])) == [
        "03-28 02:30",
        "03-30 02:30",
    ]


async def test_a_restart_is_no_event_and_a_wait_outlasts_it(recorded):
    recorded.live(DOOR, "03-26 06:50 on, 03-26 07:31 unavailable, 03-26 07:31:20 on")
    recorded.live(DOOR, "03-26 09:00 off, 03-27 08:00 on")
    await async_wait_recording_done(recorded.hass)

    def restart_twice():
        with session_scope(hass=recorded.hass) as session:
            session.add(RecorderRuns(start=at(START), end=at("03-26 06:55")))
            session.add(RecorderRuns(start=at("03-26 07:31"), end=at("03-27 07:59")))
            session.add(RecorderRuns(start=at("03-27 08:00")))
            firsts = [at(text).timestamp() for text in ("03-26 07:31", "03-27 08:00")]
            rows = session.query(States).filter(States.last_updated_ts.in_(firsts))
            rows.update({"old_state_id": None})

    await get_instance(recorded.hass).async_add_executor_job(restart_twice)

    assert await times(recorded, rule(OPENS)) == ["03-26 06:50"]
    assert await times(recorded, rule(when(DOOR, "on", 600))) == ["03-26 07:31"]
    assert await times(recorded, rule("07:00", only=[between(days="wed thu")])) == ["03-25 07:00"]


async def test_it_says_what_it_cannot_know(recorded, freezer, monkeypatch):
    await recorded.add(
        "light.desk", "Desk Lamp", None, "on", {"supported_color_modes": ["brightness"]}
    )
    put(recorded, "binary_sensor.excluded", "Attic Door", "off")
    flaps = (f"03-30 {n // 60:02}:{n % 60:02} {'off' if n % 2 else 'on'}" for n in range(420))
    recorded.live(DOOR, ", ".join(flaps))
    freezer.move_to(at("03-30 08:00"))
    put(recorded, "binary_sensor.new", "Shed Door", "unavailable")
    freezer.move_to(at(NOW))

    assert await heard(recorded, rule(OPENS)) == (
        "That would have run 210 times last week. That is a lot: about 30 times a day. Keep it?"
    )
    assert await heard(recorded, rule(when("binary_sensor.new", "on"))) == (
        "That would never have run since yesterday at 8 am, which is as far back as I can look. "
        "The Shed Door is unavailable right now. Keep it?"
    )
    for unknown, name in [
        (when("binary_sensor.excluded", "on"), "the Attic Door"),
        (when("light.desk", below=1, attribute="brightness"), "the Desk Lamp"),
    ]:
        assert f"as I have no history of {name}." in await heard(recorded, rule(unknown))

    monkeypatch.setattr(rehearsal, "MOST_ROWS", 20)
    assert (await heard(recorded, rule(OPENS))).startswith(
        "That would have run 9 times since yesterday at 6:40 am, which is as far back as I can look"
    )

    monkeypatch.setattr(rehearsal, "MOST_ROWS", 1000)
    recorded.live(POWER, ", ".join(f"03-31 09:00:{n:02} {n % 2}" for n in range(50)))
    assert "I would have paused it." in await heard(recorded, rule(when(POWER, above=0.5)))

    blind = await recorded.hass.auth.async_create_user("Blind", group_ids=[])
    assert await heard(recorded, rule(when(DOOR, "off")), blind) == (
        "I can't try it on the past, as it depends on a device that I can't see. Keep it?"
    )


async def test_without_a_recorder_only_times_are_rehearsed(house):
    assert await heard(house, rule(when("binary_sensor.window", "off"))) == (
        "I can't try it on the past, as the recorder isn't available. Keep it?"
    )
    assert "run 7 times last week" in await heard(house, rule("07:00", do("turn_on", "light.desk")))


async def test_a_house_rule_is_tried_on_the_receipts(house, member, freezer):
    await house.hass.config.async_set_time_zone("Europe/Berlin")
    for moment, degrees in [("03-20 19:00", 26), ("03-29 09:00", 25), ("03-30 19:00", 24)]:
        freezer.move_to(at(moment))
        await house.say(f"set the lounge AC to {degrees} degrees")
        await house.say("set the lounge AC to 20 degrees")
    freezer.move_to(at(NOW))
    limit = {
        "entities": ("climate.lounge",),
        "forbids": "setting",
        "setting": "temperature",
        "above": 23,
    }

    assert "refused 2, most recently yesterday at 7 pm." in await heard(house, HouseRule(**limit))
    mornings = HouseRule(**limit, conditions=(between(before="12:00"),))
    assert "refused one, on Sunday 29 March at 9 am." in await heard(house, mornings)
    assert "refused none" in await heard(house, HouseRule(**limit, users=(member.id,)))
    assert await heard(house, HouseRule(**limit), member) == "Keep it?"
