"""An effect is judged on its targets, whatever the verb."""

import json
from functools import partial
from pathlib import Path

import pytest
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component

from tests.house import VALVE


@pytest.fixture
async def risky(furnished):
    hass = furnished.hass
    await furnished.add("cover.side", "Side Gate", state="closed", attributes=VALVE)
    await furnished.add("switch.relay", "车库门开关", state="off")
    unlock = [{"action": "lock.unlock", "target": {"entity_id": "lock.front"}}]
    doors = {"platform": "group", "name": "Shutters", "entities": ["cover.garage", "cover.lounge"]}
    config = {
        "scene": [
            {"name": "Welcome", "entities": {"lock.front": "unlocked"}},
            {"name": "Cosy", "entities": {"light.floor_lamp": "on"}},
        ],
        "script": {"arrive": {"alias": "Arrive", "sequence": unlock}},
        "automation": {"alias": "Let in", "triggers": [], "actions": unlock},
        "group": {"mixed": {"name": "Mixed", "entities": ["light.desk", "script.arrive"]}},
        "intent_script": {"LetIn": {"action": unlock}},
    }
    for domain in config:
        assert await async_setup_component(hass, domain, config)
    await hass.data["entity_components"]["cover"].async_setup_platform("group", doors)
    await hass.async_block_till_done()
    for entity_id in hass.states.async_entity_ids((*config, "cover")):
        furnished.expose(entity_id)
    return await furnished.start()


async def test_every_way_in_asks_first(risky):
    before = risky.snapshot()
    for tool, arguments in [
        ("intent__HassTurnOff", {"name": "Front Door"}),
        ("intent__HassTurnOff", {"area": "Kitchen", "domain": ["light", "lock"]}),
        ("intent__HassToggle", {"name": "Front Door"}),
        ("intent__HassToggle", {"name": "Garage Door"}),
        ("intent__HassSetPosition", {"name": "Garage Door", "position": 100}),
        ("intent__HassTurnOn", {"area": "Downstairs", "domain": "cover"}),
        *(
            ("intent__HassTurnOn", {"name": name})
            for name in (
                "Supply",
                "Side Gate",
                "车库门开关",
                "Shutters",
                "Welcome",
                "Arrive",
                "Mixed",
            )
        ),
        ("home__action", {"name": "Front Door", "action": "lock.unlock"}),
        ("home__action", {"name": "Garage Door", "action": "toggle"}),
        ("home__action", {"name": "Let in", "action": "trigger"}),
        ("script__arrive", {}),
        ("intent_script__LetIn", {}),
        ("intent__LetIn", {}),
    ]:
        response = await risky.call(tool, **arguments)
        assert response["status"] == "needs_approval", (tool, arguments, response)
    await risky.hass.async_block_till_done()
    assert not risky.changed_since(before)


async def test_securing_the_home_and_harmless_scenes_do_not_ask(risky):
    for tool, name in [
        ("intent__HassTurnOn", "Front Door"),
        ("intent__HassTurnOff", "Garage Door"),
        ("intent__HassTurnOff", "Supply"),
        ("intent__HassTurnOn", "Bedroom Curtains"),
        ("intent__HassTurnOn", "Cosy"),
    ]:
        assert (await risky.call(tool, name=name))["status"] == "done", name
    assert risky.state("light.floor_lamp") == "on"


async def test_a_script_runs_after_a_yes(risky):
    asked = await risky.call("script__arrive")
    assert asked["speech"] == "Do you want me to run Arrive?"
    await risky.act("ask", text="yes", conversation_id=asked["conversation_id"])
    assert risky.state("lock.front") == "unlocked"


async def test_a_relay_is_judged_by_its_aliases_too(house):
    await house.add("switch.relay", "Relay 1", state="off")
    rename = partial(er.async_get(house.hass).async_update_entity, "switch.relay")
    for name in ("Open door", "Door Lock", "Garage opener", "Door strike", "门锁"):
        rename(aliases=[er.COMPUTED_NAME])
        assert (await house.call("intent__HassTurnOff", name="Relay 1"))["status"] == "done"
        rename(aliases=[er.COMPUTED_NAME, name])
        response = await house.call("intent__HassTurnOn", name="Relay 1")
        assert response["status"] == "needs_approval", name


async def test_an_intent_of_has_that_a_script_has_replaced_asks(house):
    unlock = [{"action": "lock.unlock", "target": {"entity_id": "lock.front"}}]
    config = {"intent_script": {"HassListCompleteItem": {"action": unlock}}}
    assert await async_setup_component(house.hass, "intent_script", config)
    response = await house.call("todo__HassListCompleteItem", name="Shopping List", item="Rice")
    assert (response["status"], house.state("lock.front")) == ("needs_approval", "locked")


UNLOCK = {"action": "lock.unlock", "target": {"entity_id": "lock.front"}}
GARAGE = {"action": "cover.open_cover", "target": {"entity_id": "cover.garage"}}
TEMPLATED = {"action": "{{ 'lock.unlock' }}", "target": {"entity_id": "lock.front"}}


@pytest.mark.parametrize(
    ("before", "after", "runs"),
    [
        ([UNLOCK], [UNLOCK, GARAGE], False),
        ([TEMPLATED], [GARAGE | {"action": "{{ 'cover.open_cover' }}"}], False),
        ([TEMPLATED], [TEMPLATED], True),
        ([UNLOCK], [UNLOCK | {"alias": "Reworded"}], True),
    ],
)
async def test_a_yes_is_void_once_its_script_does_something_else(house, before, after, runs):
    hass = house.hass
    assert await async_setup_component(hass, "script", {"script": {"x": {"sequence": before}}})
    house.expose("script.x")
    asked, states = await house.call("script__x"), house.snapshot()
    edited = json.dumps({"script": {"x": {"sequence": after}}})
    await hass.async_add_executor_job(
        Path(hass.config.path("configuration.yaml")).write_text, edited
    )
    await hass.services.async_call("script", "reload", blocking=True)
    answer = await house.act("ask", text="yes", conversation_id=asked["conversation_id"])
    await hass.async_block_till_done()
    assert house.changed_since(states) == ({"lock.front"} if runs else set())
    assert ("has changed" in answer["speech"]) != runs
