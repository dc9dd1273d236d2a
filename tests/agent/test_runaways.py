"""A reply that never ends is cut, and a call that a model keeps making is stopped."""

from custom_components.achai.agent.bound import SPOKEN_BYTES
from tests.vendor_server import Hang, Say, call_chunk, chunk

STOPPED = "I'll stop there."
SENTENCES = [f"This is thought number {n} on it. " for n in range(150)]
LONG = "".join(SENTENCES).strip()
LOUDER = [("media_player__HassSetVolumeRelative", {"name": "Speaker", "volume_step": 5})]


def endless(pieces):
    return Hang(*(chunk(content=piece) for piece in pieces))


async def test_a_spoken_reply_ends_at_a_sentence_and_its_request_is_closed(modelled):
    modelled.server.script = [hang := endless(SENTENCES)]
    reply = await modelled.speak("What do you think?")
    assert reply.endswith(f"on it. {STOPPED}")
    assert SPOKEN_BYTES < len(reply) < SPOKEN_BYTES + 100
    await hang.left.wait()

    modelled.server.script = [endless(f"这是第{n}个想法。" for n in range(300))]
    assert (await modelled.speak("你怎么看")).endswith("个想法。 先说到这里。")
    modelled.server.script = [endless(f"word{n} " for n in range(900))]
    assert len(await modelled.speak("What else?")) < 1.5 * SPOKEN_BYTES


async def test_a_reply_that_repeats_itself_ends_early(modelled):
    modelled.server.script = [endless(["It is a fine day. "] * 60), endless(["And so on. "] * 900)]
    assert (await modelled.speak("What do you think?")).count("fine day") < 12
    assert (await modelled.say("What do you think?")).endswith(f"And so on. {STOPPED}")


async def test_a_typed_text_a_story_and_a_thought_are_not_cut(modelled):
    modelled.server.script = [LONG, LONG, Say("Yes.", thinking=LONG), LONG]
    assert await modelled.say("What do you think?") == LONG
    assert await modelled.speak("Tell me a story") == LONG
    assert await modelled.speak("Think hard") == "Yes."
    assert (await modelled.say("Hello there")).endswith(STOPPED)


async def test_a_call_that_never_ends_is_cut_and_does_not_run(modelled):
    start = call_chunk("intent__HassTurnOn", '{"name":"', index=0, id="call_1", type="function")
    more = [call_chunk(None, "Floor Lamp " * 10, index=0)] * 60
    for hang in (Hang(start, *more), endless(["<tool_call>", *SENTENCES])):
        modelled.server.script = [hang, "Which lamp?"]
        assert await modelled.speak("A little glow") == "Which lamp?"
        await hang.left.wait()
    assert not modelled.statuses()


async def test_a_small_models_reply_ends_where_its_calls_begin_to_loop(unfurnished):
    await unfurnished.furnish()
    house = await unfurnished.start({"model": "tiny:0.5b"}, reflexes=False)
    calls = [("volume_up", '{"name":"Speaker"}'), ("turn_off", '{"name":"Desk Lamp"}')] * 10
    hang = Hang(
        *(call_chunk(*c, index=n, id=f"c{n}", type="function") for n, c in enumerate(calls))
    )
    house.server.script = [hang, "Both are done."]
    assert await house.say("Speaker up and desk lamp off, chum") == "Both are done."
    await hang.left.wait()
    assert house.statuses() == ["succeeded"] * 2


async def test_a_command_runs_as_often_as_the_sentence_may_mean(modelled):
    for sentence, times in (("Turn the speaker up", 1), ("Nudge the speaker up 4 times", 4)):
        before = modelled.state("media_player.speaker", "volume_level")
        modelled.server.script = [LOUDER] * 10
        reply = await modelled.say(sentence, chat=sentence)
        after = modelled.state("media_player.speaker", "volume_level")
        assert round((after - before) * 100) == 5 * times
        assert reply.startswith("Set the volume")
        assert "didn't" not in reply


async def test_a_read_or_a_failing_call_is_not_made_for_ever(modelled):
    for call in (
        ("homeassistant__GetLiveContext", {"name": "Desk Lamp"}),
        ("intent__HassTurnOn", {"name": "Chandelier"}),
    ):
        modelled.server.script, modelled.server.requests[:] = [[call]] * 10, []
        assert (await modelled.say("Go on", chat=call[0])).endswith("Nothing was changed.")
        assert len(modelled.server.requests) == 4
        assert "Do not repeat it" in str(modelled.results()[-1])


async def test_a_read_is_made_again_after_a_change(modelled):
    look = [("homeassistant__GetLiveContext", {"name": "Floor Lamp"})]
    lamp = [("intent__HassTurnOn", {"name": "Floor Lamp"})]
    modelled.server.script = [look, look, lamp, look, "It is on."]
    await modelled.say("Something to read by")
    assert ": on" in modelled.results()[-1]["entities"][0]
