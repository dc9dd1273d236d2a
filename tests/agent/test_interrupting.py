"""What is said while a model is busy, and what stays of a reply that breaks off."""

import asyncio

import pytest

from custom_components.achai.agent import agent
from tests.channels.chats.chatting import Chatter
from tests.vendor_server import Drop, Hang, chunk

LAMP_ON = [("intent__HassTurnOn", {"name": "Desk Lamp"})]
START = "Once upon a time, there was a quokka"


def texts(house, role="user"):
    return [t for (t,) in house.sql("SELECT text FROM messages WHERE role = ? ORDER BY id", role)]


async def busy(house, say, hang):
    house.server.script = [hang, "The end."]
    slow = asyncio.create_task(say("Tell me a story"))
    await hang.started.wait()
    return slow


@pytest.mark.parametrize("channel", ["satellite", "unattended"])
async def test_a_command_passes_the_model_and_stands(house, channel):
    async def ask(text):
        return (await house.act("ask", False, text=text, conversation_id="c"))["speech"]

    say = house.speak if channel == "satellite" else ask
    slow = await busy(house, say, hang := Hang(then=LAMP_ON))
    await say("turn off the desk lamp")
    assert (house.state("light.desk"), slow.done()) == ("off", False)
    hang.release()
    await slow
    assert "newer command" in house.results()[-1]["error"]
    assert house.state("light.desk") == "off"
    assert texts(house) == ["turn off the desk lamp", "Tell me a story"]
    await say("undo that")
    assert house.state("light.desk") == "on"

    for word, reply in (("Stop!", "Stopped."), ("别说了", "已停止。"), ("Hör auf", "Stopped.")):
        slow = await busy(house, say, Hang())
        queued = asyncio.create_task(say("And another"), eager_start=True)
        assert await say(word) == reply
        assert [await slow, await queued] == ["Stopped.", "Stopped."]
        assert house.server.script == ["The end."]


async def test_what_leans_on_the_unfinished_turn_waits_for_it_or_ends_it(house):
    await house.speak("turn on the study fan")
    lamp_off = [("intent__HassTurnOff", {"name": "Desk Lamp"})]
    house.server.script = [lamp_off, hang := Hang()]
    slow = asyncio.create_task(house.speak("Make it dark"))
    await hang.started.wait()
    vague = asyncio.create_task(house.speak("turn it off"), eager_start=True)
    await house.speak("undo that")
    await asyncio.gather(slow, vague)
    assert (house.state("light.desk"), house.state("fan.study")) == ("on", "on")

    slow = await busy(house, house.speak, Hang(then="Shall I go on?"))
    assert "Front Door" in await house.speak("unlock the front door")
    assert await slow == "Stopped."
    await house.speak("yes")
    assert house.state("lock.front") == "unlocked"


async def test_streamed_text_stays_however_the_reply_ends(house, hass_ws_client, monkeypatch):
    monkeypatch.setattr(agent, "DRAFT_SECONDS", (0, 0.01))
    me = Chatter(await hass_ws_client(house.hass))
    house.server.script = [Drop(chunk(content="```\n" + START), 0.05)]
    await me.start(text="A story")
    assert texts(house, "assistant") == [
        f"```\n{START}…\n```\n\nThe language model's reply was cut off."
    ]

    house.server.script = [Hang(chunk(content=START))]
    await me.send("achai/ask", chat_id=me.chat_id, text="Another")
    async with asyncio.timeout(10):
        while not (drafts := house.sql("SELECT * FROM unfinished_turns")):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    await house.restart()
    assert texts(house, "assistant")[1:] == [f"{START}…\n\nStopped."]
    assert not house.sql("SELECT * FROM unfinished_turns")

    house.sql("INSERT INTO unfinished_turns VALUES (?, ?, ?)", *drafts[0])  # As a crash leaves it.
    await house.restart()
    assert texts(house) == ["A story", "Another", "Another"]
    assert texts(house, "assistant")[2:] == [f"{START}…\n\nStopped."]
    assert not house.sql("SELECT * FROM unfinished_turns")


async def test_a_stop_takes_back_nothing_that_came_before(house):
    for before in (
        "turn on the study fan",
        "set a timer for 5 minutes",
        "close the lounge curtains",
    ):
        await house.speak(before)
        done = house.sql("SELECT tool FROM receipts")
        for word in (
            "stop",
            "stop it",
            "cancel",
            "cancel that",
            "never mind",
            "算了",
            "取消",
            "停",
        ):
            slow = await busy(house, house.speak, Hang())
            await house.speak(word)
            assert await slow == "Stopped."
            assert house.sql("SELECT tool FROM receipts") == done, (before, word)


async def test_a_command_stands_while_its_device_is_still_answering(house):
    called, answer = asyncio.Event(), asyncio.Event()

    async def turn_off(_call):
        called.set()
        await answer.wait()
        house.hass.states.async_set("light.desk", "off")

    house.hass.services.async_register("light", "turn_off", turn_off)
    slow = await busy(house, house.speak, hang := Hang(then=LAMP_ON))
    command = asyncio.create_task(house.speak("turn off the desk lamp"))
    await called.wait()
    hang.release()
    await slow
    answer.set()
    await command
    assert "newer command" in house.results()[-1].get("error", "")


@pytest.mark.parametrize(("later", "door"), [([], "unlocked"), (["lock the front door"], "locked")])
async def test_an_admins_verdict_outlasts_a_stop_but_not_a_newer_command(house, later, door):
    async def ask(text):
        return await house.act("ask", False, text=text, conversation_id="c")

    approval_id = (await ask("unlock the front door"))["approval_id"]
    slow = await busy(house, ask, Hang())
    verdict = asyncio.create_task(house.act("approve", approval_id=approval_id))
    while (await house.act("status"))["running_turns"] < 2 and not verdict.done():  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    for text in (*later, "stop"):
        await ask(text)
    await asyncio.gather(slow, verdict, return_exceptions=True)
    assert house.state("lock.front") == door
    assert texts(house, "assistant")[-2].startswith("A newer command" if later else "Unlocked")


async def test_a_delayed_command_leaves_its_device_to_the_model(house):
    lamp_on = [("intent__HassTurnOn", {"name": "Floor Lamp"})]
    slow = await busy(house, house.speak, hang := Hang(then=lamp_on))
    await house.speak("turn off the floor lamp in 10 minutes")
    hang.release()
    await slow
    assert house.state("light.floor_lamp") == "on"
