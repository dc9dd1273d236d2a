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
    house.server.script = [hang, "Done."]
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
        assert house.server.script == ["Done."]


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
