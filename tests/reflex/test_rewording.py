"""Roundabout commands, and their near neighbours that must not act."""

from homeassistant.components.homeassistant.exposed_entities import async_expose_entity

from tests.reflex.sentences import check_effects, check_replies


async def test_small_talk_around_a_command(english):
    await check_effects(
        english,
        """
        Evening, stick the floor lamp on => light.floor_lamp=on
        evening floor lamp on
        this evening, stick the floor lamp on
        right, you can close the curtains now => cover.lounge=closed
        right lamp on
        shut the curtains for the night => cover.lounge=closed
        close the curtains halfway for the night
        turn off the AC for the night
        pause the speaker a moment => media_player.speaker=paused
        turn on the floor lamp a moment
        put the bedroom AC over to dry => climate.bedroom=dry
        study fan to 50% / slow it down => fan.study=30%
        study fan to 50% / set it to slow => fan.study=50%
        """,
    )


async def test_make_sure(english):
    await check_effects(
        english,
        """
        make sure the desk lamp is off => light.desk=off
        ensure the curtains are shut and desk lamp is off => cover.lounge=closed light.desk=off
        make sure the curtains are closed, the floor lamp is on
        make sure the desk lamp is not off
        make sure the volume is down
        make sure the front door is unlocked
        I made sure the desk lamp is off
        """,
    )


async def test_a_remark_names_the_device_of_the_command(english):
    await check_effects(
        english,
        """
        the desk lamp's too bright, dim it a bit => light.desk=70%
        hey, the desk lamp is still on, switch it off => light.desk=off
        mute / the desk lamp is on, kill it => light.desk=off media_player.speaker=muted
        the curtains are open, close them => cover.lounge=closed
        the speaker is too loud, turn it down => media_player.speaker=20%
        the desk lamp is too bright, turn it up
        the desk lamp is too bright, don't turn it off
        the desk lamp is not too bright, turn it down
        the speaker is too bright, turn it down
        the curtains are open, turn it off
        the desk lamp is on, turn off the counter light
        """,
    )


async def test_chinese(chinese):
    await check_effects(
        chinese,
        """
        台灯太晃眼了，调暗点 => light.desk=70%
        台灯还开着，把它关了 => light.desk=off
        台灯太亮了，别关
        台灯吸顶灯都关掉 => light.ceiling=off light.desk=off
        卧室书房的灯都关掉
        空调风扇都关掉
        接通咖啡机的电源 => switch.coffee=on
        把电源关掉
        窗帘开着吗 / 那就拉上吧 => cover.lounge=closed
        合上吧
        空调调到22度 / 要不23度吧 => climate.lounge=23°
        空调调到22度 / 还是25度 => climate.lounge=22°
        打开落地灯 / 算了，把它调到10% => light.floor_lamp=10%
        晚上好，打开落地灯 => light.floor_lamp=on
        """,
    )


async def test_questions(english):
    battery = {"device_class": "battery", "unit_of_measurement": "%"}
    await english.add("lock.shed", "Shed Door Lock", "garage", "locked")
    await english.add("sensor.shed", "Shed Door Battery", "garage", "64", battery)
    await check_replies(
        english,
        """
        what volume is the speaker set at => The volume of the Speaker is 30%.
        how much charge does the shed door lock have => The Shed Door Battery is 64%.
        does the garage door open? => Sorry, I didn't understand that.
        """,
    )


async def test_a_scene_is_set(english):
    for entity_id, name in (("scene.supper", "Supper Time"), ("scene.read", "阅读模式")):
        english.hass.states.async_set(entity_id, "unknown", {"friendly_name": name})
        async_expose_entity(english.hass, "conversation", entity_id, True)
    await english.hass.async_block_till_done()
    await check_replies(  # Nothing tells what these scenes do, so the gate asks.
        english,
        """
        set the supper time scene => Do you want me to activate Supper Time?
        切换到阅读模式 => 确定要启用阅读模式吗？
        """,
    )
