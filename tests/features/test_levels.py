"""A level stays with its entity."""

from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component

from tests.home.test_reach import level

OPTIONS = {
    "admin": {"entities": ["switch.coffee"], "tools": ["memory__save"]},
    "confirm": {"entities": ["light.desk", "light.not_yet"]},
}


async def rename(house, old, new):
    er.async_get(house.hass).async_update_entity(old, new_entity_id=new)
    await house.hass.async_block_till_done()


async def test_a_level_follows_a_rename_without_a_reload(furnished):
    house = await furnished.start(model=False, options=OPTIONS)
    runtime = house.entry.runtime_data
    await house.add("light.not_yet", "Late", state="off")
    await rename(house, "switch.coffee", "switch.brew")
    await rename(house, "light.not_yet", "light.late")
    assert [await level(house, name) for name in ("Coffee Maker", "Late")] == ["admin", "confirm"]
    assert house.entry.options["admin"] == {"entities": ["switch.brew"], "tools": ["memory__save"]}
    assert house.entry.runtime_data is runtime
    await house.add("switch.new", "Newcomer", state="off")
    await rename(house, "switch.new", "switch.coffee")
    assert await level(house, "Newcomer") == "allow"


async def test_a_level_follows_ids_that_were_swapped_while_achai_was_not_loaded(furnished):
    house = await furnished.start(model=False, options=OPTIONS)
    assert await house.hass.config_entries.async_unload(house.entry.entry_id)
    await rename(house, "light.desk", "light.spare")
    await rename(house, "light.counter", "light.desk")
    await rename(house, "light.spare", "light.counter")
    await house.restart()
    levels = [await level(house, name) for name in ("Desk Lamp", "Counter Light")]
    assert levels == ["confirm", "allow"]


async def test_a_template_that_could_name_an_admins_entity_waits_for_an_admin(furnished):
    def toggling(action):
        return {"sequence": [{"action": action, "target": {"entity_id": "{{ which }}"}}]}

    scripts = {
        "a": toggling("switch.toggle"),
        "b": toggling("{{ what }}"),
        "c": toggling("light.toggle"),
        "d": toggling("switch.toggle"),
    }
    assert await async_setup_component(furnished.hass, "script", {"script": scripts})
    for name in scripts:
        furnished.expose(f"script.{name}")
    options = {"admin": {"entities": ["switch.coffee"]}, "confirm": {"entities": ["script.d"]}}
    house = await furnished.start(model=False, options=options)
    levels = [await level(house, f"script.{name}") for name in scripts]
    assert levels == ["admin", "admin", "confirm", "confirm"]
