"""Sentences become house rules. The sentences are model-written."""

import random

import pytest

from custom_components.achai.features.rules.rule import HouseRule, Period

from .household import move_in, proposed

HEAT = "climate.radiator"
TABLES = {
    "en": f"""
never set the heating above 23 > {HEAT} temperature ..23
Don't let the heating go over twenty three degrees. > {HEAT} temperature ..23
the heating should never be set higher than 23°C > {HEAT} temperature ..23
never let anyone turn the heating up past 23 > {HEAT} temperature ..23
limit the heating to 23 degrees > {HEAT} temperature ..23
never set the heating above 77 F > {HEAT} temperature ..25
keep the study radiator between 18 and 23 > climate.radiator temperature 18..23
never set the study radiator below 16 or above 24 > climate.radiator temperature 16..24
the lounge AC must not drop below 20 > climate.lounge temperature 20..
never set the bedroom temperature below 18 > climate.bedroom temperature 18..
the bedroom AC can't be set colder than 19 > climate.bedroom temperature 19..
never turn the speaker up louder than 50% after 10pm > media_player.speaker volume ..50 22:00-06:00
keep the volume under 60 percent > media_player.speaker media_player.tv volume ..60
cap the TV volume at 40 > media_player.tv volume ..40
don't let the bedroom light go above 30% at night > light.bedroom brightness ..30 sunset-sunrise
never run the study fan faster than 50% > fan.study speed ..50
no TV from the kids' room after 8 > media_player.tv on 20:00-06:00 from kids
no TV in the kids' room after 8 pm > media_player.tv on 20:00-06:00 from kids
after 9pm, no more TV > media_player.tv on 21:00-06:00
no TV for Tom on weekdays > media_player.tv on mon,tue,wed,thu,fri by tom
Tom is not allowed to watch TV between 9pm and 7am > media_player.tv on 21:00-07:00 by tom
the TV may only be used between 4pm and 8pm > media_player.tv on 20:00-16:00
don't let Tom open the garage > cover.garage open by tom
never allow Tom or Ann to open the garage door > cover.garage open by ann tom
stop Tom from opening the garage door > cover.garage open by tom
I don't want Tom using the coffee maker > switch.coffee on by tom
guests may not unlock the front door > lock.front unlock by guest
Guests aren't allowed to change the heating > {HEAT} anything by guest
guests must not change the volume > media_player.speaker media_player.tv volume .. by guest
nobody may open the garage door after midnight > cover.garage open 00:00-sunrise
My smart garage door should never open at night > cover.garage open sunset-sunrise
never open the front door when nobody is home > lock.front unlock person.ann,person.tom
the bedroom light should never turn on between 10pm-5am > light.bedroom on 22:00-05:00
never turn off the coffee maker > switch.coffee off
please don't ever switch the porch light off > light.porch off
from now on don't close the lounge curtains > cover.lounge close
never run the vacuum on weekends > vacuum.robot on sat,sun
the vacuum should never run before 9am > vacuum.robot on -09:00
never turn on the lounge AC while the back door is open > climate.lounge on binary_sensor.back
never turn on the TV or desk lamp from the bedroom > light.desk media_player.tv on from bedroom
don't let anyone in the kids' room turn on the TV after 8 > media_player.tv on 20:00-06:00 from kids
guests can't unlock the front door > lock.front unlock by guest
make it a house rule that nobody opens the garage door > cover.garage open
never heat the study above 21 > climate.radiator temperature ..21
the study radiator can go no higher than 22 > climate.radiator temperature ..22
set a maximum of 22 degrees for the study radiator > climate.radiator temperature ..22
no vacuuming on Sundays > vacuum.robot on sun
never open the bedroom curtains more than halfway > cover.bedroom position ..50
don't turn on the light > -
don't open the garage > -
no TV > -
never mind > -
Tom can't open the garage > -
I never turn off the desk lamp > -
never set the heating above 80 > -
the temperature should never be above 25 > -
the bedroom should never fall below 18 degrees > -
the lounge curtains should never be open at night > -
never open all the curtains > -
the garage door should never open without my knowledge > -
never keep the heating below 20 > -
don't let the cat open the garage > -
should the heating never go above 23? > -
never turn on the TV and the speaker at the same time > -
never set the study fan above 2 > -
only Ann may open the garage > -
""",
    "zh-Hans": """
暖气不要超过23度 > climate.radiator temperature ..23
永远不要把暖气调到二十三度以上 > climate.radiator temperature ..23
空调不能低于26度 > climate.bedroom climate.lounge temperature 26..
卧室空调温度不许低于二十度 > climate.bedroom temperature 20..
把客厅空调限制在20到26度之间 > climate.lounge temperature 20..26
客厅空调最低只能调到22度 > climate.lounge temperature 22..
晚上十点以后音箱音量不能超过百分之五十 > media_player.speaker volume ..50 22:00-06:00
把电视的音量限制在40%以内 > media_player.tv volume ..40
儿童房晚上八点以后不许开电视 > media_player.tv on 20:00-06:00 from kids
晚上8点以后不准从儿童房开电视 > media_player.tv on 20:00-06:00 from kids
小明晚上九点以后不能看电视 > media_player.tv on 21:00-06:00 by tom
不要让小明打开车库门 > cover.garage open by tom
禁止小明和小红开车库门 > cover.garage open by ann tom
客人不能解锁大门 > lock.front unlock by guest
不允许客人调客厅空调 > climate.lounge anything by guest
任何人都不许关咖啡机 > switch.coffee off
咖啡机永远不要关 > switch.coffee off
家里没人的时候不许打开大门 > lock.front unlock person.ann,person.tom
周末不要启动扫地机器人 > vacuum.robot on sat,sun
別讓小明開車庫門 > cover.garage open by tom
不要开灯 > -
别关台灯 > -
台灯不能打开 > -
卧室温度不能低于18度 > -
暖气能不能超过23度？ > -
不要让猫打开车库门 > -
""",
}


def short(house, rule):
    if not isinstance(rule, HouseRule):
        return "-" if isinstance(rule, str) else repr(rule)
    limits = "..".join("" if n is None else f"{n:g}" for n in (rule.below, rule.above))
    parts = [*rule.entities, f"{rule.setting} {limits}" if rule.setting else rule.forbids]
    for each in rule.conditions:
        if not isinstance(each, Period):
            parts.append(",".join(sorted(each.entities)))
        else:
            ends = "-".join(end.at if end else "" for end in (each.after, each.before))
            parts.append(",".join(each.days) or ends)
    if areas := [key for key, id_ in house.areas.items() if id_ in rule.from_areas]:
        parts += ["from", *areas]
    if users := sorted(key for key, user in house.users.items() if user.id in rule.users):
        parts += ["by", *users]
    return " ".join(parts)


@pytest.mark.parametrize("language", TABLES)
async def test_wordings(unfurnished, language):
    house = await move_in(unfurnished, language)
    rows, before = dict(r.split(" > ") for r in TABLES[language].split("\n") if r), house.snapshot()
    read = {text: short(house, await proposed(house, text)) for text in rows}
    assert {text: rule for text, rule in read.items() if rule != rows[text]} == {}
    assert not house.changed_since(before)


async def test_it_asks_which_device_and_who_the_children_are(unfurnished):
    house = await move_in(unfurnished)
    assert (await proposed(house, "the kids may not turn on the fan", "a")).startswith("Which fan")
    assert "kids" in await proposed(house, "the study one", "a")
    assert short(house, await proposed(house, "Tom and Ann", "a")) == "fan.study on by ann tom"

    await proposed(house, "don't let the children open the garage", "b")
    assert short(house, await proposed(house, "the kids' room", "b")).endswith("from kids")

    await proposed(house, "never turn on the fan", "c")
    assert await proposed(house, "turn off the desk lamp", "c") == "Turned off the Desk Lamp."

    house.hass.states.async_set("person.mia", "home", {"friendly_name": "Mia"})
    assert "no Home Assistant login" in await proposed(house, "don't let Mia open the garage")


BANS = {
    "never {act}": "",
    "don't ever {act}": "",
    "don't let Tom {act}": " by tom",
    "guests may not {act}": " by guest",
    "Ann is not allowed to {act}": " by ann",
}
ACTS = {
    "turn on the TV": "media_player.tv on",
    "switch the desk lamp off": "light.desk off",
    "open the garage door": "cover.garage open",
    "unlock the front door": "lock.front unlock",
    "set the study radiator above {n}": "climate.radiator temperature ..{n}",
    "turn the speaker below {n}%": "media_player.speaker volume {n}..",
}
TIMES = {
    "": "",
    "after 9pm": " 21:00-06:00",
    "between 1pm and 3pm": " 13:00-15:00",
    "on weekends": " sat,sun",
    "while the back door is open": " binary_sensor.back",
}
STRAYS = ("twice", "banana", "maybe", "quietly", "alone", "almost", "again", "why")


async def test_the_parts_of_a_sentence_combine_and_none_may_be_left_over(unfurnished):
    house, chance = await move_in(unfurnished), random.Random(19)
    for _ in range(60):
        (ban, who), (act, what), (time, when) = (
            chance.choice([*table.items()]) for table in (BANS, ACTS, TIMES)
        )
        number, room = chance.randint(15, 30), chance.choice(["", "kitchen", "study"])
        core = ban.format(act=act.format(n=number)) + f" from the {room}" * bool(room)
        text = chance.choice([f"{core} {time}", f"{time}, {core}"]).strip(" ,")
        wanted = what.format(n=number) + when + f" from {room}" * bool(room) + who
        assert short(house, await proposed(house, text)) == wanted, text
        said = text.split()
        said.insert(chance.randint(1, len(said)), chance.choice(STRAYS))
        assert short(house, await proposed(house, " ".join(said))) == "-", said
