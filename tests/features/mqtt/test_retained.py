"""Retained messages and old values, across reloads and reconnects."""

import asyncio
import json
import time
from itertools import groupby

import pytest
from homeassistant.components import mqtt

from custom_components.achai.features.mqtt import live
from custom_components.achai.features.mqtt.store import Reading
from tests.broker import until
from tests.features.mqtt.conftest import PUMP, TEMP, either_connection
from tests.features.mqtt.test_devices import answering

FREEZER = TEMP | {"name": "freezer", "topic": "t/freezer"}
MARKER = {"name": "marker", "topic": "t/marker", "type": "int"}
SENSOR, SWITCH, DAY = "sensor.freezer", "switch.garden_pump", 86400


async def caught_up(site):
    """Return once Achai has heard all that the broker sent before."""
    await until(lambda: site.hub.broker.connected)
    await site.hub.broker.settle()
    number = str(time.monotonic_ns())
    await site.peer.publish("t/marker", number)
    await site.shows("sensor.marker", number)
    await site.hub.history.flush()


async def away(site, *retained, change=None):
    """Unload Achai, publish these meanwhile, and set it up again."""
    entries, entry_id = site.hass.config_entries, site.house.entry.entry_id
    await entries.async_unload(entry_id)
    for topic, payload in retained:
        await site.peer.publish(topic, payload, retain=True)
    if change:
        site.house.sql(change)
    await entries.async_setup(entry_id)
    await site.hass.async_block_till_done()
    await caught_up(site)


def readings(site, device="freezer"):
    query = "SELECT value FROM readings WHERE device = ? ORDER BY rowid"
    return [value for (value,) in site.house.sql(query, device)]


@either_connection
@pytest.mark.parametrize("heard_live", [False, True])
async def test_a_replay_is_no_reading_but_a_change_is(site, heard_live):
    if not heard_live:
        await (await site.broker.client()).publish("t/freezer", "-18", retain=True)
    house = await site.start(FREEZER, MARKER)
    if heard_live:
        await site.peer.publish("t/freezer", "-18", retain=True)
    await site.shows(SENSOR, "-18.0")
    await site.peer.publish("t/freezer", "4")
    await site.shows(SENSOR, "4.0")
    for _ in range(2):
        await away(site)
        assert (house.state(SENSOR), readings(site)) == ("4.0", [-18, 4])
    await away(site, change="DELETE FROM marks WHERE kind = 'iot'")  # As 0.1.0 left it.
    assert (house.state(SENSOR), readings(site)) == ("4.0", [-18, 4])

    await away(site, ("t/freezer", "-7"))
    await away(site)
    assert (house.state(SENSOR), readings(site)) == ("-7.0", [-18, 4, -7])
    assert "age_seconds" not in await site.get("freezer")
    said = await house.say("what is the freezer")
    assert said == "The Freezer last reported -7.0°C, but I don't know how long ago."


@either_connection
async def test_a_device_may_go_back_to_an_earlier_value_while_achai_is_away(site):
    await (await site.broker.client()).publish("t/pump", "ON", retain=True)
    house = await site.start(PUMP, MARKER)
    await site.shows(SWITCH, "on")
    await site.peer.publish("t/pump", "OFF", retain=True)
    await site.shows(SWITCH, "off")
    await away(site, ("t/pump", "ON"))
    assert (house.state(SWITCH), readings(site, "garden_pump")) == ("on", ["on", "off", "on"])


@either_connection
async def test_a_reconnect_brings_no_old_value_back(site, monkeypatch):
    monkeypatch.setattr(live, "FIRST_PAUSE", 60)  # It drops before the broker can be asked.
    house = await site.start(FREEZER, MARKER)
    await site.peer.publish("t/freezer", "-18", retain=True)
    await site.peer.publish("t/freezer", "4")
    await site.shows(SENSOR, "4.0")
    for retained, state, stored in (("-18", "4.0", [-18, 4]), ("9", "9.0", [-18, 4, 9])):
        await site.broker.hang()
        site.peer = await site.broker.client()
        await site.broker.drop_hung()
        await site.shows(SENSOR, "unavailable")
        if retained == "9":
            await site.peer.publish("t/freezer", retained, retain=True)
        await caught_up(site)
        assert house.state(SENSOR) == state
        assert readings(site) == stored


@pytest.mark.parametrize("site", ["shared"], indirect=True)
async def test_other_listeners_in_home_assistant_get_no_replay_on_our_account(site):
    house, heard = await site.start(FREEZER, MARKER), []
    await mqtt.async_subscribe(site.hass, "t/+", heard.append)
    await site.peer.publish("t/freezer", "-18", retain=True)
    await site.peer.publish("t/freezer", "4")
    await site.shows(SENSOR, "4.0")
    assert not site.hub.broker.ask_for_retained("t/freezer")
    await away(site)
    # A broker may deliver a report once for each subscription that matches it.
    changes = [value for value, _ in groupby(readings(site))]
    assert (house.state(SENSOR), changes) == ("4.0", [-18, 4])


@either_connection
async def test_a_retained_will_does_not_outlast_a_later_birth(site):
    await (await site.broker.client()).publish("t/lwt", "offline", retain=True)
    house = await site.start(PUMP | {"availability_topic": "t/lwt"}, MARKER)
    await site.shows(SWITCH, "unavailable")
    await away(site)
    assert house.state(SWITCH) == "unavailable"
    await site.peer.publish("t/lwt", "online")
    await site.shows(SWITCH, "unknown")
    await away(site)
    assert house.state(SWITCH) == "unknown"


async def test_an_old_value_is_given_with_its_age(site, hass_ws_client):
    house = await site.start(FREEZER, PUMP, MARKER, iot_keep_days=2)
    await site.peer.publish("t/freezer", "-18", retain=True)
    await site.peer.publish("t/freezer", "4")
    await site.peer.publish("t/pump", "ON", retain=True)
    await caught_up(site)
    assert await house.say("what is the freezer") == "The Freezer is 4.0°C."
    await away(site, change=f"UPDATE readings SET time = time - {6 * DAY}")
    await until(lambda: readings(site) == [4])
    await away(site)

    for asked, answer in {
        "what is the freezer": "The Freezer last reported 4.0°C, 6 days ago.",
        "is the garden pump on?": "The Garden pump last reported on, 6 days ago.",
        "which switches are on?": "The Garden pump last reported on, 6 days ago.",
        "Freezer是多少": "Freezer上次上报是在6天前，当时是4.0°C。",
    }.items():
        assert await house.say(asked) == answer
    assert "vor 6 Tagen" in await house.say("ist Garden pump an", language="de")
    assert not house.server.requests
    got = await house.call("iot__get", name="freezer")
    assert got["result"]["age_seconds"] == pytest.approx(6 * DAY, abs=600)
    client = await hass_ws_client(site.hass)
    await client.send_json_auto_id({"type": "achai/iot/devices"})
    await house.say("Is the food in the freezer still safe to eat?")
    for told in (
        got["speech"],
        await house.call("iot__get"),
        await house.call("homeassistant__GetLiveContext", name="freezer"),
        house.server.requests[-1]["messages"][-1],
        await client.receive_json(),
    ):
        assert "6 days ago" in json.dumps(told)


async def test_a_value_that_has_grown_old_confirms_no_command(site):
    house = await site.start(PUMP)
    commands = (
        lambda: house.say("turn on the garden pump"),
        lambda: speech_of(house.act("set_iot", name="garden_pump", value="on")),
    )

    async def speech_of(call):
        return (await call)["speech"]

    async def grow_old():
        await site.peer.publish("t/pump", "OFF")
        await site.shows(SWITCH, "off")
        await site.peer.publish("t/pump", "ON")
        await site.shows(SWITCH, "on")
        site.hub.devices["garden_pump"].time -= 6 * DAY

    for command in commands:
        await grow_old()
        assert (await command()).startswith("Sent")
        await grow_old()
        assert await answering(site, command(), "ON") == "Turned on the Garden pump."


async def test_a_clock_that_jumps_erases_no_reading_and_dates_none(site, monkeypatch):
    house, now = await site.start(FREEZER, MARKER), time.time()
    history = site.hub.history
    for reading in ((now - 60, 1), (now + 365 * DAY, 2), (now, 3)):
        history.add(Reading("freezer", *reading))
    await history.flush()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now + 365 * DAY)
        await history.store.prune(7 * DAY, 100, ())
    await away(site)
    assert (house.state(SENSOR), readings(site)) == ("3.0", [1, 2, 3])
    await away(site, change="DELETE FROM readings WHERE value = 3")
    assert "age unknown" in (await site.get("freezer"))["note"]


@either_connection
async def test_a_retained_prompt_runs_after_no_reload(site):
    await (await site.broker.client()).publish("achai/chat/in", "turn on the garden pump", True)
    house = await site.start(PUMP, MARKER, mqtt_chat=True)
    await away(site)
    await site.peer.subscribe("achai/chat/out")
    await site.peer.publish("achai/chat/in", "is the garden pump on?")
    assert len(await asyncio.wait_for(site.peer.hear(), 10)) == 1
    assert not house.statuses()
