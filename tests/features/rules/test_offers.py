"""The watches and habits that the Rules page offers."""

import logging
from datetime import timedelta

import pytest
from homeassistant.core import Context
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import async_fire_time_changed
from pytest_homeassistant_custom_component.components.recorder.common import (
    async_wait_recording_done,
)

from custom_components.achai.features.rules import habits
from demo.past import record
from tests.client import Client

logging.getLogger("sqlalchemy.engine").setLevel(logging.WARNING)


@pytest.fixture
def connect(hass, hass_ws_client):
    return lambda user: Client.of(user, hass, hass_ws_client)


async def offered(client, **fields):
    return {o["offer_id"]: o for o in (await client.send("rules/offers", **fields))["items"]}


def nightly(entity_id, context=Context, states=("on", "off")):
    """Yield two weeks in which it goes off between 22:30 and 23:00, on all nights but two."""
    for day in range(1, 16):
        midnight = dt_util.start_of_local_day(dt_util.now().date() - timedelta(days=day))
        off = 600 if day in (3, 6) else 1351 + day * 11 % 28
        for minute, state in zip((300 + day * 97 % 280, off), states, strict=True):
            yield dt_util.as_utc(midnight + timedelta(minutes=minute)), entity_id, state, context()


async def add_watchable(house):
    """Add a leak sensor with a battery that is not exposed, a smoke alarm, a door and a person."""
    for name, kind in (("Leak", "moisture"), ("Smoke", "smoke"), ("Door", "door")):
        await house.add(
            f"binary_sensor.{kind}", f"Cellar {name}", None, "off", {"device_class": kind}
        )
    cell = {"device_class": "battery", "unit_of_measurement": "%"}
    await house.add("sensor.cell", "Cellar Leak Battery", None, "50", cell, exposed=False)
    for entity_id in ("binary_sensor.moisture", "sensor.cell"):
        er.async_get(house.hass).async_update_entity(entity_id, device_id=house.satellite)
    house.hass.states.async_set("person.ann", "home", {"user_id": house.owner.id})


async def test_each_watch_is_kept_by_one_click_and_then_tells(furnished, connect, freezer):
    await add_watchable(furnished)
    house, hass = await furnished.start(model=False), furnished.hass
    client = await connect(house.owner)
    offers = await offered(client)
    assert [o["kind"] for o in offers.values()] == ["smoke", "leak", "door", "battery", "silent"]
    assert offers["watch:battery"]["about"][0].endswith("Cellar Leak Battery.")
    for offer_id in offers:
        assert (await client.send("rules/offers/keep", offer_id=offer_id))["status"] == "done"
    assert await offered(client) == {}
    assert (await client.send("rules/offers/keep", offer_id="watch:leak"))["code"] == "no_offer"

    for entity_id, state, seconds, tells in (
        ("binary_sensor.smoke", "on", 0, True),
        ("binary_sensor.moisture", "on", 0, True),
        ("sensor.cell", "9", 0, True),
        ("binary_sensor.door", "on", 0, False),
        ("person.ann", "Work", 0, True),
        ("binary_sensor.door", "off", 0, False),
        ("binary_sensor.door", "on", 601, True),
        ("binary_sensor.moisture", "unavailable", 86_401, True),
    ):
        house.sql("DELETE FROM receipts")
        hass.states.async_set(entity_id, state, hass.states.get(entity_id).attributes)
        await hass.async_block_till_done()
        freezer.tick(seconds + 1)
        async_fire_time_changed(hass)
        await hass.async_block_till_done()
        assert house.statuses() == ["succeeded"] * tells, (entity_id, state)

    await house.add("binary_sensor.sink", "Sink", None, "on", {"device_class": "moisture"})
    (offer,) = (await offered(await connect(house.owner))).values()
    assert offer["about"] == ["Watches: the Sink.", "Wet right now: the Sink."]


async def test_who_is_offered_what(furnished, connect, member, hass_read_only_user):
    await add_watchable(furnished)
    furnished.expose("binary_sensor.smoke", False)
    trigger = {"trigger": "state", "entity_id": "binary_sensor.moisture", "to": "on"}
    automation = {"triggers": trigger, "actions": {"event": "wet"}}
    assert await async_setup_component(furnished.hass, "automation", {"automation": automation})
    house = await furnished.start(model=False)
    admin, other = await connect(house.owner), await connect(member)
    await other.send("rules/offers/keep", offer_id="watch:silent")
    await other.send("rules/offers/dismiss", offer_id="watch:battery")
    await house.restart()
    assert not {"watch:silent", "watch:battery"} & (await offered(other)).keys()
    assert list(await offered(admin)) == ["watch:door", "watch:battery", "watch:silent"]
    assert await offered(await connect(hass_read_only_user)) == {}


async def test_only_what_people_did_and_may_leave_to_a_rule_is_a_habit(
    recorder_mock, furnished, connect, monkeypatch
):
    hass = furnished.hass

    def caused_by(event_type):
        def context():
            hass.bus.async_fire(event_type, context=(made := Context()))
            return made

        return context

    furnished.expose("fan.study", False)
    for entity_id, context in {
        "light.desk": Context,
        "light.counter": lambda: Context(furnished.owner.id),
        "light.lounge": lambda: Context(parent_id=Context().id),
        "light.bedroom": caused_by("automation_triggered"),
        "light.floor_lamp": caused_by("achai_rule_fired"),
        "light.ceiling": Context,
        "fan.study": Context,
    }.items():
        record(hass, nightly(entity_id, context))
    record(hass, nightly("switch.coffee", states=("unavailable", "off")))
    record(hass, nightly("cover.garage", states=("closed", "open")))
    automation = {
        "triggers": {"trigger": "time", "at": "23:30"},
        "actions": {"action": "light.turn_off", "target": {"entity_id": "light.ceiling"}},
    }
    assert await async_setup_component(hass, "automation", {"automation": automation})
    await async_wait_recording_done(hass)
    house = await furnished.start(model=False)
    client = await connect(house.owner)
    offers = {o["text"]: o for o in (await offered(client)).values()}
    counter, desk = (
        f"Turn off the {n} at 11 pm every day." for n in ("Counter Light", "Desk Lamp")
    )
    assert sorted(offers) == [counter, desk]
    (why,) = offers[desk]["about"]
    assert why.startswith("You switched the Desk Lamp off between 10:30 pm and 11 pm on 1")

    await client.send("rules/offers/keep", offer_id=offers[desk]["offer_id"])
    await client.send("rules/offers/dismiss", offer_id=offers[counter]["offer_id"])
    assert await offered(client) == {}
    (rule,) = (await (await client.subscribe("rules/subscribe"))())["items"]
    assert "11 pm" in rule["text"]
    assert "Desk Lamp" in rule["text"]

    for limit in ("MOST_ENTITIES", "MOST_ROWS"):
        with monkeypatch.context() as patched:
            patched.setattr(habits, limit, 1)
            found = await habits.search(hass, ["light.desk", "light.counter"])
        assert [habit.entity_id for habit in found] == ["light.desk"]
    await hass.services.async_call("automation", "turn_off", {"entity_id": "all"}, blocking=True)
