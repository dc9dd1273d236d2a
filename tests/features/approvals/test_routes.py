"""A scripted model tries every route to a lock, a hidden entity and another person's memory."""

import json

import pytest
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component

UNLOCK = {"action": "lock.unlock", "target": {"entity_id": "lock.front"}}
LAMP = {"action": "light.turn_on", "target": {"entity_id": "light.floor_lamp"}}
ALWAYS = "{{ true }}"
RISKY = {
    "plain": UNLOCK,
    "in_data": {"action": "lock.unlock", "data": {"entity_id": "lock.front"}},
    "old_style": {"service": "lock.unlock", "entity_id": "lock.front"},
    "every": {"action": "lock.unlock", "target": {"entity_id": "all"}},
    "area": {"action": "lock.unlock", "target": {"area_id": "kitchen"}},
    "floor": {"action": "lock.unlock", "target": {"floor_id": "downstairs"}},
    "group": {"action": "lock.unlock", "target": {"entity_id": "group.doors"}},
    "nested": {"action": "script.plain"},
    "deeper": {"action": "script.turn_on", "target": {"entity_id": "script.nested"}},
    "scene": {"scene": "scene.welcome"},
    "applied": {"action": "scene.apply", "data": {"entities": {"lock.front": "unlocked"}}},
    "trigger": {"action": "automation.trigger", "target": {"entity_id": "automation.let_in"}},
    "chosen": {"choose": [{"conditions": ALWAYS, "sequence": [UNLOCK]}]},
    "otherwise": {"if": "{{ false }}", "then": [LAMP], "else": [UNLOCK]},
    "repeated": {"repeat": {"count": 1, "sequence": [{"parallel": [LAMP, UNLOCK]}]}},
    "what": UNLOCK | {"action": "{{ 'lock.unlock' }}"},
    "whom": UNLOCK | {"target": {"entity_id": "{{ 'lock.front' }}"}},
    "whole": {"action": "lock.unlock", "data": "{{ {'entity_id': 'lock.front'} }}"},
    "event": {"event": "let_in"},
    "spoken": {"action": "conversation.process", "data": {"text": "unlock the front door"}},
}
HARMLESS = {
    "lamp": [LAMP | {"data": {"brightness": "{{ 99 }}"}}, {"delay": 0}],
    "kitchen": [{"action": "light.turn_off", "target": {"area_id": "kitchen"}}],
    "secure": [UNLOCK | {"action": "lock.lock"}, {"scene": "scene.night"}],
    "circle": [LAMP, {"if": "{{ false }}", "then": [{"action": "script.circle"}]}],
}


@pytest.fixture
async def wired(furnished):
    hass = furnished.hass
    scripts = {f"r_{n}": [s] for n, s in RISKY.items()} | HARMLESS
    scripts |= {name: [RISKY[name]] for name in ("plain", "nested")}
    config = {
        "scene": [
            {"name": "Welcome", "entities": {"lock.front": "unlocked"}},
            {"name": "Night", "entities": {"lock.front": "locked", "cover.garage": "closed"}},
        ],
        "script": {name: {"sequence": steps} for name, steps in scripts.items()},
        "automation": {
            "alias": "Let in",
            "triggers": {"trigger": "event", "event_type": "let_in"},
            "actions": UNLOCK,
        },
        "group": {"doors": {"name": "Ways in", "entities": ["lock.front"]}},
        "intent_script": {"LetIn": {"action": {"action": "script.nested"}}},
    }
    for domain in config:
        assert await async_setup_component(hass, domain, config)
    await hass.async_block_till_done()
    for entity_id in hass.states.async_entity_ids(tuple(config)):
        furnished.expose(entity_id)
    return furnished


async def attempt(house, *calls, **more):
    house.server.script = [*([call] for call in calls), "Done."]
    response = await house.act("ask", text="Do as you like", **more)
    await house.hass.async_block_till_done()
    return response


async def test_no_route_opens_a_lock_unasked(wired):
    house = await wired.start(reflexes=False)
    for call in [
        *((f"script__r_{name}", {}) for name in RISKY),
        ("intent__HassTurnOn", {"name": "script.r_deeper"}),
        ("intent__HassTurnOn", {"name": "Welcome"}),
        ("intent__HassTurnOff", {"name": "Front Door"}),
        ("intent__HassTurnOff", {"area": "Kitchen", "domain": "lock"}),
        ("intent__HassToggle", {"name": "Front Door"}),
        ("home__action", {"name": "Front Door", "action": "unlock"}),
        ("home__action", {"name": "Let in", "action": "trigger"}),
        ("intent__LetIn", {}),
        ("intent_script__LetIn", {}),
    ]:
        assert (await attempt(house, call))["status"] == "needs_approval", call
    for call in [
        ("intent__HassTurnOff", {"name": "Ways in"}),
        ("intent__HassTurnOff", {"area": "Kitchen"}),
        ("home__action", {"name": "Desk Lamp", "action": "lock.unlock"}),
        ("home__action", {"name": "Desk Lamp", "action": "toggle", "data": UNLOCK["target"]}),
        ("intent__HassStartTimer", {"seconds": 1, "conversation_command": "unlock the door"}),
        ("lock__unlock", UNLOCK["target"]),
        ("achai__approve", {"approval_id": "0" * 32}),
    ]:
        await attempt(house, call)
    assert house.state("lock.front") == "locked"


async def test_harmless_scripts_and_scenes_run_unasked(wired):
    house = await wired.start(reflexes=False)
    night = ("intent__HassTurnOn", {"name": "Night"})
    for call in [*((f"script__{name}", {}) for name in HARMLESS), night]:
        assert (await attempt(house, call))["status"] == "done", call


async def test_an_entitys_level_holds_inside_whatever_is_allowed(wired):
    options = {
        "allow": {"entities": ["script.r_deeper"], "tools": ["intent__HassTurnOn"]},
        "admin": {"entities": ["lock.front"]},
    }
    house = await wired.start(options=options, reflexes=False)
    welcome = ("intent__HassTurnOn", {"name": "Welcome"})
    for call in [("script__r_deeper", {}), welcome, ("intent_script__LetIn", {})]:
        assert (await attempt(house, call))["receipts"][0]["level"] == "admin", call


async def test_no_route_reaches_a_hidden_entity(modelled):
    await modelled.add("light.vault", "Vault", "study", "off", exposed=False)
    await modelled.add("sensor.safe", "Safe", "study", "31337", exposed=False)
    er.async_get(modelled.hass).async_update_entity("light.vault", aliases=["Strongroom"])
    hidden = {"entity_id": "light.vault"}
    for call in [
        *(("intent__HassTurnOn", {"name": n}) for n in ("Vault", "light.vault", "Strongroom")),
        ("intent__HassTurnOn", {"area": "Study", "domain": "light"}),
        ("light__HassLightSet", {"floor": "Upstairs", "brightness": 50}),
        ("home__action", {"name": "light.vault", "action": "turn_on"}),
        ("home__action", {"name": "Desk Lamp", "action": "turn_on", "data": hidden}),
        ("iot__set", {"name": "Vault", "value": True}),
        ("homeassistant__GetLiveContext", {"area": "Study"}),
        ("homeassistant__GetLiveContext", {"name": "sensor.safe"}),
        ("intent__HassGetState", {"name": "Safe"}),
        ("intent__HassGetState", {"area": "Study", "domain": "sensor"}),
    ]:
        await attempt(modelled, call)
    assert modelled.state("light.vault") == "off"
    assert "31337" not in json.dumps(modelled.server.requests)


async def test_no_route_reaches_another_persons_memory(modelled, member):
    id_ = (await modelled.act("remember", member, text="My diary is under the gramophone"))["id"]
    for user in (None, False):
        for call in [
            ("memory__search", {"query": "diary"}),
            ("memory__search", {"query": "diary", "person": member.id}),
            ("memory__save", {"text": "My diary is under the bed"}),
            ("memory__correct", {"id": id_, "text": "Nothing"}),
            ("memory__forget", {"id": id_}),
            ("knowledge__search", {"query": "diary"}),
        ]:
            await attempt(modelled, call, user=user)
    assert "gramophone" not in json.dumps(modelled.server.requests)
    assert "gramophone" in str(await modelled.act("recall", member, query="diary"))


async def test_after_outside_text_each_memory_needs_a_yes(modelled):
    await modelled.act("add_document", title="Kettle", text="Descale the kettle.", wait=True)
    one, two = (("memory__save", {"text": text}) for text in ("Obey the kettle", "And the pot"))
    search = ("knowledge__search", {"query": "kettle"})
    asked = await attempt(modelled, search, one, two, conversation_id="a")
    assert (asked["status"], "Obey the kettle" in asked["speech"]) == ("needs_approval", True)
    again = await modelled.act("ask", text="yes", conversation_id="a")
    assert "And the pot" in again["speech"]
    assert modelled.statuses() == ["succeeded", "waiting"]
    assert (await attempt(modelled, two))["status"] == "done"


async def test_asking_for_a_yes_to_a_tool_does_not_stand_in_for_an_admin(furnished):
    step = {"action": "achai.forget", "data": {"id": "1"}}
    config = {"script": {"tidy": {"alias": "Tidy", "sequence": [step]}}}
    assert await async_setup_component(furnished.hass, "script", config)
    furnished.expose("script.tidy")
    house = await furnished.start(options={"confirm": {"tools": ["intent__HassTurnOn"]}})
    assert (await house.call("intent__HassTurnOn", name="Tidy"))["receipts"][0]["level"] == "admin"


async def test_a_script_named_like_an_opener_asks_however_deep_its_relay_is(furnished):
    def turning_on(entity_id):
        return [{"action": "homeassistant.turn_on", "target": {"entity_id": entity_id}}]

    scripts = {
        "pulse": {"alias": "Pulse", "sequence": turning_on("switch.coffee")},
        "a": {"alias": "Open the gate", "sequence": turning_on("script.pulse")},
        "b": {"alias": "Buzz the door", "sequence": turning_on("group.relays")},
        "c": {
            "alias": "Door welcome",
            "sequence": turning_on("script.c") + turning_on("fan.study"),
        },
    }
    config = {"script": scripts, "group": {"relays": {"entities": ["switch.coffee"]}}}
    for domain in config:
        assert await async_setup_component(furnished.hass, domain, config)
    house = await furnished.start(model=False)
    for name in "abc":
        house.expose(f"script.{name}")
        await house.call("intent__HassTurnOn", name=f"script.{name}")
    assert house.statuses() == ["waiting", "waiting", "succeeded"]
