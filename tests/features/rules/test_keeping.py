"""Who may keep, change and delete a rule, and whose yes that takes."""

import copy
import random
from dataclasses import replace

import pytest
from homeassistant.core import Context
from homeassistant.exceptions import ServiceValidationError
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import async_capture_events

from custom_components.achai.agent.effects import Effect
from custom_components.achai.agent.messages import Call
from custom_components.achai.agent.request import StoredCall
from custom_components.achai.features.approvals.notices import exact_description
from custom_components.achai.features.rules import planning
from custom_components.achai.features.rules.rehearsal import conflicts
from custom_components.achai.features.rules.rule import (
    Action,
    Begins,
    HouseRule,
    Period,
    Rule,
    Situation,
    Tell,
    TimeOfDay,
    as_json,
    from_json,
)
from custom_components.achai.features.rules.wording import Wording
from custom_components.achai.language import TranslatedError

from .keeping import DOOR, agree, keep, off, on, propose, report, rules_of, told, when_open

LIMIT = HouseRule(entities=("climate.lounge",), forbids="setting", setting="temperature", above=23)


def level(response):
    return response["receipts"][0]["level"]


async def add_script(house, action, entity_id):
    scripts = {"welcome": {"sequence": [{"action": action, "target": {"entity_id": entity_id}}]}}
    if "script" not in house.hass.config.components:
        assert await async_setup_component(house.hass, "script", {})
    with open(house.hass.config.path("configuration.yaml"), "w") as file:  # noqa: ASYNC230, PTH123
        file.write(f"script: {scripts}")
    await house.hass.services.async_call("script", "reload", blocking=True)
    house.expose("script.welcome")
    await house.hass.async_block_till_done()


async def test_the_read_back_is_the_question_and_only_a_yes_keeps_it(home):
    asked = await propose(home, when_open(on("Floor Lamp")))
    assert "floor lamp" in asked["speech"].lower()
    assert asked["speech"].endswith("Keep it?")
    await home.act("ask", text="no", conversation_id="rules")
    assert rules_of(home).all() == []
    asked = await propose(home, when_open(on("Floor Lamp")))
    er.async_get(home.hass).async_update_entity(DOOR, new_entity_id="binary_sensor.back")
    await home.hass.async_block_till_done()
    await agree(home, asked)
    (kept,) = rules_of(home).all()
    assert kept.rule.when.situation.entities == ("binary_sensor.back",)
    assert "already keep" in (await propose(home, kept.rule))["speech"]


async def test_a_key_to_the_house_needs_an_admin_by_any_route(furnished):
    await furnished.add(DOOR, "Back Door", "kitchen", "off")
    await add_script(furnished, "lock.unlock", "lock.front")
    allowed = {"entities": ["cover.garage"], "tools": ["rules__keep"]}
    house = await furnished.start(options={"allow": allowed})
    harmless = (Effect("lock.front", "Lamp", "light.turn_on"),)
    for step in (
        off("Front Door"),
        replace(off("Front Door"), effects=harmless),
        on("Garage Door"),
        on("script.welcome"),
        Action("home__action", {"name": ["lock.front"], "action": "unlock"}),
    ):
        assert level(await propose(house, when_open(step))) == "admin", step
        assert (
            "administrator"
            in (await house.act("ask", text="yes", conversation_id="rules"))["speech"]
        )
    assert rules_of(house).all() == []


async def test_the_admin_sees_the_whole_rule_and_approves_only_that(home, member):
    events = async_capture_events(home.hass, "achai_approval_requested")
    rule = when_open(
        off("Front Door"),
        conditions=(Period(days=("mon", "tue", "wed", "thu", "fri", "sat", "sun")),),
    )
    asked = await propose(home, rule, member)
    assert all(words in asked["speech"].lower() for words in ("back door", "unlock", "front door"))
    receipt = await home.entry.runtime_data.shared.receipts.get(asked["receipts"][0]["id"])
    assert exact_description([receipt], "en") in asked["speech"]  # As a phone shows it.
    assert "door" not in str(events[0].data).lower()
    await agree(home, asked)
    (kept,) = rules_of(home).all()
    await report(home, DOOR, "on")
    assert home.state("lock.front") == "unlocked"
    assert (
        level(await propose(home, replace(kept.rule, conditions=()), member, replaces=kept.id))
        == "admin"
    )
    assert (await home.act("pause_rule", member, id=kept.id))["status"] == "done"
    assert level(await home.act("pause_rule", member, id=kept.id, paused=False)) == "admin"
    deleted = await home.act("delete_rule", member, id=kept.id)
    assert level(await home.act("undo", member, request_id=deleted["request_id"])) == "admin"
    assert rules_of(home).all() == []


@pytest.mark.parametrize(
    "approved", [("light.turn_on", "light.desk"), ("cover.open_cover", "cover.garage")]
)
async def test_a_script_that_was_edited_to_unlock_pauses_its_rule(home, approved):
    await add_script(home, *approved)
    id_ = await keep(home, when_open(on("script.welcome")))
    await report(home, DOOR, "on")
    await add_script(home, "lock.unlock", "lock.front")
    await report(home, DOOR, "off", "on")
    assert [event.data["status"] for event in home.fired] == ["done", "failed"]
    assert (home.state("lock.front"), home.statuses()[-1]) == ("locked", "denied")
    assert "not approved" in (await told(home))[-1]
    asked = await home.act("pause_rule", id=id_, paused=False)
    assert level(asked) == "admin"
    await agree(home, asked)
    await report(home, DOOR, "off", "on")
    assert home.state("lock.front") == "unlocked"


async def test_a_rule_that_sets_off_a_key_is_a_key_and_names_all_its_devices(home):
    lights = tuple(id_ for id_ in home.entities if id_.startswith("light."))
    rule = Rule(when=Begins(Situation(lights, ("on",))), then=(off("Front Door"),))
    asked = await propose(home, rule)
    assert all(
        home.state(id_, "friendly_name").lower() in asked["speech"].lower() for id_ in lights
    )
    await agree(home, asked)
    assert level(await propose(home, when_open(on("Floor Lamp")))) == "admin"


async def test_after_outside_text_even_for_a_while_needs_a_yes(home):
    shared = home.entry.runtime_data.shared
    agent, request = await shared.asking.request("action", Context(home.owner.id), {"text": "x"})
    calls = [{"tool": "intent__HassTurnOn", "arguments": {"name": "Floor Lamp"}}]
    kind = StoredCall(Call("rules__for_a_while", {"calls": calls, "seconds": 60}), outside=True)
    answer = await agent.ask(replace(request, kind=kind))
    assert (answer.status, home.state("light.floor_lamp")) == ("needs_approval", "off")


async def test_a_house_rule_is_an_admins(home, member):
    for user in (member, False):
        assert level(await propose(home, LIMIT, user)) == "admin"
    assert level(await propose(home, when_open(on("Floor Lamp")), False)) == "admin"
    id_ = await keep(home, LIMIT)
    assert level(await propose(home, when_open(Tell()), member, replaces=id_)) == "admin"
    for action in ("pause_rule", "delete_rule"):
        assert level(await home.act(action, member, id=id_)) == "admin"
    assert len(rules_of(home).house_rules()) == 1
    await home.act("pause_rule", id=id_)
    assert rules_of(home).house_rules() == []


async def test_a_house_rule_names_a_user_who_has_no_person(home, member):
    await home.hass.auth.async_update_user(member, name="Tom")
    rule = replace(LIMIT, users=(member.id,), user_names={member.id: "Somebody else"})
    asked = await propose(home, rule)
    assert "for Tom." in asked["speech"]
    await agree(home, asked)
    await home.restart()
    assert (await home.act("list_rules"))["rules"][0]["text"].endswith("for Tom.")


@pytest.mark.usefixtures("no_slices")
async def test_many_rules_are_worked_through_a_few_at_a_time(home, monkeypatch):
    id_, rules = await keep(home, when_open(on("Floor Lamp"))), rules_of(home)
    await rules.change({f"r{n}": replace(rules.stored(id_), id=f"r{n}") for n in range(60)})
    bursts = [0]

    def counted(function):
        def call(*arguments):
            if not bursts[-1]:  # The next burst begins once the event loop has had a turn.
                home.hass.loop.call_soon(bursts.append, 0)
            bursts[-1] += 1
            return function(*arguments)

        return call

    monkeypatch.setattr(Wording, "rule", counted(Wording.rule))
    monkeypatch.setattr(conflicts, "_with_rule", counted(conflicts._with_rule))  # noqa: SLF001
    await propose(home, when_open(off("Floor Lamp")))
    await home.act("list_rules")
    await home.say("pause the zebra rule")
    await home.say("pause all rules")
    assert all(kept.paused for kept in rules.all())
    assert sum(bursts) >= 4 * 60
    assert max(bursts) <= 20


async def test_members_reach_their_own_and_the_households(home, member):
    private = await keep(home, when_open(Tell("A secret")))
    own = await keep(home, when_open(on("Floor Lamp")), member)
    shared = await keep(home, when_open(on("Desk Lamp")), False)
    for user, ids in ((None, [private, own, shared]), (member, [own, shared]), (False, [shared])):
        assert [rule["id"] for rule in (await home.act("list_rules", user))["rules"]] == ids
    with pytest.raises(ServiceValidationError):
        await home.act("delete_rule", member, id=private)
    assert (
        "can't find" in (await propose(home, when_open(Tell()), member, replaces=private))["speech"]
    )
    await home.act("pause_rule", id=own)
    await report(home, DOOR, "on")
    assert {event.data["id"] for event in home.fired} == {private, shared}


async def test_undo_takes_back_keeping_and_deleting_and_clearing_a_chat_does_not(home):
    await keep(home, when_open(Tell("A secret")))
    await home.act("undo", conversation_id="rules")
    assert rules_of(home).all() == []
    id_ = await keep(home, when_open(Tell("A secret")))
    await home.act("clear_chat", respond=False, conversation_id="rules")
    deleted = await home.act("delete_rule", id=id_)
    await home.act("undo", request_id=deleted["request_id"])
    await report(home, DOOR, "on")
    assert await told(home) == ["A secret"]
    await home.act("delete_rule", id=id_)
    for (chat,) in home.sql("SELECT DISTINCT conversation_id FROM chats"):
        await home.act("clear_chat", respond=False, conversation_id=chat)
    for table in ("rules", "receipts", "undo_data", "messages"):
        assert "secret" not in str(home.sql(f"SELECT * FROM {table}"))


async def test_what_is_no_rule_is_refused_with_its_cause(home, monkeypatch):
    home.expose("binary_sensor.window", False)
    window = Begins(Situation(("binary_sensor.window",), ("on",)))
    for rule, cause in (
        (Rule(when=window, then=(Tell(),)), "exposed"),
        (when_open(Action("rules__keep", {"rule": as_json(when_open(Tell()))})), "neither"),
        (when_open(Action("time__set_timer", {"seconds": 5})), "neither"),
        (when_open(Tell("Hi", person="Zed")), "Zed"),
        (when_open(Tell(), until=5), "ended"),
        (when_open(Tell(), seconds=5), "nothing to put back"),
        (Rule(when=TimeOfDay("25:00"), then=(Tell(),)), "when.at"),
        (Rule(when=Begins(Situation((DOOR,), ("{{ 1 }}",))), then=(Tell(),)), "template"),
        (replace(LIMIT, users=("nobody",)), "does not exist"),
    ):
        refused = await propose(home, rule)
        assert (refused["status"], cause in refused["speech"]) == ("failed", True), refused
    id_ = await keep(home, when_open(Tell()))
    told_directly = await home.act(
        "call_tool", tool="rules__tell", arguments={"step": 0}, conversation_id=id_
    )
    assert told_directly["error"]
    monkeypatch.setattr(planning, "MOST_RULES", 1)
    assert "Delete some" in (await propose(home, when_open(Tell("More"))))["speech"]


def test_any_json_is_a_rule_or_a_clear_error():
    conditions = (Period(TimeOfDay("sunset", 60), days=("mon",)), Situation((DOOR,), above=1))
    step = replace(on("x"), effects=(Effect(DOOR, "Door", "a.b"),))
    good = [as_json(when_open(step, Tell("Hi"), conditions=conditions)), as_json(LIMIT)]
    assert [as_json(from_json(each)) for each in good] == good
    odd = (
        None,
        True,
        -1,
        1e300,
        10**400,
        "",
        "x",
        [],
        [[]],
        [None],
        {},
        {"type": []},
        {"type": "Rule"},
    )
    chance, refused = random.Random(1), 0
    for _ in range(1500):
        node = data = copy.deepcopy(chance.choice(good))
        while True:
            key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (isinstance(node[key], dict | list) and node[key] and chance.random() < 0.8):
                break
            node = node[key]
        node[key] = chance.choice(odd)
        try:
            from_json(data)
        except TranslatedError:
            refused += 1
    assert refused > 750


async def test_a_models_flat_words_fill_the_same_rule(home):
    home.hass.states.async_set("person.ann", "home")
    home.expose("person.ann")
    opens = {"when": "Back Door", "becomes": "open"}
    warm = Begins(Situation(("sensor.study",), above=25), 300)
    nobody = Situation(("person.ann",), ("not_home",), every=True)
    heat = Action(
        "climate__HassClimateSetTemperature", {"name": ["climate.lounge"], "temperature": "22"}
    )
    for arguments, rule in (
        (
            opens | {"do": "turn_on", "target": "floor lamp", "for_minutes": 5, "after": "sunset"},
            when_open(
                on("light.floor_lamp"), seconds=300, conditions=(Period(TimeOfDay("sunset")),)
            ),
        ),
        (
            {"when": "Study Temperature", "becomes": "> 25°", "stays_minutes": 5, "do": "tell"}
            | {"target": "me", "if_name": "nobody", "if_state": "home", "once": True},
            Rule(when=warm, then=(Tell(),), conditions=(nobody,), once=True),
        ),
        (
            {"when": "7:00", "days": ["mon"], "do": "set", "target": "Lounge AC", "value": 22},
            Rule(when=TimeOfDay("07:00"), then=(heat,), conditions=(Period(days=("mon",)),)),
        ),
        ({"when": "never", "do": "set", "target": "Lounge AC", "value": ">23"}, LIMIT),
    ):
        await agree(home, await home.call("rules__add", **arguments))
        kept = rules_of(home).all()[-1].rule
        if isinstance(kept, Rule):
            steps = (replace(s, effects=()) if isinstance(s, Action) else s for s in kept.then)
            kept = replace(kept, then=tuple(steps))
        assert kept == rule
    wrong = await home.call("rules__add", when="Back Door", becomes="ajar", do="tell")
    assert "on, off" in wrong["result"]["error"]


async def test_a_model_is_shown_the_tool_only_when_wanted_and_code_asks_the_question(home):
    call = {"when": "Back Door", "becomes": "open", "do": "turn_on", "target": "Floor Lamp"}
    home.server.script = ["Hello.", [("rules__add", call)], "Kept."]
    await home.say("when did the Romans leave Britain")
    assert not [name for name in home.shown_tools() if name.startswith("rules__")]
    asked = await home.speak("if the cat slips out, brighten the corner")
    assert "rules__add" in home.shown_tools()
    assert asked.endswith("Keep it?")
    await home.speak("yes")
    assert [kept.owner for kept in rules_of(home).all()] == [None]
