"""The Rules page's commands, and turning a rule into an automation."""

from pathlib import Path

import pytest
from homeassistant.core import Context, callback
from homeassistant.setup import async_setup_component

from custom_components.achai.features.rules import RulesFeature
from custom_components.achai.features.rules.rule import (
    Action,
    Begins,
    Finishes,
    HouseRule,
    Period,
    Rule,
    Situation,
    Tell,
    TimeOfDay,
)
from demo.furnishing import POWER
from tests.client import Client

WINDOW = "binary_sensor.window"
CLOSES = Begins(Situation((WINDOW,), ("off",)))
LAMP = Action("intent__HassTurnOn", {"name": ["light.floor_lamp"]})
UNLOCK = Action("intent__HassTurnOff", {"name": ["lock.front"]})
NO_COFFEE = HouseRule(entities=("switch.coffee",), forbids="on")


@pytest.fixture
def connect(hass, hass_ws_client):
    return lambda user: Client.of(user, hass, hass_ws_client)


async def keep(house, rule, user=None):
    """Return the rule's id, or None if it waits for an admin."""
    shared = house.entry.runtime_data.shared
    context = Context((user or house.owner).id)
    _, request = await shared.asking.request("panel", context, {"text": "Keep it"})
    before = set(await ids_of(house))
    answer = await shared.get(RulesFeature).keep_now(request, rule)
    assert answer.status in ("done", "needs_approval"), answer.speech
    return next(iter(set(await ids_of(house)) - before), None)


async def ids_of(house):
    return [rule["id"] for rule in (await house.act("list_rules"))["rules"]]


async def add_automations(hass, included=True):
    line = "automation: !include automations.yaml" if included else "automation:"
    Path(hass.config.path("configuration.yaml")).write_text(line)
    Path(hass.config.path("automations.yaml")).touch()
    for domain in ("automation", "config"):
        assert await async_setup_component(hass, domain, {})


async def change(house, entity_id, state):
    house.hass.states.async_set(entity_id, state, house.hass.states.get(entity_id).attributes)
    await house.hass.async_block_till_done()


async def test_members_reach_their_own_rules_and_the_households(house, member, connect):
    private = await keep(house, Rule(when=CLOSES, then=(Tell("a present"),)))
    shared = await keep(house, NO_COFFEE)
    own = await keep(house, Rule(when=CLOSES, then=(LAMP,)), member)
    client, admin = await connect(member), await connect(house.owner)
    until = await client.subscribe("rules/subscribe")
    items = (await until())["items"]
    assert [(i["rule_id"], i["may_change"]) for i in items] == [(own, True), (shared, False)]
    everybodys = (await (await admin.subscribe("rules/subscribe"))())["items"]
    assert [i["owner_name"] for i in everybodys] == ["Member", None, house.owner.name]
    for name in ("pause", "delete", "rehearse"):
        assert (await client.send(f"rules/{name}", rule_id=private))["code"] == "no_rule"
    for name in ("automation", "converted"):
        assert (await client.send(f"rules/{name}", rule_id=own))["code"] == "unauthorized"
    assert (await client.send("rules/delete", rule_id=shared))["status"] == "needs_approval"

    await change(house, WINDOW, "off")
    await until(lambda e: [run["status"] for run in e["items"][0]["runs"]] == ["done"])
    receipts = (await admin.send("receipts/list"))["items"]
    assert {r["rule"]["text"] for r in receipts if r["rule"]} == {
        everybodys[n]["text"] for n in (0, 2)
    }
    await client.send("rules/pause", rule_id=own)
    await until(lambda e: e["items"][0]["paused"])
    await client.send("rules/pause", rule_id=own, paused=False)
    await until(lambda e: not e["items"][0]["paused"])

    await keep(house, Rule(when=TimeOfDay("06:00"), then=(UNLOCK,)))
    await keep(house, Rule(when=CLOSES, then=(UNLOCK,)), member)
    waiting, *kept = (await until(lambda e: len(e["items"]) > 2))["items"]
    assert (waiting["own"], "unlock" in waiting["text"], len(kept)) == (True, True, 2)
    await house.act("deny", approval_id=waiting["approval_id"])
    await until(lambda e: len(e["items"]) == 2)
    deleted = await client.send("rules/delete", rule_id=own)
    assert own not in await ids_of(house)
    await client.send("chats/undo", chat_id=deleted["chat_id"], request_id=deleted["request_id"])
    assert own in await ids_of(house)


@pytest.fixture
async def convert(house, connect, hass_client):
    """Give a function that saves a rule's automation as the page does, and returns its config."""
    await add_automations(house.hass)
    client, http = await connect(house.owner), await hass_client()

    async def convert(rule_id):
        made = await client.send("rules/automation", rule_id=rule_id)
        if "config" in made:
            path = f"/api/config/automation/config/{made['automation_id']}"
            response = await http.post(path, json=made["config"])
            assert response.status == 200, await response.text()
            await house.hass.async_block_till_done()
        return made

    convert.client = client
    return convert


async def test_an_automation_takes_a_rules_place_and_does_the_same(convert, house):
    text = "{{ 6 * 7 }} {% endraw %} {# {{{"
    await house.add(
        "sensor.attic",
        "Attic",
        None,
        "20",
        {"device_class": "temperature", "unit_of_measurement": "°C"},
    )
    hot = Begins(Situation(("sensor.study", "sensor.attic"), above=25))
    shut = Situation((WINDOW,), ("off",))
    for rule in (
        Rule(
            when=CLOSES, then=(LAMP, Tell(text)), conditions=(Situation(("light.desk",), ("on",)),)
        ),
        Rule(when=hot, then=(Tell(person="household"),), conditions=(shut,)),
    ):
        await convert(rule_id := await keep(house, rule))
        assert await ids_of(house) == []  # Even if the page is closed as soon as it has saved.
        assert (await convert.client.send("rules/converted", rule_id=rule_id))["entity_id"]

    calls = []
    house.hass.bus.async_listen("call_service", callback(lambda event: calls.append(event.data)))
    for entity_id, state in (
        (WINDOW, "off"),
        (WINDOW, "unavailable"),
        (WINDOW, "off"),
        ("sensor.attic", "30"),
        ("sensor.attic", "unavailable"),
        ("sensor.attic", "31"),
    ):
        await change(house, entity_id, state)
    first, second = (call["service_data"]["text"] for call in calls if call["service"] == "tell")
    assert first.replace("\u2060", "") == text
    assert "Attic" in second
    assert "Study" not in second
    assert [call["service"] for call in calls].count("turn_on") == 1
    assert house.state("light.floor_lamp") == "on"
    assert house.statuses()[-2:] == ["succeeded", "succeeded"]


async def test_a_rule_stays_if_its_automation_does_not_load(convert, house):
    rule_id = await keep(house, Rule(when=CLOSES, then=(LAMP,)))
    await add_automations(house.hass, included=False)
    await convert(rule_id)
    assert await convert.client.send("rules/converted", rule_id=rule_id) == {"entity_id": None}
    assert await ids_of(house) == [rule_id]

    # Should it load while Achai is not running, the rule goes at the next start.
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    await add_automations(house.hass)
    await house.hass.services.async_call("automation", "reload", blocking=True)
    await house.restart()
    assert await ids_of(house) == []


async def test_what_cannot_be_converted_says_why(convert, house):
    await house.add("sensor.washer", "Washer Power", None, "0", POWER)
    both = Situation(("light.desk", "light.lounge"), ("off",), every=True)
    warmer = {"name": ["climate.lounge"], "temperature_step": 1}
    for rule, reason in (
        (NO_COFFEE, "cannot refuse"),
        (Rule(when=CLOSES, then=(LAMP,), once=True), "ends by itself"),
        (Rule(when=CLOSES, then=(LAMP,), seconds=60), "puts devices back"),
        (Rule(when=Finishes("sensor.washer"), then=(Tell(),)), "by its power"),
        (Rule(when=Begins(both, 60), then=(LAMP,)), "several devices"),
        (Rule(when=CLOSES, then=(Action("intent__HassToggle", LAMP.arguments),)), "depends on"),
        (
            Rule(when=CLOSES, then=(Action("climate__HassClimateSetTemperature", warmer),)),
            "depends on",
        ),
    ):
        assert reason in (await convert(await keep(house, rule)))["reason"]
    dusk = Period(TimeOfDay("sunset", -600), TimeOfDay("02:00"), ("mon",))
    rule_id = await keep(house, Rule(when=Begins(both), then=(LAMP,), conditions=(dusk,)))
    await convert.client.send("rules/pause", rule_id=rule_id)
    assert "Resume" in (await convert(rule_id))["reason"]
    await convert.client.send("rules/pause", rule_id=rule_id, paused=False)
    await convert(rule_id)
    assert rule_id not in await ids_of(house)
