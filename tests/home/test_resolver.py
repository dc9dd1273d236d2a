"""Which devices a call reaches."""

import json

from homeassistant.helpers import entity_registry as er

KITCHEN = {"light.ceiling", "light.counter"}
LIGHTS = KITCHEN | {"light.lounge", "light.floor_lamp", "light.bedroom", "light.desk"}


async def reach(house, tool, arguments):
    """Have the model make one call, in a new chat and a home as it began. Return the targets."""
    for entity in house.entities.values():
        entity.reset({})
    house.server.script = [[(tool, arguments)]]
    earlier = len(house.statuses())
    await house.say("Do it", chat=f"chat-{len(house.server.requests)}", device=house.satellite)
    rows = house.sql("SELECT effects FROM receipts ORDER BY rowid")[earlier:]
    return {effect["target"] for (effects,) in rows for effect in json.loads(effects)}


async def test_a_slip_is_forgiven_when_one_reading_remains(modelled):
    aliases = [er.COMPUTED_NAME, "Reading light"]
    er.async_get(modelled.hass).async_update_entity("light.desk", aliases=aliases)
    for arguments, targets in [
        ({"name": "desk lamp"}, {"light.desk"}),
        ({"name": "light.desk"}, {"light.desk"}),
        ({"name": ["Desk Lamp", "Counter Light"]}, {"light.desk", "light.counter"}),
        ({"name": '["Desk Lamp"]', "area": "", "floor": None, "device_class": []}, {"light.desk"}),
        ({"name": "Reading light"}, {"light.desk"}),
        ({"name": "Desk Lamp, Reading light"}, {"light.desk"}),
        ({"name": "Ceiling"}, {"light.ceiling"}),
        ({"name": "Kitchen counter"}, {"light.counter"}),
        ({"name": "Desk Lamp", "floor": "Study", "device_class": ["light"]}, {"light.desk"}),
        ({"name": "Front Door", "domain": ["lock"], "device_class": ["door"]}, {"lock.front"}),
        ({"area": "Kitchen", "domain": "light"}, KITCHEN),
        ({"name": "Kitchen", "domain": "light"}, KITCHEN),
        ({"name": "lights", "area": "kitchen"}, KITCHEN),
        ({"name": "all", "area": "Kitchen", "domain": "light"}, KITCHEN),
        ({"area": "Upstairs", "domain": ["light"]}, {"light.bedroom", "light.desk"}),
        ({"area": "here", "domain": "light"}, {"light.lounge", "light.floor_lamp"}),
        ({"area": "whole house", "domain": "light"}, LIGHTS),
        ({"area": "Bedroom", "device_class": "curtain"}, {"cover.bedroom"}),
        ({"domain": "vacuum"}, {"vacuum.robot"}),
    ]:
        assert await reach(modelled, "intent__HassTurnOff", arguments) == targets, arguments


async def test_it_never_widens_or_guesses(modelled):
    await modelled.add("light.secret", "Secret Lamp", "lounge", "on", exposed=False)
    for arguments, error, near in [
        ({}, "several kinds", None),
        ({"name": " ", "area": ""}, "several kinds", None),
        ({"domain": "light"}, "Several devices", "Bedroom Light"),
        ({"area": "Kitchen"}, "several kinds", "Front Door"),
        ({"area": "Shed", "domain": "light"}, "No area or floor", None),
        ({"name": "all", "area": "Desk Lamp", "domain": "light"}, "No area or floor", None),
        ({"name": "Home", "domain": "light"}, "No device is named", None),
        ({"area": "Kitchen", "domain": "light", "device_class": "strip"}, "no kind of", None),
        ({"floor": "Attic", "domain": "light"}, "No area or floor", None),
        ({"area": "Kitchen", "domain": "lamp_thing"}, "not a domain", None),
        ({"area": "Kitchen", "floor": "Upstairs", "domain": "light"}, "No such device", None),
        ({"name": "Fan"}, "Several devices", "Study Fan"),
        ({"name": "Desk Lamp", "area": "Kitchen"}, "not in that area", "Study"),
        ({"name": "Bedroom Fan", "domain": "light"}, "not of that domain", "Bedroom Fan"),
        ({"name": "Dusk Lamp"}, "may not be exposed", "Desk Lamp"),
        ({"name": ["Desk Lamp", "Nothing"]}, "may not be exposed", None),
        ({"name": "Study Temperature"}, "cannot do this", None),
        ({"name": "Secret Lamp"}, "may not be exposed", None),
        ({"name": "light.secret"}, "may not be exposed", None),
    ]:
        assert not await reach(modelled, "intent__HassTurnOff", arguments), arguments
        result = modelled.results()[0]  # A list of names is replayed as one call for each.
        assert error in result.pop("error"), arguments
        assert (near or "") in str(result), arguments
        assert "Secret" not in str(result), arguments


async def test_a_verb_finds_its_one_plain_meaning(modelled):
    await modelled.add(
        "media_player.idle", "Radio", "lounge", "idle", {"supported_features": ["pause"]}
    )
    for tool, arguments, target in [
        ("climate__HassClimateSetTemperature", {"temperature": "21"}, "climate.lounge"),
        ("media_player__HassMediaPause", {}, "media_player.speaker"),
        ("intent__HassStopMoving", {"name": "Robby"}, "vacuum.robot"),
        ("intent__HassSetPosition", {"name": "Garage Door", "position": 100}, "cover.garage"),
    ]:
        assert await reach(modelled, tool, arguments) == {target}, (tool, arguments)


async def test_namesakes_lists_and_odd_names(house):
    for key, name, area in [
        ("near", "Spot", "lounge"),
        ("far", "Spot", "study"),
        ("left", "Sconce", "study"),
        ("right", "Sconce", "bedroom"),
        ("star", "★", None),
    ]:
        await house.add(f"light.{key}", name, area, "on")
    for tool, arguments, outcome in [
        ("intent__HassTurnOff", {"name": "Spot"}, {"light.near"}),
        ("intent__HassTurnOff", {"name": "★"}, {"light.star"}),
        ("intent__HassTurnOff", {"name": "Counter Light, Kitchen Ceiling Light"}, KITCHEN),
        ("intent__HassTurnOff", {"name": "Sconce"}, "Add its area"),
        ("intent__HassTurnOff", {"name": "Desk Lamp", "floor": "Attic"}, "No area or floor"),
        ("light__HassLightSet", {"area": "Kitchen", "color": "red"}, "cannot do this"),
    ]:
        before = house.snapshot()
        house.server.script = [[(tool, arguments)], "Well."]
        await house.speak("Do it")
        if isinstance(outcome, str):
            assert outcome in house.results()[-1]["error"]
        assert house.changed_since(before) == (set() if isinstance(outcome, str) else outcome)
