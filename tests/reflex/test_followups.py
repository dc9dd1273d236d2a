"""A sentence is read against the last turn. Every light starts at 80%."""

from datetime import timedelta

from demo.furnishing import DIMMER
from tests.reflex.sentences import check_effects, check_replies


async def test_a_value_is_stepped_the_way_that_it_last_went(english):
    await check_effects(
        english,
        """
        dim the desk lamp / a bit more => light.desk=50%
        dim the desk lamp / More, please. / again => light.desk=20%
        dim the desk lamp / dim it a bit more => light.desk=50%
        dim the desk lamp / that's too much => light.desk=70%
        set the desk lamp to 60% / dim it / a little less / less => light.desk=60%
        dim the desk lamp / too much / more => light.desk=70%
        dim the desk lamp / no, too much => light.desk=70%
        dim the desk lamp / no more => light.desk=60%
        dim the desk lamp to 30% / a bit more => light.desk=20%
        set the desk lamp to 30% / a bit more => light.desk=40%
        set the desk lamp to 30% / too much => light.desk=30%
        set the desk lamp to 100% / too much => light.desk=90%
        turn the speaker down / more => media_player.speaker=10%
        make it colder / a bit more => climate.lounge=22°
        make it colder / too much => climate.lounge=23.5°
        close the curtains halfway / a bit more => cover.lounge=40%
        turn off the desk lamp / more => light.desk=off
        is the desk lamp on / a bit more
        a bit more
        """,
    )


async def test_a_command_is_carried_over_to_other_devices(english):
    for side in ("Left", "Right"):
        await english.add(f"light.{side.lower()}", f"Bedside {side}", "bedroom", "on", DIMMER)
    await check_effects(
        english,
        """
        desk lamp off / and the kitchen too => light.ceiling=off light.counter=off light.desk=off
        turn off the desk lamp / turn off the counter too => light.counter=off light.desk=off
        set the lounge light to 30% / same for the study => light.desk=30% light.lounge=30%
        dim the lounge light / what about the study? / more => light.desk=40% light.lounge=60%
        close the lounge curtains / and the bedroom => cover.lounge=closed
        turn off the desk lamp / now the speaker => light.desk=off media_player.speaker=off
        turn on the bedroom light / and the fan => fan.bedroom=100%
        turn off bedside left / the other one => light.left=off light.right=off
        turn off bedside left / dim the other one => light.left=off light.right=60%
        turn on the study fan / and the other one => fan.bedroom=100% fan.study=100%
        turn off the bedroom light / the other one / the second => light.bedroom=off light.right=off
        turn off the desk lamp / and the garage too => light.desk=off
        turn off the desk lamp / and the front door too => light.desk=off
        turn off the desk lamp / what about the speaker? => light.desk=off
        turn on the coffee maker / and the study too => switch.coffee=on
        turn off the desk lamp in 5 minutes / and the kitchen too
        and the kitchen too
        """,
    )
    await check_replies(
        english,
        """
        lock the front door / and the garage door => The Garage Door is already closed.
        is the desk lamp on / what about the floor lamp? => No. The Floor Lamp is off.
        is the study fan on / and the bedroom? => No. The Bedroom Fan is off.
        is the lounge light on / and the study / and the counter => Yes. The Counter Light is on.
        """,
    )


async def test_a_slip_is_taken_back(english):
    both = "light.bedroom=off light.desk=off"
    await check_effects(
        english,
        f"""
        turn off the desk lamp / actually, turn off the bedroom light => {both}
        turn off the desk lamp / no, the counter light => light.counter=off
        dim the desk lamp / Sorry, I meant the lounge. => light.lounge=60%
        turn off the desk lamp / no the lounge light / no, the counter light => light.counter=off
        turn on the study fan / not that one, the other one => fan.bedroom=100%
        turn off the desk lamp / not the desk lamp, the counter light => light.counter=off
        turn off the desk lamp / no, turn off the counter light => light.counter=off
        turn off the kitchen lights / no, just the counter light => light.counter=off
        turn off the floor lamp / no, the desk lamp => light.desk=off
        set the desk lamp to 30% / no, 40% => light.desk=40%
        set the AC to 20 / actually, make it 22 => climate.lounge=22°
        turn off the desk lamp / sorry, the counter light => light.counter=off
        turn off the desk lamp / actually, turn off the bedroom light too => {both}
        turn off the desk lamp / no, the attic light => light.desk=off
        turn off the desk lamp / not the counter light => light.desk=off
        turn off the desk lamp / no music => light.desk=off
        turn off the desk lamp / never mind
        dim the desk lamp / Actually, don't.
        turn off the desk lamp / never mind / never mind
        turn off the desk lamp / is the study fan on / never mind => light.desk=off
        turn off the desk lamp / never mind the fan => light.desk=off
        """,
    )
    left = "OK. I've left everything as it is."
    await check_replies(
        english,
        f"""
        never mind => {left}
        turn off the floor lamp / never mind => {left}
        unlock the front door / actually, don't => {left}
        """,
    )


async def test_never_mind_takes_back_only_what_was_just_scheduled(english, freezer):
    await english.say("turn off the desk lamp in 20 minutes")
    await english.say("never mind")
    assert "Desk Lamp" not in await english.say("list my schedules")
    await english.say("turn off the desk lamp in 20 minutes")
    freezer.tick(timedelta(minutes=4))
    assert await english.say("never mind") == "OK. I've left everything as it is."
    assert "Desk Lamp" in await english.say("list my schedules")


async def test_in_chinese(chinese):
    await check_effects(
        chinese,
        """
        台灯调暗一点 / 再来一点 => light.desk=60%
        台灯调暗一点 / 还不够 => light.desk=50%
        把台灯调暗 / 太多了 => light.desk=70%
        把台灯调暗 / 再来一次 => light.desk=40%
        关掉台灯 / 卧室也是 => light.bedroom=off light.desk=off
        关掉台灯 / 还有卧室的 => light.bedroom=off light.desk=off
        关掉台灯 / 卧室的也关了 => light.bedroom=off light.desk=off
        台灯调到30% / 卧室灯也一样 => light.bedroom=30% light.desk=30%
        打开书房风扇 / 另一个也打开 => fan.bedroom=100% fan.study=100%
        关掉台灯 / 不对，是卧室灯 => light.bedroom=off
        关掉台灯 / 不是，卧室的 => light.bedroom=off
        关掉台灯 / 不是台灯是橱柜灯 => light.counter=off
        关掉台灯 / 不是卧室灯 => light.desk=off
        台灯开着吗 / 卧室灯也关了
        关掉台灯 / 还是算了吧
        把卧室的东西都关了吧 => climate.bedroom=off light.bedroom=off
        落地灯调成3000K => light.floor_lamp=3000K
        """,
    )
    await chinese.say("台灯开着吗")
    assert "卧室灯" in await chinese.say("那卧室呢？")


async def test_a_models_calls_are_followed_with_no_model(house):
    house.server.script = [
        [("light__HassLightSet", {"name": "Desk Lamp", "brightness": 50})],
        "OK.",
    ]
    await house.say("My desk should be cosy")
    assert await house.say("a bit more") == "Set the Desk Lamp to 40%."
    house.server.script = [[("intent__HassTurnOn", {"name": "Study Fan"})], "OK."]
    await house.say("It's stuffy")
    await house.say("no, the bedroom")
    assert (house.state("fan.study"), house.state("fan.bedroom")) == ("off", "on")
    house.server.script = [[("intent__HassTurnOn", {"name": "Study Fan"})], "On. Anything else?"]
    await house.say("It's stuffy")
    await house.say("never mind")
    assert (house.state("fan.study"), len(house.server.requests)) == ("on", 6)


async def test_everything_is_not_what_must_stay_on(english):
    for id_, name in [("fridge", "Fridge Plug"), ("router", "Router"), ("pc", "PC Plug")]:
        await english.add(f"switch.{id_}", name, "kitchen", "on", {"device_class": "outlet"})
    await english.add("switch.strip", "Cabinet Lights", "kitchen", "on")
    await english.add("light.led", "Hob Status LED", "kitchen", "on")
    await english.add("lock.child", "Oven Child Lock", "kitchen", "unlocked")
    cooling = "climate.bedroom=off climate.lounge=off"
    rest = "light.lounge=off media_player.speaker=off switch.strip=off"
    kitchen = "light.ceiling=off light.counter=off"
    await check_effects(
        english,
        f"""
        turn everything off in the kitchen => {kitchen} switch.strip=off
        everything in the study off / and the kitchen => {kitchen} light.desk=off switch.strip=off
        turn off everything downstairs except the lounge => {kitchen} switch.strip=off
        everything off => {cooling} light.bedroom=off {kitchen} light.desk=off {rest}
        unlock the front door / yes / lock everything
        close everything
        unlock everything
        turn off everything in the attic
        """,
    )


async def test_colours_as_numbers(english):
    await check_effects(
        english,
        """
        make the floor lamp 3000K => light.floor_lamp=3000K
        set the floor lamp's colour to 4000 kelvin => light.floor_lamp=4000K
        set the floor lamp to #FF8800 => light.floor_lamp=#ff8800
        set the floor lamp to #ff88001
        """,
    )
    for colour, attribute, value in [
        ("3500K", "color_temp_kelvin", 3500),
        ("#f80", "rgb_color", (255, 136, 0)),
        ("rgb(1, 2, 250)", "rgb_color", (1, 2, 250)),
    ]:
        await english.call("light__HassLightSet", name="Floor Lamp", color=colour)
        assert english.state("light.floor_lamp", attribute) == value


async def test_everything_cuts_small_appliances_and_names_what_stays_on(english):
    for name in ["Kettle Plug", "Washer", "PC Plug", "Plug 3", "Iron and Dryer", "Kettle and Oven"]:
        id_ = name.lower().replace(" ", "_")
        await english.add(f"switch.{id_}", name, "study", "on", {"device_class": "outlet"})
    assert "Kettle Plug" in await english.say("is everything off in the study?")
    before = english.snapshot()
    reply = await english.say("turn off everything in the study except the washer")
    cut = {id_ for id_ in english.changed_since(before) if id_.startswith("switch.")}
    assert cut == {"switch.kettle_plug"}
    done, left = reply.split(" Left ")
    assert "Kettle Plug" in done
    assert all(name in left for name in ("PC Plug", "Plug 3", "Iron and Dryer"))
    assert "Washer" not in left
    assert (await english.say("everything in the study off")).endswith(" and 2 others on.")


async def test_a_synonym_stands_in_only_for_the_same_thing(english):
    await english.add("switch.pressure", "Pressure Washer", "study", "on")
    await english.add("switch.couch", "Couch Lamp", "study", "on")
    await english.add("switch.cold", "Refrigerator Plug", "study", "off")
    await check_effects(
        english,
        """
        turn off the sofa lamp => switch.couch=off
        turn on the fridge => switch.cold=on
        turn off the washing machine
        """,
    )


async def test_a_door_is_known_by_the_name_of_its_lock(chinese):
    await chinese.add("lock.side", "鹿客侧门门锁", "kitchen", "unlocked")
    assert "没锁" in await chinese.say("侧门锁了吗")
    assert chinese.state("lock.side") == "unlocked"
    reply = await chinese.say("把侧门锁上")
    assert chinese.state("lock.side") == "locked", reply


async def test_locking_a_door_does_not_repeat_the_last_command(chinese):
    await chinese.add("lock.side", "侧门锁", "kitchen", "unlocked")
    await chinese.add("lock.back", "后门锁", "kitchen", "unlocked")
    await chinese.say("解锁侧门锁")
    await chinese.say("好")
    await chinese.say("把后门锁上")
    assert chinese.state("lock.back") == "locked"


async def test_asking_whether_one_did_something_moves_nothing(english):
    await english.add("lock.side", "Side Door", "kitchen", "unlocked")
    assert await english.say("Did I lock the side door?") == "No. The Side Door is unlocked."
    assert english.state("lock.side") == "unlocked"


async def test_the_other_one_is_never_an_indicator(english):
    await english.add("light.led", "Hob Status LED", "kitchen", "on")
    both = "light.ceiling=off light.counter=off"
    await check_effects(
        english,
        f"""
        turn off the counter light / the other one too => {both}
        turn off the counter light / turn off the other lights => {both}
        """,
    )


async def test_a_colour_temperature_may_come_with_its_unit(english):
    await english.call("light__HassLightSet", name="light.floor_lamp", temperature="4000K")
    assert english.hass.states.get("light.floor_lamp").attributes["color_temp_kelvin"] == 4000
