"""Who may see and set a device."""

import pytest
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import MockUser

from tests.features.mqtt.conftest import FAN, PUMP, TEMP

RELAY = {"name": "garden_pump", "topic": "t/relay", "type": "bool", "access": "write"}


@pytest.mark.parametrize("level", ["confirm", "admin"])
async def test_the_level_holds_by_every_path(site, level):
    house, hass = await site.start(RELAY | {"approval": level}), site.hass
    await site.peer.subscribe("t/relay")
    er.async_get(hass).async_update_entity("switch.garden_pump", new_entity_id="switch.p")
    await hass.async_block_till_done()
    groups = {"inner": {"entities": ["switch.p"]}, "yard": {"entities": ["group.inner"]}}
    assert await async_setup_component(hass, "group", {"group": groups})
    scenes = [{"name": "Monsoon", "entities": {"switch.p": "on"}}]
    assert await async_setup_component(hass, "scene", {"scene": scenes})
    await hass.async_block_till_done()
    for entity_id in ("group.yard", "scene.monsoon"):
        house.expose(entity_id)

    responses = [
        await house.call("iot__set", name="garden_pump", value=True),
        await house.call("intent__HassTurnOn", name="garden_pump"),
        await house.call("intent__HassTurnOff", name="yard"),
        await house.call("intent__HassTurnOn", name="Monsoon"),
        await house.call("home__action", name="garden pump", action="toggle"),
        await house.act("ask", text="turn on the garden pump"),
    ]
    receipts = [response["receipts"][0] for response in responses]
    assert {(r["status"], r["level"]) for r in receipts} == {("waiting", level)}
    unattended = await house.act("set_iot", user=False, name="garden_pump", value=True)
    assert "administrator" in unattended["speech"]

    await site.edit(RELAY)
    await house.act("set_iot", user=False, name="garden_pump", value=False)
    assert await site.peer.hear() == ["OFF"]


async def test_a_name_that_lets_somebody_in_asks_whatever_the_definition_says(site):
    door = {"name": "garage_door", "type": "string", "choices": ["open", "close"]}
    house = await site.start(RELAY | {"name": "side_gate", "approval": "allow"}, RELAY | door)
    await site.peer.subscribe("t/relay")
    er.async_get(site.hass).async_update_entity("switch.side_gate", name="Thing")
    for name, value in (("side_gate", True), ("garage_door", "Open")):
        asked = await house.act("set_iot", name=name, value=value, conversation_id=name)
        assert asked["approval_id"]
    await house.act("ask", text="yes", conversation_id="garage_door")
    assert await site.peer.hear() == ["open"]


async def test_exposure_and_permissions_hide_a_device(site):
    house = await site.start(TEMP, FAN, PUMP)
    house.expose("number.fan_speed", False)
    await house.restart()
    assert "fan_speed" not in str((await house.call("iot__get"))["result"])
    await site.edit(TEMP, FAN | {"type": "bool", "max": None}, PUMP)
    assert site.hass.states.get("number.fan_speed") is None
    assert house.state("switch.fan_speed") == "unknown"
    assert "fan_speed" not in (await site.get("fan_speed"))["near"]
    with pytest.raises(HomeAssistantError, match="can't find"):
        await house.act("set_iot", name="fan_speed", value=1)

    guest = MockUser().add_to_hass(site.hass)
    guest.mock_policy({"entities": {"entity_ids": {"switch.garden_pump": {"read": True}}}})
    for name, why in (("garden_pump", "aren't allowed"), ("living_room_temp", "can't find")):
        with pytest.raises(HomeAssistantError, match=why):
            await house.act("set_iot", user=guest, name=name, value=1)


@pytest.mark.parametrize("setting", ["allow", "confirm"])
async def test_a_level_on_a_tool_or_a_scene_does_not_lower_a_devices(site, setting):
    house, hass = await site.start(RELAY | {"approval": "admin"}), site.hass
    scenes = [{"name": "Monsoon", "entities": {"switch.garden_pump": "on"}}]
    assert await async_setup_component(hass, "scene", {"scene": scenes})
    levels = {setting: {"tools": ["iot__set"], "entities": ["scene.monsoon"]}}
    hass.config_entries.async_update_entry(house.entry, options=house.entry.options | levels)
    await hass.async_block_till_done()
    house.expose("scene.monsoon")
    responses = [
        await house.call("iot__set", name="garden_pump", value=True),
        await house.call("intent__HassTurnOn", name="Monsoon"),
    ]
    assert [response["receipts"][0]["level"] for response in responses] == ["admin", "admin"]
