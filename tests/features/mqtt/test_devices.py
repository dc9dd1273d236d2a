"""Reading and writing devices, by tool, action, entity and reflex."""

import asyncio

import pytest
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError

from tests.broker import until
from tests.features.mqtt.conftest import FAN, PUMP, TEMP, either_connection


async def answering(site, call, payload):
    """Make a call, and answer its command as the pump."""
    pump = await site.broker.client("t/pump/set")
    task = asyncio.create_task(call)
    await pump.hear()
    await pump.publish("t/pump", payload)
    return await task


@either_connection
async def test_a_bad_payload_keeps_the_last_good_value(site):
    house = await site.start(TEMP | {"min": -40})
    for payload in ("20", "21.5", "warm", "nan", b"\xff", "", "-127"):
        await site.peer.publish("t/temp", payload)
    await until(lambda: site.hub.status()["mqtt"]["bad_payloads"] == 4)
    result = await site.get("Living Room Temp", hours=1)
    assert "-127" in result["bad_payload_ignored"]
    assert (result["value"], result["unit"]) == (21.5, "°C")
    assert result["age_seconds"] < 5
    assert [result["history"][key] for key in ("readings", "min", "mean")] == [2, 20, 20.75]
    assert await house.say("what is the living room temp") == "Living room temp is 21.5°C."


@either_connection
async def test_a_write_only_device_is_sent_to_and_never_read_stored_or_retained(site):
    house = await site.start(FAN)
    await site.peer.subscribe("t/fan")
    for bad in (2.5, "fast", True, 1201):
        with pytest.raises(HomeAssistantError, match="can't set Fan speed"):
            await house.act("set_iot", name="fan_speed", value=bad)
    response = await house.act("set_iot", name="fan_speed", value="900")
    assert response["result"]["status"] == "sent"
    assert response["speech"] == "Sent 900 to Fan speed."
    assert await site.peer.hear() == ["900"]

    afresh = await site.broker.client("t/fan")
    await site.peer.publish("t/fan", "5")
    assert await afresh.hear() == ["5"]
    assert house.state("number.fan_speed") == "900"
    assert (await site.get("fan_speed", hours=1))["value"] is None
    await house.restart()
    assert house.sql("SELECT * FROM readings") == []


async def test_each_kind_of_entity_publishes(site):
    out = {"topic": "t/out", "access": "write"}
    house = await site.start(
        out | {"name": "relay", "type": "bool", "payload_on": 1, "payload_off": 0},
        out | {"name": "level", "type": "int"},
        out | {"name": "mode", "type": "string", "choices": ["eco", "boost"]},
        out | {"name": "display", "type": "string"},
    )
    await site.peer.subscribe("t/out")
    assert "sent" in (await house.call("intent__HassTurnOn", name="relay"))["result"]
    for name, action, data in (
        ("level", "set_value", {"value": 900}),
        ("mode", "select_option", {"option": "boost"}),
        ("display", "set_value", {"value": "你好"}),
    ):
        response = await house.call("home__action", name=name, action=action, data=data)
        assert "sent" in response["result"]
    assert await site.peer.hear(4) == ["1", "900", "boost", "你好"]
    with pytest.raises(ServiceValidationError, match="not a whole number"):
        await site.hass.services.async_call(
            "number", "set_value", {"entity_id": "number.level", "value": 2.5}, blocking=True
        )


@either_connection
async def test_only_a_fresh_report_proves_a_command(site):
    await (await site.broker.client()).publish("t/pump", "ON", retain=True)
    house = await site.start(PUMP)
    await site.shows("switch.garden_pump", "on")
    assert "retained" in (await site.get("garden_pump"))["note"]
    assert (await house.act("set_iot", name="garden_pump", value=True))["result"][
        "status"
    ] == "sent"
    assert "sent" in (await house.call("intent__HassTurnOn", name="garden pump"))["result"]

    off = await answering(site, house.act("set_iot", name="garden_pump", value="off"), "OFF")
    assert (off["result"]["status"], off["speech"]) == ("changed", "Turned off the Garden pump.")
    silent = await house.act("set_iot", name="garden_pump", value="on")
    assert "haven't seen a change" in silent["speech"]
    said = await answering(site, house.say("turn on the garden pump"), "ON")
    assert said == "Turned on the Garden pump."
    assert not house.server.requests


async def test_a_missing_key_is_never_false(site):
    presence = {"name": "presence", "topic": "t/z", "type": "bool", "json_path": "presence"}
    house = await site.start(presence, TEMP | {"topic": "t/z", "json_path": "n"})
    for number, (payload, state) in enumerate(
        [
            ('"presence_event":"leave","action":null', "unknown"),
            ('"presence":true', "on"),
            ('"presence":null', "on"),
            ('"presence":false', "off"),
        ]
    ):
        await site.peer.publish("t/z", f'{{{payload},"n":{number}}}')
        await site.shows("sensor.living_room_temp", f"{number}.0")
        assert house.state("binary_sensor.presence") == state
    assert (await site.get("presence", hours=1))["history"]["counts"] == {"on": 1, "off": 1}


async def test_availability_is_read_in_both_shapes(site):
    house = await site.start(PUMP | {"availability_topic": "t/lwt"})
    for offline, online in (("Offline", '{"state":"online"}'), ('{"state":"offline"}', "online")):
        await site.peer.publish("t/lwt", offline)
        await site.shows("switch.garden_pump", "unavailable")
        assert (await site.get("garden_pump"))["status"] == "offline"
        with pytest.raises(HomeAssistantError, match="offline"):
            await house.act("set_iot", name="garden_pump", value=True)
        await site.peer.publish("t/lwt", online)
        await site.shows("switch.garden_pump", "unknown")


async def test_a_model_hears_of_the_tools_only_when_there_are_devices(site):
    house = await site.start()
    await house.say("tell me a story about iot")
    assert "iot__" not in str(house.server.requests[-1])
    await site.edit(TEMP, FAN)
    await house.say("tell me a story", chat="second")
    assert "iot__get" not in house.shown_tools()
    await house.say("write a poem on the fan speed", chat="third")
    assert {"iot__get", "iot__set"} <= set(house.shown_tools())
    assert len((await house.call("iot__get"))["result"]["devices"]) == 2
    assert (await site.get("fan sped"))["near"] == ["fan_speed"]
    with pytest.raises(HomeAssistantError, match="only be read"):
        await house.act("set_iot", name="living_room_temp", value=3)
