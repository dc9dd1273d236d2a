"""Teaching a name: "call the floor lamp Bob"."""

from homeassistant.helpers import entity_registry as er

from tests.reflex.sentences import rows, talk


def aliases(house, entity_id):
    return [a for a in er.async_get(house.hass).async_get(entity_id).aliases if isinstance(a, str)]


async def works(house, sentence, **who):
    house.entities["light.floor_lamp"].reset({})
    reply = await house.say(sentence, chat=None, **who)
    assert "Unauthorized" not in reply
    return house.state("light.floor_lamp") == "on"


async def test_a_name_is_the_speakers_own_lasts_and_can_be_undone(furnished, member):
    house = await furnished.start(model=False)
    assert "answers to “Bob”" in await house.say("Call the floor lamp Bob.", user=member)
    assert await works(house, "turn on bob", user=member)
    assert not await works(house, "turn on bob")
    assert not await works(house, "turn on bob", device=house.satellite)
    assert not aliases(house, "light.floor_lamp")

    await house.restart()
    assert await works(house, "turn on bob", user=member)
    assert "no longer answers" in await house.say("undo that", user=member)
    assert not await works(house, "turn on bob", user=member)

    for teach, use, drop in [
        ("from now on call my floor lamp tall boy", "turn on tall boy", "stop calling it tall boy"),
        ('Rename the floor lamp to "Ziggy"', "switch ziggy on", "forget the name Ziggy"),
        ("把Floor Lamp叫做小白", "打开小白", "别再叫它小白了"),
        ("以后Floor Lamp就叫阿福吧", "打开阿福", "删除名字阿福"),
        ("给Floor Lamp起个名字叫豆豆", "把豆豆打开", "删掉豆豆这个名字"),
    ]:
        reply = await house.speak(teach)
        assert await works(house, use, device=house.satellite), reply
        reply = await house.speak(drop)
        assert not await works(house, use, device=house.satellite), reply


async def test_only_an_admin_names_it_for_everyone(furnished, member):
    house = await furnished.start(model=False)
    sentence = "call the floor lamp Bob for everyone"
    assert "administrator" in await house.say(sentence, user=member)
    assert "administrator" in await house.speak(sentence)
    assert not aliases(house, "light.floor_lamp")

    await house.say(sentence, chat="admin")
    assert aliases(house, "light.floor_lamp") == ["Bob"]
    assert await works(house, "turn on bob", user=member)
    assert await works(house, "turn on the floor lamp", user=member)
    assert "administrator" in await house.say("stop calling it Bob", user=member)
    await house.say("undo", chat="admin")
    assert not aliases(house, "light.floor_lamp")

    await house.say("以后大家都把Floor Lamp叫做小白", chat="admin")
    assert aliases(house, "light.floor_lamp") == ["小白"]
    await house.say("call the desk lamp Tom", user=member)
    reply = await house.say("call the floor lamp Tom for everyone", chat="admin")
    assert "another device" in reply


async def test_a_name_steals_nothing_and_passes_no_guard(furnished):
    house = await furnished.start(model=False)
    for sentence, why in rows("""
        rename the floor lamp to Desk Lamp => another device
        rename the floor lamp to Ceiling => another device
        rename the floor lamp to Kitchen => another device
        rename the floor lamp to all lights => means something
        rename the floor lamp to yes => means something
        rename the floor lamp to <b>x</b> => letters
        rename the garage door to Cosy Lamp => another kind
        call the vacuum back
        call the garage door company
        call the plumber tomorrow
        call the fan Bob
        以后Floor Lamp叫什么
    """).items():
        assert why in (await talk(house, sentence, typed=True))[1], sentence
    assert not house.sql("SELECT 1 FROM marks WHERE kind = 'names'")

    assert (await house.say("call the front door Sesame")).endswith("?")
    await house.say("yes")
    question = await house.say("unlock sesame")
    assert "Front Door" in question
    assert question.endswith("?")
    assert house.state("lock.front") == "locked"
