"""Exact phrases, which run with no model."""

import re
from pathlib import Path

from .writing import LAMP_ON, UNLOCK, library, problems, put, teach

ROOT = Path(__file__).parents[3]
GO = {"say": "abracadabra", "reply": "Magic."}


async def test_the_examples_in_the_docs_work(house):
    page = (ROOT / "docs/skills.md").read_text()
    for example in re.findall(r"```markdown\n(.*?)```", page, re.DOTALL):
        await library(house).save(example)
    table = page.partition("| Achai replies |\n|---|---|\n")[2].partition("\n\n")[0]
    for said, reply in (row.strip("| ").split(" | ") for row in table.split("\n")):
        assert await house.say(said) == reply
    assert house.state("light.floor_lamp", "brightness") == 89
    assert house.state("light.counter") == "off"
    assert not house.server.requests
    assert "curtains" in (await house.call("skill__call", name="guests"))["result"]["instructions"]


async def test_the_demos_skill_works(furnished):
    await furnished.add("light.living_room", "Living Room Light", state="on")
    house = await furnished.start(False, {"skills_dirs": [str(ROOT / "demo/skills")]})
    assert (
        await house.say("Reading time at 40%")
        == "The floor lamp is at 40 percent. Enjoy your book."
    )
    assert await house.say("阅读时间，亮度八十。") == "落地灯已调到 80%，慢慢看。"


async def test_nothing_runs_unless_every_call_can(house):
    before = house.snapshot()
    for bad, said in (
        ({"tool": "intent__HassTurnOn", "arguments": {"name": "Sauna"}}, "can't find Sauna"),
        ({"tool": "no__such", "optional": True}, "didn't work"),
        ({"tool": "light__HassLightSet", "arguments": {"brightness": 900}}, "didn't work"),
    ):
        await teach(house, GO | {"calls": [LAMP_ON, bad]})
        answer = await house.act("ask", text="Abracadabra")
        assert said in answer["speech"]
        assert answer["status"] == "failed"
    assert not house.changed_since(before)
    assert not house.server.requests


async def test_the_reply_is_not_spoken_when_a_device_fails(house):
    coffee = {"tool": "intent__HassTurnOn", "arguments": {"name": "Coffee Maker"}}
    await teach(house, GO | {"calls": [LAMP_ON, coffee]})
    house.hass.states.async_set("switch.coffee", "unavailable", {"friendly_name": "Coffee Maker"})
    assert (
        await house.say("abracadabra")
        == "Turned on the Floor Lamp. The Coffee Maker is unavailable."
    )


async def test_a_risky_call_waits_for_a_yes(house):
    await teach(house, GO | {"calls": [UNLOCK, LAMP_ON]})
    assert await house.say("abracadabra") == (
        "Do you want me to unlock Front Door, and turn on Floor Lamp?"
    )
    assert house.state("lock.front") == "locked"
    assert await house.say("yes") == "Unlocked the Front Door. Turned on the Floor Lamp."
    assert not house.server.requests


async def test_what_follows_a_call_for_an_admin_waits_and_runs_with_it(house):
    await teach(house, GO | {"calls": [UNLOCK, LAMP_ON]})
    answer = await house.act("ask", user=False, text="abracadabra")
    assert house.state("light.floor_lamp") == "off"
    await house.act("approve", approval_id=answer["approval_id"])
    assert (house.state("lock.front"), house.state("light.floor_lamp")) == ("unlocked", "on")


async def test_slots_are_typed_and_text_stays_text(house):
    add = {"tool": "todo__HassListAddItem", "arguments": {"name": "Shopping List", "item": "{x}"}}
    light = {"name": "{lamp}", "brightness": "{how}"}
    slots = {
        "lamp": {"type": "entity", "domain": "light"},
        "how": {"type": "choice", "choices": {"cosy": 20, "very bright": 100}},
    }
    assert not await teach(
        house,
        {"say": "we ran out of {x}", "slots": {"x": "text"}, "calls": add, "reply": "{{x}} = {x}"},
        {"say": "we ran out of luck", "reply": "Oh no."},
        {
            "say": "{lamp} goes {how}",
            "slots": slots,
            "calls": {"tool": "light__HassLightSet", "arguments": light},
            "reply": "{lamp} is {how}.",
        },
    )
    odd = "{x} {{ 1 + 1 }} {0.__class__} %s \\1，Tea"
    assert await house.say(f"We ran out of {odd}.") == f"{{x}} = {odd}"
    assert house.entities["todo.shopping"].todo_items[-1].summary.lower() == odd.lower()
    assert await house.say("We ran out of luck") == "Oh no."
    assert await house.say("floor lamp goes VERY bright") == "Floor Lamp is very bright."
    assert house.state("light.floor_lamp", "brightness") == 255
    house.expose("light.desk", exposed=False)
    for text in ("desk lamp goes cosy", "coffee maker goes cosy", "floor lamp goes dark"):
        assert (await house.act("ask", text=text))["handled_by"] == "model"


async def test_a_phrase_in_two_skills_is_reported_and_not_run(house):
    await teach(house, GO | {"calls": LAMP_ON}, name="one")
    (problem,) = await teach(house, {"say": "Abracadabra!", "reply": "Hm."}, name="two")
    assert problem.startswith("two: The skill one has the phrase")
    assert (await house.act("ask", text="abracadabra"))["handled_by"] == "model"
    assert house.state("light.floor_lamp") == "off"


async def test_the_bundled_routines_run_only_when_named(house):
    house.hass.states.async_set("lock.front", "unlocked", {"friendly_name": "Front Door"})
    before = house.snapshot()
    for text in ("Good night", "晚安", "I'm leaving", "Don't run the good night routine"):
        await house.say(text)
    assert not house.changed_since(before)
    assert "Locked the Front Door." in await house.say("Run the good night routine.")
    assert not [s for s in house.hass.states.async_all("light") if s.state == "on"]
    house.expose("lock.front", exposed=False)
    assert (await house.act("ask", text="执行离家流程"))["status"] == "done"


async def test_a_bundled_routine_yields_to_the_homes_own(house):
    house.hass.states.async_set("scene.night", "unknown", {"friendly_name": "Good Night"})
    house.expose("scene.night")
    await house.say("Run the good night routine")
    assert house.state("light.lounge") == "on"


async def test_the_bundled_skills_say_what_to_expose(unfurnished):
    house = await unfurnished.start(False)
    assert await problems(house) == []
    assert "Expose them" in await house.say("run the leaving home routine")
    assert "公开" in await house.say("执行晚安流程")
    assert len(library(house).skills) == 5
    for skill in library(house).skills.values():
        assert (ROOT / "skills" / skill.name / "SKILL.md").samefile(skill.path)
        assert "> Expose" in skill.body
        assert {keyword.isascii() for keyword in skill.keywords} == {True, False}
    look = {"tool": "homeassistant__GetLiveContext", "domain": "battery"}
    assert "exposed" in (await house.call(**look))["result"]["error"]
    await house.add("sensor.cell", "Cell", None, "9", {"device_class": "battery"})
    assert "Cell" in (await house.call(**look))["result"]["entities"][0]
    put(house, "good-night.md", "Ours.")
    await problems(house)
    assert "understand" in await house.say("run the good night routine")


async def test_a_phrase_never_claims_what_it_could_not_do_or_read(house, caplog):
    fan = {"tool": "intent__HassTurnOn", "arguments": {"domain": "fan", "area": "Garage"}}
    slots = {"n": {"type": "int", "min": 1}}
    assert not await teach(
        house,
        {"say": "air it", "calls": [LAMP_ON, fan], "otherwise": "No fan there."},
        {"say": "count {n}", "slots": slots, "reply": "{n}."},
        {"say": "moon", "calls": {"tool": "time__now"}, "reply": "It is {result.date.moon}."},
        GO | {"calls": LAMP_ON, "reply": "It is {result.colour}."},
    )
    assert (await house.say("air it"), house.state("light.floor_lamp")) == ("No fan there.", "off")
    assert await house.say("count 0") == "I can't set that value."
    assert await house.say("moon") == "Sorry, that didn't work."
    assert "needs 'result.date.moon', which is missing" in caplog.text
    assert await house.say("abracadabra") == "Turned on the Floor Lamp."
