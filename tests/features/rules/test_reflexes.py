"""Rules are listed, paused, changed and deleted by sentence, and a command can last a while."""

from dataclasses import replace

import pytest

from custom_components.achai.features.rules.rule import HouseRule

from .household import move_in, proposed
from .keeping import rules_of, wait

PORCH = "when the back door opens, turn on the porch light"
DRY = "run the dehumidifier when the garage humidity goes above 70%"
CURTAINS = "close the lounge curtains at sunset"
HEAT = "on weekdays at 7 am, set the study radiator to 22"
OPEN = "if the back door stays open for ten minutes, let me know"
LIMIT = "never set the study radiator above 23"


async def make(house, *sentences, **more):
    for sentence in sentences:
        assert (await house.say(sentence, **more)).endswith(("?", "？")), sentence
        await house.say("yes", **more)


def standing(house):
    return "".join("p" if kept.paused else "r" for kept in rules_of(house).all())


async def test_listing_pausing_and_deleting(unfurnished):
    house = await move_in(unfurnished)
    assert await house.say("what rules do I have?") == "There are no rules."
    await make(house, PORCH, DRY, CURTAINS, OPEN, LIMIT)
    before = house.snapshot()
    for sentence, said, left in (
        ("what rules do I have?", "Dehumidifier", "rrrrr"),
        ("what are the house rules", "Never set", "rrrrr"),
        ("do I have any rules about the curtains?", "sunset", "rrrrr"),
        ("pause the porch light rule", "Paused", "prrrr"),
        ("turn that rule back on", "Resumed", "rrrrr"),
        ("disable the back door rule", "Which one?", "rrrrr"),
        ("the second one", "Paused", "rrrpr"),
        ("resume the back door rule", "Resumed", "rrrrr"),
        ("pause all my rules", "4 rules", "ppppr"),
        ("resume all rules", "4 rules", "rrrrr"),
        ("delete the toaster rule", "no such rule", "rrrrr"),
        ("delete that rule", "Which one?", "rrrrr"),
        ("the dehumidifier one", "Deleted", "rrrr"),
        ("stop opening the lounge curtains at sunset", "", "rrrr"),
        ("stop closing the lounge curtains at sunrise", "", "rrrr"),
        ("stop closing the lounge curtains at sunset", "Deleted", "rrr"),
        ("stop telling me when the back door stays open for ten minutes", "Deleted", "rr"),
        ("remove the radiator limit", "Deleted", "r"),
        ("when the side door opens, tell me", "Keep it?", "r"),
        ("delete that rule", "", "r"),
        ("don't turn on the porch light automatically", "Deleted", ""),
    ):
        assert said in await house.say(sentence), sentence
        assert standing(house) == left, sentence
    assert not house.changed_since(before)


async def test_to_stop_what_no_rule_does_makes_no_rule(unfurnished):
    house = await move_in(unfurnished)
    before = house.snapshot()
    for _ in ("with no rules", "with another"):
        for sentence in (
            "stop turning on the porch light at sunset",
            "stop switching on the porch light when the side door opens",
            "stop opening the lounge curtains at sunrise",
        ):
            assert "no such rule" in await house.say(sentence), sentence
        assert "no such rule" not in await house.say("stop running the dehumidifier at sunset")
        await house.say("no")
        if not standing(house):
            await make(house, DRY)
    assert not house.changed_since(before)


async def test_to_forget_a_rule_deletes_it_and_no_memory(unfurnished):
    house = await move_in(unfurnished)
    await house.say("remember that the porch light is new")
    for sentence in ("forget the porch light rule", "forget my porch light rule"):
        await make(house, PORCH)
        assert "Deleted" in await house.say(sentence), sentence
        assert standing(house) == ""


async def test_managing_in_chinese(unfurnished):
    house = await move_in(unfurnished, "zh-Hans")
    await make(house, "后门打开就打开门廊灯", "日落时关闭客厅窗帘", "车库湿度超过70%就打开除湿机")
    for sentence, said, left in (
        ("我有哪些规则？", "除湿机", "rrr"),
        ("暂停门廊灯的规则", "门廊灯", "prr"),
        ("恢复这条规则", "门廊灯", "rrr"),
        ("把除湿机的规则改成65%", "65", "rrr"),
        ("不对，是60%", "60", "rrr"),
        ("好的", "", "rrr"),
        ("不用再在日落时关闭客厅窗帘了", "窗帘", "rr"),
        ("删除规则", "哪一条", "rr"),
        ("第一条", "门廊灯", "r"),
    ):
        assert said in await house.say(sentence), sentence
        assert standing(house) == left, sentence
    assert rules_of(house).all()[0].rule.when.situation.above == 60


async def test_a_member_reaches_no_rule_of_another(unfurnished):
    house = await move_in(unfurnished)
    await make(house, PORCH, user=house.users["ann"])
    for sentence in ("delete the porch light rule", "delete all rules", "list the porch rules"):
        assert "no such rule" in await house.say(sentence, user=house.users["tom"], chat="tom")
    assert standing(house) == "r"


CORRECTIONS = [
    (HEAT, "no, at 8", HEAT.replace("7 am", "8 am")),
    (HEAT, "no, 21 degrees", HEAT.replace("22", "21")),
    (HEAT, "make it 7:30", HEAT.replace("7 am", "7:30 am")),
    (HEAT, "no, on weekends", HEAT.replace("weekdays", "weekends")),
    (HEAT, "no, 21 instead of 22", HEAT.replace("22", "21")),
    (CURTAINS, "no, at 8", "close the lounge curtains every day at 8 pm"),
    (CURTAINS, "no, the bedroom curtains", CURTAINS.replace("lounge", "bedroom")),
    (CURTAINS, "no, at sunrise", CURTAINS.replace("sunset", "sunrise")),
    (PORCH, "only after dark", f"{PORCH}, but only after dark"),
    (PORCH, "yes, but only if nobody is home", f"{PORCH}, but only if nobody is home"),
    (PORCH, "no, the side door", PORCH.replace("back", "side")),
    (PORCH, "sorry, I meant the desk lamp", PORCH.replace("porch light", "desk lamp")),
    (PORCH, "no, turn it off", PORCH.replace("turn on", "turn off")),
    (PORCH, "no, when the back door closes", PORCH.replace("opens", "closes")),
    (PORCH, "for 5 minutes", f"{PORCH} for 5 minutes"),
    (PORCH, f"no, {DRY}", DRY),
    (OPEN, "no, 15 minutes", OPEN.replace("ten", "15")),
    (DRY, "65%", DRY.replace("70", "65")),
    (LIMIT, "no, 24", LIMIT.replace("23", "24")),
    (LIMIT, "only after 9pm", f"{LIMIT} after 9pm"),
]


async def test_a_correction_gives_what_the_whole_sentence_would(unfurnished):
    house, wrong = await move_in(unfurnished), {}
    before = house.snapshot()
    for at, (first, correction, whole) in enumerate(CORRECTIONS):
        await house.say(first, chat=f"a{at}")
        said = await house.say(correction, chat=f"a{at}")
        if said != await house.say(whole, chat=f"b{at}") or not said.endswith("Keep it?"):
            wrong[correction] = said
    assert wrong == {}
    assert not house.changed_since(before)
    assert not rules_of(house).all()

    await house.say(HEAT)
    assert not (await house.say("no, 20")).endswith("?")  # It may be the hour.
    await house.say(PORCH)
    assert await house.say("turn off the desk lamp") == "Turned off the Desk Lamp."


async def test_a_change_is_read_back_and_takes_the_place_of_the_rule(unfurnished):
    house = await move_in(unfurnished)
    await make(house, LIMIT, DRY)
    limit, dry = rules_of(house).all()
    assert "65" in await house.say("change the dehumidifier rule to 65%")
    await house.say("no")
    assert rules_of(house).get(dry.id).rule == dry.rule
    await make(house, "change the dehumidifier rule to 65%", "only on weekends")
    await make(house, "change the radiator limit to 22")
    now = rules_of(house).get(dry.id).rule
    assert (now.when.situation.above, now.conditions[0].days) == (65, ("sat", "sun"))
    assert rules_of(house).get(limit.id).rule == replace(limit.rule, above=22)
    assert standing(house) == "rr"
    assert "whole rule" in await house.say("change the dehumidifier rule to banana")


async def test_keep_it_is_a_yes_only_to_a_read_back(unfurnished):
    house = await move_in(unfurnished)
    for sentence, answer in ((PORCH, "don't keep it"), (DRY, "Yes, keep it."), (OPEN, "keep it")):
        await house.say(sentence)
        await house.say(answer)
    assert standing(house) == "rr"
    await house.say("unlock the front door")
    await house.say("keep it")
    assert house.state("lock.front") == "locked"


async def test_which_door(unfurnished):
    house = await move_in(unfurnished)
    assert (await proposed(house, "when the door opens, tell me", "a")).startswith("Which")
    rule = await proposed(house, "the side door", "a")
    assert not isinstance(rule, HouseRule | str)
    assert rule.when.situation.entities == ("binary_sensor.side",)


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        (
            "en",
            (
                "Turn the coffee maker on for ten minutes.",
                "for 1/4 hour, set the desk lamp to 20%",
                "run the fan for 10 minutes",
                "the study one",
            ),
        ),
        ("zh-Hans", ("咖啡机开十分钟", "把台灯调到20%十五分钟", "开十分钟风扇", "书房的")),
    ],
)
async def test_for_a_while(unfurnished, freezer, language, sentences):
    house = await move_in(unfurnished, language)
    before = house.snapshot()
    for sentence in sentences:
        await house.say(sentence)
    assert house.changed_since(before) == {"switch.coffee", "light.desk", "fan.study"}
    await wait(house, freezer, 10)
    assert (house.state("switch.coffee"), house.state("fan.study")) == ("off", "off")
    assert house.state("light.desk", "brightness") == 51
    await wait(house, freezer, 5)
    assert house.state("light.desk", "brightness") == 204
