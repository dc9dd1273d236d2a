"""Try a table of sentences, each on a home that is put back as it was."""

from itertools import count

from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from pytest_homeassistant_custom_component.common import MockConfigEntry

from demo.furnishing import CURTAIN, SPEAKER

SHUTTER = CURTAIN | {"device_class": "shutter"}
SEARCHING = SPEAKER | {
    "supported_features": [*SPEAKER["supported_features"], "search_media", "play_media"]
}

_CHATS = count()
_SHOWN = {
    "brightness": lambda value: f"{round(value / 2.55)}%",
    "volume_level": lambda value: f"{round(value * 100)}%",
    "percentage": "{}%".format,
    "current_position": "{}%".format,
    "temperature": "{:g}°".format,
    "color_temp_kelvin": "{}K".format,
    "rgb_color": lambda value: "#{:02x}{:02x}{:02x}".format(*value),
    "is_volume_muted": lambda value: "muted" if value else "unmuted",
}


async def furnish(house, language, *entities):
    """Start a home with no model from rows for `House.add`. One speaks in the first row's area."""
    house.language = language
    for entity_id, name, area, state, attributes in entities:
        house.areas[area] = ar.async_get(house.hass).async_get_or_create(area).id
        await house.add(entity_id, name, area, state, attributes)
    (maker := MockConfigEntry(domain="test")).add_to_hass(house.hass)
    devices = dr.async_get(house.hass)
    house.satellite = devices.async_get_or_create(
        config_entry_id=maker.entry_id, identifiers={("test", "satellite")}
    ).id
    devices.async_update_device(house.satellite, area_id=house.areas[entities[0][2]])
    return await house.start(model=False)


def changes(house, before):
    """Return "light.desk=off fan.study=50%": the first telling change of each entity."""
    found, after = [], house.snapshot()
    for entity_id in sorted(house.changed_since(before)):
        (old_state, old), (state, new) = before[entity_id], after[entity_id]
        keys = [key for key in _SHOWN if new.get(key) not in (None, old.get(key))]
        plain = state != old_state and (state in ("off", "closed") or not keys)
        if old_state == "off" and entity_id.startswith("light."):
            usual = {"brightness": 204, "color_temp_kelvin": 2700}
            keys = [key for key in keys if new[key] != usual.get(key)]
            keys = [key for key in keys if key != "rgb_color" or not new.get("color_temp_kelvin")]
            plain = not keys
        found.append(f"{entity_id}={state if plain or not keys else _SHOWN[keys[0]](new[keys[0]])}")
    return " ".join(found)


async def talk(house, sentences, typed=False):
    """Say sentences with " / " between them in a new chat. Return the changes and last reply."""
    for entity in house.entities.values():
        entity.reset({})
    before, chat = house.snapshot(), f"chat-{next(_CHATS)}"
    for sentence in sentences.split(" / "):
        reply = await house.say(sentence, chat=chat, device=None if typed else house.satellite)
    return changes(house, before), reply


def rows(table):
    lines = filter(None, map(str.strip, table.splitlines()))
    return {said.strip(): end.strip() for said, _, end in (line.partition("=>") for line in lines)}


async def check_effects(house, table, typed=False):
    """Each line is "sentence => changes". With none, nothing may move or wait for a yes."""
    wrong = {}
    for sentences, wanted in rows(table).items():
        receipts = len(house.statuses())
        found, reply = await talk(house, sentences, typed)
        recorded = " / " not in sentences and not wanted and len(house.statuses()) > receipts
        if found != wanted or recorded:
            wrong[sentences] = (found, reply)
    assert not wrong, "\n".join(f"{said} => {end}" for said, end in wrong.items())


async def check_replies(house, table, typed=False):
    """Each line is "sentence => reply"."""
    wanted = rows(table)
    found = {sentences: (await talk(house, sentences, typed))[1] for sentences in wanted}
    wrong = [f"{said} => {reply}" for said, reply in found.items() if reply != wanted[said]]
    assert not wrong, "\n".join(wrong)
