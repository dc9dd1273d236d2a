"""What stands for other things is judged by them."""

from homeassistant.components.scene import Scene
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import MockConfigEntry, async_mock_service

from custom_components.achai.api import Level
from tests.home.devices import add, add_group

ALARM = "alarm_control_panel.house"


class HubScene(Scene):
    """Another integration's scene, whose wanted states HA does not know."""

    def __init__(self, name, members):
        self._attr_name = name
        self._attr_extra_state_attributes = {"entity_id": members} if members else {}

    async def async_activate(self, **_):
        pass


async def level(house, name, tool="intent__HassTurnOn", **arguments):
    (receipt,) = (await house.call(tool, name=name, **arguments))["receipts"]
    assert (receipt["status"] == "waiting") == (receipt["level"] != "allow")
    return receipt["level"]


async def test_alarms_scenes_and_scripts_ask_unless_they_are_plainly_safe(house):
    hass, registry = house.hass, er.async_get(house.hass)
    await add(house, ALARM, "Alarm", state="disarmed")
    vendor = async_mock_service(hass, "vendor", "pulse")
    panel = registry.async_update_entity(ALARM, device_id=house.satellite)
    device = {"device_id": house.satellite, "domain": panel.domain, "entity_id": panel.id}
    scripts = {
        "by_entity": {"action": "vendor.pulse", "target": {"entity_id": "light.desk"}},
        "by_area": {"action": "vendor.pulse", "target": {"area_id": house.areas["study"]}},
        "stand_down": device | {"type": "disarm"},
        "other_device": device | {"domain": "mobile_app", "type": "notify", "message": "Hi"},
        "misspelt": {"action": "not an action"},
    }
    config = {
        "script": {name: {"sequence": [step]} for name, step in scripts.items()},
        "scene": [
            {"name": "Leave", "entities": {ALARM: "armed_away"}},
            {"name": "Return", "entities": {ALARM: "disarmed"}},
        ],
    }
    for domain in config:
        assert await async_setup_component(hass, domain, config)
    await hass.data["entity_components"]["scene"].async_add_entities(
        [
            HubScene("Glow", ["light.desk"]),
            HubScene("Greet", ["light.desk", "lock.front"]),
            HubScene("Opaque", None),
        ]
    )
    await hass.async_block_till_done()
    for entity_id in hass.states.async_entity_ids(tuple(config)):
        house.expose(entity_id)

    for name in ("Return", "Greet", "Opaque", *(f"script.{name}" for name in scripts)):
        assert await level(house, name) == "confirm", name
    assert [await level(house, name) for name in ("Glow", "Leave")] == ["allow", "allow"]
    for action in ("alarm_arm_home", "alarm_disarm"):
        assert await level(house, "Alarm", "home__action", action=action) == "confirm"
    assert (house.state(ALARM), vendor) == ("armed_away", [])


async def test_a_guarded_device_is_guarded_in_every_guise(furnished):
    hass = furnished.hass
    house = await furnished.start(model=False)
    await house.add("switch.pond", "Pond Fountain", state="off", exposed=False)
    options = {"entity_id": "switch.pond", "target_domain": "light", "invert": False}
    entry = MockConfigEntry(domain="switch_as_x", title="Pond", options=options, minor_version=3)
    entry.add_to_hass(hass)
    assert await hass.config_entries.async_setup(entry.entry_id)
    (shown,) = er.async_entries_for_config_entry(er.async_get(hass), entry.entry_id)
    house.expose(shown.entity_id)
    await add_group(house, "light.inner", "Inner", [shown.entity_id], exposed=False)
    await add_group(house, "light.garden", "Garden Glow", ["light.inner", shown.entity_id])
    await add_group(house, "cover.shutters", "Shutters", ["cover.garage", "cover.bedroom"])
    await add_group(house, "cover.drapery", "Drapery", ["cover.lounge", "cover.bedroom"])
    party = {"object_id": "party", "name": "Festive", "entities": ["light.floor_lamp"]}
    assert await async_setup_component(hass, "group", {})
    await hass.services.async_call("group", "set", party, blocking=True)
    house.expose("group.party")
    risk = house.entry.runtime_data.shared.index.risk
    withdraw = risk.require_level("switch.pond", Level.ADMIN)  # As an MQTT device's file does.

    before = house.snapshot()
    for misheard in ("turn on the gardan glow", "turn on the pond fountein", "open the shuttors"):
        assert await house.say(misheard) == "Sorry, I didn't understand that."
    assert not house.statuses()
    for name in (shown.entity_id, "Garden Glow"):
        assert await level(house, name) == "admin"
    assert not house.changed_since(before)
    for misheard in ("open the drapary", "turn on festave"):
        await house.say(misheard)
    await hass.async_block_till_done()
    assert house.changed_since(before) == {"cover.bedroom", "light.floor_lamp"}
    withdraw()
    assert await level(house, "Garden Glow") == "allow"
