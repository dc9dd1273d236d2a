"""What each entity is taken for, what it is called, and what a plural spares."""

import pytest
from homeassistant.const import EntityCategory
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import MockConfigEntry

from custom_components.achai.agent.request import Caller
from custom_components.achai.home.catalog import Role
from custom_components.achai.home.partners import partners
from custom_components.achai.home.role_words import clean_name
from tests.home.test_resolver import KITCHEN, LIGHTS, reach
from tests.reflex.sentences import check_effects, rows

TILTS = {"supported_features": ["open_tilt", "close_tilt", "set_tilt_position"]}


def catalog_of(house):
    return house.entry.runtime_data.shared.index.view(Caller()).catalog


def register(house, kind, name, device=None, area=None, **entry):
    """Register and expose an entity of a kind, such as "sensor/power"."""
    hass, (domain, _, device_class) = house.hass, kind.partition("/")
    if not (makers := hass.config_entries.async_entries("maker")):
        (makers := [MockConfigEntry(domain="maker")])[0].add_to_hass(hass)
    on = device and dr.async_get(hass).async_get_or_create(
        config_entry_id=makers[0].entry_id, identifiers={("maker", device)}, name=device
    )
    registry = er.async_get(hass)
    entity_id = registry.async_get_or_create(
        domain,
        "maker",
        key := f"e{len(registry.entities)}",
        suggested_object_id=key,
        device_id=on and on.id,
        original_name=name,
        original_device_class=device_class or None,
        has_entity_name=bool(device),
        **entry,
    ).entity_id
    registry.async_update_entity(entity_id, area_id=house.areas.get(area))
    attributes = {"friendly_name": f"{device or ''} {name}".strip()}
    hass.states.async_set(entity_id, "off", attributes | {"device_class": device_class or None})
    house.expose(entity_id)
    return entity_id


def test_a_name_loses_its_noise_and_keeps_its_meaning():
    table = rows("""
        [LG] webOS TV OLED55C1 => TV
        shellyplus1pm-a8032ab1 Under Cabinet Lights => Under Cabinet Lights
        0x00158d0001a2b3c4 Temperature => Temperature
        Philips Hue Desk Lamp Desk Lamp => Desk Lamp
        TP-Link HS110 Kettle => Kettle
        IKEA TRADFRI Reading Lamp Light => Reading Lamp
        Porch Camera 192.168.1.20 => Porch Camera
        Roborock S7 => Roborock
        米家落地灯 灯 => 落地灯
        小米米家台灯1S 灯 => 台灯
        Aqara 智能插座 指示灯 => 插座指示灯
        Bedroom 2 Light
        Lamp2
        2nd Floor Landing
        Office PM2.5
        Shelly's Lamp
        Ring Light
        3D Printer
        PS5
        WLED 2
        客厅灯
    """)
    assert {name: clean_name(name) for name in table} == {n: c or n for n, c in table.items()}
    assert clean_name("Sonos One") == "Sonos One"
    assert clean_name("Acme Heater", maker="Acme Ltd") == "Heater"


async def test_roles_come_from_class_device_and_name(house):
    table = rows("""
        lock Back Door => door_lock
        lock Kids Room Door => door_lock
        lock Car Port Gate => door_lock
        lock 智能门锁 => door_lock
        lock Haustürschloss => door_lock
        lock Dishwasher Door => child_lock
        lock Radiator Child Lock => child_lock
        lock ratgdo Lock remotes => child_lock
        lock 净化器 童锁 => child_lock
        lock Herd Kindersicherung => child_lock
        light Stairs LED => light
        light TV Backlight => light
        light Server Room Ceiling => light
        light Doorbell Status LED => indicator
        light Access Point LED => indicator
        light 空调 指示灯 => indicator
        light Freezer Plug => essential
        switch Patio Lights Relay 2 => light
        switch Aquarium Light => light
        switch Deckenleuchte => light
        switch 阳台灯开关 => light
        switch Skylight => other
        switch Shower Extractor => fan
        switch 排风扇 => fan
        switch/outlet Chest Freezer => essential
        switch/outlet CPAP => essential
        switch Sump Pump => essential
        switch 鱼缸插座 => essential
        switch Kühlschrank => essential
        switch/outlet Pump Room Heater => appliance
        switch Tumble Dryer => appliance
        switch Plug Child Lock => setting
        switch Side Gate => opener
        sensor/temperature Nursery => room_temperature
        sensor/temperature Freezer Temperature => device_temperature
        sensor/temperature CPU Temperature => device_temperature
        sensor/temperature Vorlauftemperatur => device_temperature
        sensor/temperature 室外温度 => outdoor_temperature
        sensor/humidity Soil => device_humidity
        binary_sensor/opening Patio Door => door_contact
        binary_sensor/opening Loft Window Opening => window_contact
        binary_sensor/door Bathroom Window Door => door_contact
        binary_sensor/door Bathroom Window Contact => window_contact
        binary_sensor/door 卧室窗户 门窗传感器 => window_contact
        binary_sensor/opening Aqara Contact => contact
        binary_sensor/door Fridge Door => device_contact
        binary_sensor/occupancy Hall => presence
    """)
    wanted = {register(house, *row.split(" ", 1)): (row, role) for row, role in table.items()}
    for kind, name, device, more, role in [
        ("cover/garage", "Door", "Opener", {}, "opener"),
        ("lock", "Lock", "Opener", {}, "child_lock"),
        ("light", "Light", "Opener", {}, "light"),
        ("sensor/temperature", "Temperature", "Box", {}, "device_temperature"),
        ("switch", "Channel 1", "Box", {}, "appliance"),
        ("sensor/power", "Power", "Box", {}, "power"),
        ("light", "Ring", "Box", {"entity_category": EntityCategory.CONFIG}, "indicator"),
        ("binary_sensor/door", "Door", "Attic Window", {}, "window_contact"),
    ]:
        wanted[register(house, kind, name, device, **more)] = (f"{device} {name}", role)
    entities = catalog_of(house).entities
    assert {row: entities[id_].role for id_, (row, _) in wanted.items()} == dict(wanted.values())

    probe = register(house, "sensor/temperature", "Relay", area="kitchen")
    assert catalog_of(house).entities[probe].role is Role.DEVICE_TEMPERATURE
    ar.async_get(house.hass).async_update(house.areas["kitchen"], temperature_entity_id=probe)
    assert catalog_of(house).entities[probe].role is Role.ROOM_TEMPERATURE


async def test_a_word_for_room_is_no_device_in_a_room_of_that_name(house):
    house.areas["camera"] = ar.async_get(house.hass).async_create("Camera da letto").id
    of_room = register(house, "sensor/temperature", "Temperatura camera", area="camera")
    of_device = register(house, "sensor/temperature", "Camera temperature")
    await house.hass.async_block_till_done()
    entities = catalog_of(house).entities
    assert entities[of_room].role is Role.ROOM_TEMPERATURE
    assert entities[of_device].role is Role.DEVICE_TEMPERATURE


async def test_a_contact_belongs_with_its_lock_and_a_plug_with_its_power(house):
    contact = register(house, "binary_sensor/door", "Front Door Contact", area="kitchen")
    register(house, "binary_sensor/door", "Back Door Contact", area="kitchen")
    plugs = [register(house, "switch/outlet", f"Socket {n}", "Strip") for n in (1, 2, 3)]
    meters = [register(house, "sensor/power", f"Socket {n} Power", "Strip") for n in (1, 2)]
    catalog = catalog_of(house)

    def of(entity_id, role):
        return [entity.id for entity in partners(catalog, catalog.entities[entity_id], role)]

    assert of("lock.front", Role.DOOR_CONTACT) == [contact]
    assert [of(plug, Role.POWER) for plug in plugs] == [meters[:1], meters[1:], []]


@pytest.fixture
async def lived_in(furnished):
    for entity_id, name, area, state, attributes in [
        ("light.led", "Kettle Indicator", "kitchen", "on", {}),
        ("light.mi", "米家床头灯 灯", "bedroom", "off", {}),
        ("light.hue", "Philips Hue Reading Lamp LCT015", "study", "off", {}),
        ("switch.strip", "Cabinet Lights", "kitchen", "on", {}),
        ("switch.fridge", "Fridge Plug", "kitchen", "on", {"device_class": "outlet"}),
        ("switch.radio", "Radio Plug", "study", "on", {"device_class": "outlet"}),
        ("lock.child", "Oven Child Lock", "kitchen", "unlocked", {}),
        ("lock.remotes", "Opener Lock remotes", "garage", "unlocked", {}),
        ("binary_sensor.back", "Back Door", "kitchen", "on", {"device_class": "opening"}),
        ("binary_sensor.side", "Side Door", "kitchen", "off", {"device_class": "door"}),
        ("binary_sensor.fridge", "Fridge Door", "kitchen", "on", {"device_class": "door"}),
        ("cover.slats", "Study Blind", "study", "open", TILTS | {"current_tilt_position": 50}),
    ]:
        await furnished.add(entity_id, name, area, state, attributes)
    return furnished


async def test_a_reflex_takes_a_special_device_only_by_name(lived_in):
    house = await lived_in.start(model=False)
    await check_effects(
        house,
        """
        turn off the kitchen lights => light.ceiling=off light.counter=off switch.strip=off
        turn off all the plugs => switch.radio=off
        turn off the fridge plug => switch.fridge=off
        turn off the fridge => switch.fridge=off
        turn off the kettle indicator => light.led=off
        turn off the indicator light => light.led=off
        lock the child lock => lock.child=locked
        打开床头灯 => light.mi=on
        """,
    )
    for sentence in ("lock all the doors", "lock the garage door", "lock all locks", "锁上所有门"):
        await house.say(sentence)
        assert house.state("lock.child") == house.state("lock.remotes") == "unlocked", sentence
    assert await house.say("turn on the reading lamp") == "Turned on the Reading Lamp."
    await house.add("light.ikea", "IKEA Reading Lamp", "lounge", "off")
    assert "IKEA Reading Lamp" in await house.say("turn on the ikea reading lamp")

    for sentence, tilt in [
        ("close the study blind", 0),
        ("set the study blind to 30%", 30),
        ("undo", 0),
        ("open the study blind", 100),
    ]:
        await house.say(sentence)
        assert house.state("cover.slats", "current_tilt_position") == tilt, sentence


async def test_a_tool_takes_a_special_device_only_by_name(lived_in):
    house, hass = await lived_in.start(), lived_in.hass
    assert await async_setup_component(hass, "group", {})
    members = {"entity_id": ["switch.fridge", "switch.radio"], "friendly_name": "Sockets"}
    hass.states.async_set("switch.sockets", "on", members)
    house.expose("switch.sockets")
    lights = LIGHTS | {"light.mi", "light.hue", "switch.strip"}
    switches = {"switch.coffee", "switch.radio", "switch.strip"}
    for tool, arguments, targets in [
        ("Off", {"area": "Kitchen", "domain": "light"}, KITCHEN | {"switch.strip"}),
        ("Off", {"area": "whole house", "domain": "light"}, lights),
        ("Off", {"area": "whole house", "domain": "switch"}, switches),
        ("Off", {"name": "plug", "area": "Kitchen"}, set()),
        ("Off", {"name": "fridge", "domain": "switch"}, {"switch.fridge"}),
        ("Off", {"name": "Sockets"}, {"switch.sockets"}),
        ("On", {"area": "whole house", "domain": "lock"}, {"lock.front"}),
        ("On", {"area": "Garage", "domain": "lock"}, set()),
        ("On", {"name": "garage lock"}, set()),
        ("On", {"name": "Oven Child Lock"}, {"lock.child"}),
    ]:
        assert await reach(house, f"intent__HassTurn{tool}", arguments) == targets, arguments
    assert "Fridge Plug (switch/outlet, must stay on)" in str(house.server.requests[-1])

    for arguments, names in [
        ({"domain": "door", "state": "open"}, ["Back Door"]),
        ({"domain": "door", "state": "closed"}, ["Side Door", "Garage Door"]),
        ({"domain": "window", "state": "on"}, ["Kitchen Window"]),
        ({"domain": "lock"}, ["Front Door"]),
        ({"name": "Fridge Door", "state": "open"}, ["Fridge Door"]),
    ]:
        await reach(house, "homeassistant__GetLiveContext", arguments)
        assert [line.partition(" (")[0] for line in house.results()[0]["entities"]] == names


async def test_a_corrected_role_follows_a_rename_and_a_restart(house, hass_ws_client):
    client = await hass_ws_client(house.hass)

    async def correct(role):
        message = {"type": "achai/roles/set", "entity_id": "switch.coffee", "role": role}
        await client.send_json_auto_id(message)
        return await client.receive_json()

    assert "cannot have the role" in (await correct("door_lock"))["error"]["message"]
    assert (await correct("essential"))["result"]["corrected"]
    er.async_get(house.hass).async_update_entity("switch.coffee", new_entity_id="switch.urn")
    await house.restart()
    assert catalog_of(house).entities["switch.urn"].role is Role.ESSENTIAL
