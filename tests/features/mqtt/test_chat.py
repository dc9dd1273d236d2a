"""Chat over MQTT, on a real broker."""

import asyncio
import json

import pytest

from custom_components.achai.api import Level, async_register_tool, tool
from custom_components.achai.features.mqtt.chat import MOST_WAITING
from tests.broker import broker, until  # noqa: F401

IN, OUT = "achai/chat/in", "achai/chat/out"


@pytest.fixture
async def peer(broker):  # noqa: F811
    return await broker.client(OUT)


@pytest.fixture
def start(furnished, broker):  # noqa: F811
    async def start(**options):
        await furnished.start(options=broker.options | {"mqtt_chat": True} | options)
        return (await furnished.act("reload"))["problems"]

    return start


async def test_text_gets_text_in_one_lasting_chat(furnished, start, peer):
    await start()
    await peer.publish(IN, "turn on the floor lamp")
    await peer.hear()
    await peer.publish(IN, "把它关掉".encode("gbk"))
    assert await peer.hear(2) == ["Turned on the Floor Lamp.", "已关闭Floor Lamp。"]
    assert not any(message.retained for message in peer.heard)


async def test_json_gets_the_response_of_ask_and_acts_once(furnished, start, peer):
    await start()
    for _ in range(2):
        await peer.publish(IN, json.dumps({"text": "louder", "request_id": 7}))
    first, second = sorted(map(json.loads, await peer.hear(2)), key=lambda r: r["replayed"])
    assert (first["status"], first["request_id"], second["replayed"]) == ("done", "7", True)
    assert furnished.state("media_player.speaker", "volume_level") == 0.4


async def test_nobody_there_can_confirm(furnished, start, peer):
    await start()
    await peer.publish(IN, "unlock the front door")
    assert "administrator" in (await peer.hear())[0]
    await peer.publish(IN, "yes")
    await peer.hear(2)
    assert furnished.state("lock.front") == "locked"


async def test_a_retained_prompt_never_runs(furnished, start, peer):
    await peer.publish(IN, "turn on the floor lamp", retain=True)
    await start()
    await peer.publish(IN, "is the floor lamp on?")
    assert await peer.hear() == ["No. The Floor Lamp is off."]


async def test_it_never_answers_itself(furnished, start, peer):
    await start()
    await peer.publish(IN, "is the desk lamp on?")
    await peer.publish(IN, (await peer.hear())[0])
    await peer.publish(IN, '{"speech": "From another Achai", "status": "done"}')
    await peer.publish(IN, "is the desk lamp off?")
    assert (await peer.hear(2))[1] == "No. The Desk Lamp is on."
    assert not furnished.server.requests


async def test_topics_that_would_loop_are_a_problem(start):
    (problem,) = await start(mqtt_topic_in=OUT)
    assert "answer itself" in problem


async def test_it_is_off_unless_switched_on(furnished, start):
    await start(mqtt_chat=False)
    assert "mqtt_chat" not in await furnished.act("status")


async def test_bad_messages_are_told_their_cause(start, peer):
    await start()
    causes = {
        '{"text": ': "not JSON",
        '{"request_id": "r"}': "needs a text",
        '{"text": "hi", "conversation_id": []}': "conversation_id",
        '{"text": "hi", "agent_id": "conversation.other"}': "not an Achai agent",
        "a" * 200_000: "at most",
    }
    for count, (payload, cause) in enumerate(causes.items(), 1):
        await peer.publish(IN, payload)
        assert cause in (await peer.hear(count))[-1]
    assert json.loads(peer.heard[1].payload)["request_id"] == "r"


async def test_a_reflex_passes_the_queue_which_is_bounded(furnished, start, peer):
    release = asyncio.Event()

    @tool("test__wait", level=Level.READ)
    async def wait(context):
        """Wait."""
        await release.wait()

    async_register_tool(furnished.hass, wait)
    await start()
    furnished.server.script = [[("test__wait", {})]]
    furnished.server.script += ["Later."] * MOST_WAITING
    await peer.publish(IN, "Hold on")
    await peer.publish(IN, "is the desk lamp on?")
    assert await peer.hear(1) == ["Yes. The Desk Lamp is on."]
    while (await furnished.act("status"))["mqtt_chat"]["waiting"] > 1:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    for _ in range(MOST_WAITING + 2):
        await peer.publish(IN, "Tell me a story")
    assert all("Too many" in reply for reply in (await peer.hear(4))[1:])
    await peer.publish(IN, "turn off the desk lamp")
    assert (await peer.hear(5))[-1] == "Turned off the Desk Lamp."
    release.set()
    assert (await peer.hear(MOST_WAITING + 5)).count("Later.") == MOST_WAITING


async def test_json_may_limit_a_turn_but_attach_nothing(furnished, start, peer):
    await start()
    extras = [{"read_only": True}, {"tools": [7]}, {"attachments": [{"path": "notes.txt"}]}]
    for count, extra in enumerate(extras, 1):
        await peer.publish(IN, json.dumps({"text": "turn on the floor lamp"} | extra))
        replies = await peer.hear(count)
    for reply, words in zip(replies, ["to reading", "list of names", "over MQTT"], strict=True):
        assert words in json.loads(reply)["speech"]
    assert furnished.state("light.floor_lamp") == "off"
