"""A home with a TV, heating, a child's room and named people, for house rules and managing."""

from homeassistant.core import Context
from homeassistant.helpers import area_registry as ar
from homeassistant.setup import async_setup_component

from custom_components.achai.features.rules.rule import from_json
from demo.furnishing import DOOR, HUMIDITY, RADIATOR, SPEAKER
from tests.features.delivery.conftest import NO_QUIET_HOURS

MORE = [
    ("media_player.tv", ("TV", "电视"), "lounge", "off", SPEAKER | {"device_class": "tv"}),
    ("climate.radiator", ("Study Radiator", "书房暖气"), "study", "heat", RADIATOR),
    ("light.porch", ("Porch Light", "门廊灯"), None, "off", {}),
    ("binary_sensor.back", ("Back Door", "后门"), "kitchen", "off", DOOR),
    ("binary_sensor.side", ("Side Door", "侧门"), "garage", "off", DOOR),
    ("sensor.damp", ("Garage Humidity", "车库湿度"), "garage", "60", HUMIDITY),
    ("switch.dry", ("Dehumidifier", "除湿机"), "garage", "off", {}),
]


async def move_in(house, language="en", **settings):
    side, hass = int(language != "en"), house.hass
    await house.furnish(language)
    house.areas["kids"] = ar.async_get(hass).async_create(("Kids' Room", "儿童房")[side]).id
    for entity_id, name, area, state, attributes in MORE:
        await house.add(entity_id, name[side], area, state, attributes)
    house.users = {}
    assert await async_setup_component(hass, "person", {})
    for names in (("Tom", "小明"), ("Ann", "小红"), ("Guest", "客人")):
        user = await hass.auth.async_create_user(names[side], group_ids=["system-users"])
        house.users[names[0].lower()] = user
    for name in ("tom", "ann"):
        attributes = {"user_id": house.users[name].id, "friendly_name": house.users[name].name}
        hass.states.async_set(f"person.{name}", "home", attributes)
        house.expose(f"person.{name}")
    return await house.start(**{"model": False, "options": NO_QUIET_HOURS} | settings)


async def proposed(house, text, chat=None, user=None):
    """Say a sentence, and return the rule that is read back, or else the reply."""
    fields = {"text": text, "conversation_id": chat}
    context = Context(user_id=(user or house.owner).id)
    agent, request = await house.entry.runtime_data.shared.asking.request("ask", context, fields)
    answer = await agent.ask(request)
    waiting = [r for r in answer.receipts if r.tool == "rules__keep" and r.status == "waiting"]
    return from_json(waiting[0].arguments["rule"]) if waiting else answer.speech
