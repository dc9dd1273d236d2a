"""What Home Assistant knows of an entity says whether it opens the house."""

from homeassistant.const import EntityCategory
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import MockConfigEntry

from custom_components.achai.home.openers import classify
from tests.home.test_reach import level
from tests.house import VALVE

LOCK, BELL = ("lock", None), ("event", "doorbell")
DOOR, GARAGE = ("binary_sensor", "door"), ("binary_sensor", "garage_door")
SETTING = {"entity_category": EntityCategory.CONFIG}
# The entity's name, what else is known of it, and whether it asks.
ROWS = [
    *(("Relay", {"beside": other}, True) for other in (LOCK, BELL, DOOR, GARAGE)),
    ("Relay", {"beside": ("cover", "garage")}, True),
    ("Relay", {"beside": ("binary_sensor", "motion")}, False),
    ("Relay", {"beside": LOCK, "called": "Child lock"}, False),
    ("Doorbell Relay", {"beside": BELL}, True),
    *((name, {"beside": BELL}, False) for name in ("Chime", "LED", "Motion recording", "Gong")),
    ("Garage Light", {"beside": GARAGE, "model": "Garage Door Opener"}, False),
    ("Learn", {"beside": GARAGE, "entry": SETTING}, False),
    ("Auto unlock", {"beside": LOCK, "entry": SETTING}, True),
    ("Power", {"beside": DOOR, "device": "Dishwasher"}, False),
    ("Channel", {"model": "Smart Garage Door Opener"}, True),
    ("Channel", {"model": "ratgdo v2.5i"}, True),
    ("Channel", {"model": "Zigbee Gateway"}, False),
    ("Channel", {"device": "Hoftor"}, True),
    ("Pulse", {"entry": {"icon": "mdi:garage-variant"}}, True),
    ("Pulse", {"entry": {"original_icon": "mdi:gate"}}, True),
    ("Pulse", {"entry": {"icon": "mdi:doorbell"}}, False),
    ("Pulse", {"entry": {"icon": "mdi:gate-xor"}}, False),
    ("Portail", {"entry": {"name": "Thing"}}, True),
    ("Thing", {"id": "switch.side_gate"}, True),
    ("Gate Light", {"id": "switch.gate"}, False),
    ("Heater", {"id": "switch.garage_2"}, False),
    ("Cancello", {"id": "cover.a"}, True),
    ("Motor", {"id": "cover.b"}, False),
    ("Motor", {"id": "cover.c", "beside": GARAGE}, True),
    ("Garagentor", {"id": "cover.d", "class": "shutter"}, True),
    ("Terrassentür", {"id": "cover.e", "class": "shutter"}, False),
    ("Garage", {"id": "cover.f", "class": "blind"}, False),
    ("Driveway Gate", {"id": "cover.g", "class": "curtain"}, True),
    ("Garage Door", {"id": "cover.h", "class": "window"}, True),
    ("Front Door", {"id": "cover.i", "class": "shutter"}, True),
    ("Patio Door Curtain", {"id": "cover.j", "class": "curtain"}, False),
    ("Study Door", {"id": "cover.k", "class": "blind", "area": "study"}, False),
    ("Driveway Gate Opener", {"id": "light.a"}, True),
    ("Garage Door Opener Light", {"id": "light.b"}, False),
    ("Front Door", {"id": "light.c"}, False),
    ("Outlet", {"beside": GARAGE, "model": "Garage Door Opener"}, True),
    ("Outlet", {"model": "Smart Plug"}, False),
    *((name, {"beside": BELL}, False) for name in ("Quick reply", "Auto tracking")),
    ("Power", {"beside": DOOR, "device": "Bosch", "sensors": ["Program progress"]}, False),
    ("Start", {"beside": DOOR, "device": "Miele", "sensors": ["Remaining time"]}, False),
    ("Party", {"beside": DOOR, "device": "Liebherr", "called": "Freezer door"}, False),
    ("Ice maker", {"beside": DOOR, "device": "Samsung"}, False),
    ("Relay", {"beside": DOOR, "sensors": ["Freezer temperature"]}, True),
    ("Wake", {"beside": LOCK, "device": "Model 3", "sensors": ["Odometer", "Tyre 1"]}, False),
    ("Wake", {"beside": LOCK, "sensors": ["Program"]}, True),
    ("Homelink", {"beside": LOCK, "sensors": ["Odometer", "Tyre 1"]}, True),
    *((name, {"beside": LOCK}, False) for name in ("Defrost", "Honk horn", "Sentry mode")),
]


async def install(house, number, name, known):
    hass, entity_id = house.hass, known.get("id", f"switch.s{number}")
    if entity_id.startswith("cover"):
        await house.add(
            entity_id,
            name,
            known.get("area"),
            "closed",
            VALVE | {"device_class": known.get("class")},
        )
    else:
        await house.add(entity_id, name, state="off")
    maker = MockConfigEntry(domain="maker")
    maker.add_to_hass(hass)
    device = dr.async_get(hass).async_get_or_create(
        config_entry_id=maker.entry_id,
        identifiers={("maker", str(number))},
        name=known.get("device", "Box"),
        model=known.get("model"),
    )
    er.async_get(hass).async_update_entity(entity_id, device_id=device.id, **known.get("entry", {}))
    if "beside" in known:
        put_beside(hass, device.id, *known["beside"], known.get("called"))
    for sensor in known.get("sensors", ()):
        put_beside(hass, device.id, "sensor", None, sensor)
    return entity_id


def put_beside(hass, device_id, domain, device_class, name=None):
    return er.async_get(hass).async_get_or_create(
        domain,
        "maker",
        f"{device_id} {name}",
        device_id=device_id,
        original_device_class=device_class,
        original_name=name,
    )


async def test_an_entity_is_judged_by_its_device_model_icon_and_former_names(house):
    wrong = []
    for number, (name, known, asks) in enumerate(ROWS):
        entity_id = await install(house, number, name, known)
        if (await level(house, entity_id) == "confirm") != asks:
            wrong.append((name, known))
    assert not wrong


async def test_a_guess_is_neither_guarded_nor_called_harmless(house):
    for number, (name, known) in enumerate(
        [
            ("Patio Door", {"id": "cover.a", "class": "blind"}),
            ("Garage", {"id": "cover.b", "class": "blind"}),
            ("Front Door Plug", {}),
            ("Power", {"beside": DOOR, "sensors": ["Program"]}),
        ]
    ):
        found = classify(
            house.hass, house.hass.states.get(await install(house, number, name, known))
        )
        assert (found.reason, found.harmless) == (None, False), name


async def test_the_judgement_follows_the_registries_into_scripts_scenes_and_groups(house):
    hass, registry = house.hass, er.async_get(house.hass)
    relay = await install(house, 0, "Relay", {})
    house.expose(relay, False)
    config = {
        "script": {"a": {"sequence": [{"action": "switch.toggle", "entity_id": relay}]}},
        "scene": [{"name": "b", "entities": {relay: "on"}}],
        "group": {"c": {"entities": [relay]}},
    }
    for domain in config:
        assert await async_setup_component(hass, domain, config)
    await hass.async_block_till_done()

    async def levels():
        for entity_id in (ids := ("script.a", "scene.b", "group.c")):
            house.expose(entity_id)
        return {await level(house, entity_id) for entity_id in ids}

    assert await levels() == {"allow"}
    device_id = registry.async_get(relay).device_id
    contact = put_beside(hass, device_id, *GARAGE)
    assert await levels() == {"confirm"}
    registry.async_remove(contact.entity_id)
    assert await levels() == {"allow"}
    dr.async_get(hass).async_update_device(device_id, model="Gate controller")
    assert await levels() == {"confirm"}


async def test_a_helper_that_sets_off_an_unlocking_automation_asks(house):
    def when(helper, action, target, **more):
        trigger = {"trigger": "state", "entity_id": f"input_boolean.{helper}"}
        return {"triggers": [trigger], "actions": [{"action": action, "entity_id": target}], **more}

    if_away = [{"condition": "state", "entity_id": "input_boolean.away", "state": "off"}]
    config = {
        "input_boolean": dict.fromkeys(("arrive", "leave", "away")),
        "automation": [
            when("arrive", "lock.unlock", "lock.front", conditions=if_away),
            when("leave", "lock.lock", "lock.front"),
        ],
    }
    for domain in config:
        assert await async_setup_component(house.hass, domain, config)
    await house.hass.async_block_till_done()
    for helper, needed in (("arrive", "confirm"), ("leave", "allow"), ("away", "allow")):
        house.expose(f"input_boolean.{helper}")
        assert await level(house, f"input_boolean.{helper}") == needed
    assert house.state("lock.front") == "locked"
