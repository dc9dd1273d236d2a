"""What the model is sent."""

import json
from datetime import timedelta

from tests.vendor_server import HttpError


def texts(request):
    return [message.get("content") or "" for message in request["messages"]]


async def test_each_request_starts_with_the_one_before(modelled, freezer):
    modelled.server.script = [[("intent__HassTurnOn", {"name": "Floor Lamp"})], "On.", "Fine."]
    await modelled.say("Lamp")
    freezer.tick(timedelta(seconds=75))
    await modelled.say("How are you")
    first, second, third = modelled.server.requests
    for earlier, later in ((first, second), (second, third)):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]
    assert texts(first)[1].split("\n")[0] != texts(third)[-1].split("\n")[0]  # The clock.


async def test_a_chat_goes_on_after_a_restart(modelled):
    modelled.server.script = [[("time__now", {})], "Noted."]
    await modelled.say("My cat is Miso")
    before = modelled.server.requests[-1]["messages"]
    await modelled.restart()
    await modelled.say("Who is my cat")
    assert modelled.server.requests[-1]["messages"][: len(before)] == before


async def test_nobody_opens_another_persons_chat(modelled, member):
    await modelled.act("ask", text="My secret", conversation_id="shared")
    await modelled.act("ask", member, text="What was it", conversation_id="shared")
    assert "My secret" not in json.dumps(modelled.server.requests[-1])


async def test_a_long_chat_is_cut_at_whole_turns_and_seldom(furnished):
    house = await furnished.start({"context_tokens": 8192}, reflexes=False)
    for number in range(30):
        house.server.script = [[("time__now", {}), ("time__now", {})], "好" * 400]
        await house.say(f"Question {number}")
    starts = [request["messages"][1] for request in house.server.requests]
    assert {message["role"] for message in starts} == {"user"}
    assert 2 < len({message["content"] for message in starts}) < 12
    assert max(map(len, house.server.raw_requests)) < 8192 * 4
    assert house.sql("SELECT count(*) FROM messages") == [(30 * 5,)]


async def test_an_overflow_is_retried_once_without_history(modelled):
    await modelled.say("Old news")
    modelled.server.script = [HttpError(400, code="context_length_exceeded"), "Here."]
    assert await modelled.say("New") == "Here."
    assert "Old news" not in json.dumps(modelled.server.requests[-1])
    modelled.server.script = [HttpError(400, code="context_length_exceeded")] * 3
    assert "context window" in await modelled.say("Again")


async def test_a_message_that_cannot_fit_is_refused_and_the_chat_survives(modelled):
    assert "上下文窗口" in await modelled.say("字" * 30_000)
    assert await modelled.say("word " * 10_000) == "That message is too long."
    assert not modelled.server.requests
    modelled.server.script = ["Hello."]
    assert await modelled.say("Hi") == "Hello."


async def test_the_prompt_is_a_template_and_the_users_words_are_not(furnished):
    house = await furnished.start(prompt="Serve {{ ha_name }}, {{ 6 * 7 }}.")
    await house.say("{{ 1 + 1 }}", extra_system_prompt="The doorbell rang.")
    system, user = texts(house.server.requests[0])
    assert system.startswith("Serve test home, 42.")
    assert user.endswith("The doorbell rang.\n\n{{ 1 + 1 }}")


async def test_a_broken_template_is_spoken_of(furnished):
    house = await furnished.start(prompt="{{ 1 / 0 }}")
    assert "template" in await house.say("Tell me a joke")


async def test_an_agent_without_assist_knows_nothing_of_the_home(furnished):
    house = await furnished.start(llm_hass_api=[])
    house.server.script = [[("intent__HassTurnOn", {"name": "Floor Lamp"})]]
    await house.say("turn on the floor lamp")
    assert house.state("light.floor_lamp") == "off"
    assert "Coffee Maker" not in json.dumps(house.server.requests)
