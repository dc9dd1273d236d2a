"""A model's claim to have done what no call did is never spoken. The replies are model-written."""

import pytest
from homeassistant.components import conversation
from homeassistant.core import Context
from homeassistant.helpers import chat_session

from tests.vendor_server import Hang, Say, chunk

NOTHING = "Sorry, I couldn't do that. Nothing was changed."
COMMAND = "Kill that blasted desk lamp"
OFF = [("intent__HassTurnOff", {"name": "Desk Lamp"})]
MISSING = [("intent__HassTurnOff", {"name": "Chandelier"})]


async def heard(house, sentence, chunks=None, **more):
    """Return the reply, and all that was streamed."""
    chunks = [] if chunks is None else chunks

    def listen(log, delta):
        chunks.append(delta.get("content") or "")

    with (
        chat_session.async_get_chat_session(house.hass, context=Context(house.owner.id)) as session,
        conversation.async_get_chat_log(house.hass, session, chat_log_delta_listener=listen),
    ):
        return await house.say(sentence, chat=session.conversation_id, **more), "".join(chunks)


async def test_a_false_claim_is_asked_about_once_and_never_spoken(modelled):
    for sentence, first, claim, language in [
        (COMMAND, [], "Done, the light is off.", "en"),
        (COMMAND, [], "No problem, it's off now! Anything else?", "en"),
        (COMMAND, [], "OK.", "en"),
        (COMMAND, [], "The desk lamp has gone dark.", "en"),
        (COMMAND, [], "The desk lamp is already off.", "en"),
        ("Set the desk lamp to 30%", [], "It's at 30% now.", "en"),
        ("Make it cosy", [], "Sure, I've dimmed the lights.", "en"),
        ("Could you make it cosy?", [], "Sure, I've dimmed the lights.", "en"),
        ("Nudge me about the laundry in a bit", [], "OK, I'll remind you soon.", "en"),
        ("Make it cosy", [MISSING], "There you go.", "en"),
        ("把那个破台灯关了", [], "好的，台灯已关闭。", "zh-CN"),
        ("弄得温馨一些", [], "好的，已为您调暗灯光。", "zh-CN"),
        ("Mach die Lampe aus", [], "Ich habe die Lampe ausgeschaltet.", "de"),
    ]:
        modelled.server.script, modelled.server.requests[:] = [*first, claim, claim], []
        reply, streamed = await heard(modelled, sentence, language=language)
        endings = ("Nothing was changed.", "什么都没有改动。", "Nichts wurde geändert.")
        assert reply.endswith(endings), (claim, reply)
        assert streamed.strip() in ("", reply)
        assert len(modelled.server.requests) == len(first) + 2
    assert not modelled.sql("SELECT 1 FROM receipts")


async def test_the_second_try_may_do_it(modelled):
    modelled.server.script = ["Done, it is off.", OFF, "It is off."]
    assert await heard(modelled, COMMAND) == ("It is off.", "It is off.")
    assert modelled.state("light.desk") == "off"
    assert "nothing was done" in modelled.server.requests[1]["messages"][-1]["content"]


async def test_a_claim_beside_a_call_that_fails_is_not_spoken(modelled):
    modelled.server.script = [Say("I've turned it off.", calls=MISSING), "I can't find it."]
    assert await heard(modelled, COMMAND) == ("I can't find it.", "I can't find it.")


async def test_a_claim_to_have_done_all_gives_way_to_what_was_done(modelled):
    sentence = "Kill the desk lamp and that chandelier thing"
    modelled.server.script = [OFF + MISSING, "Done, both are off."]
    reply, streamed = await heard(modelled, sentence)
    assert reply.startswith("Turned off the Desk Lamp. ")
    assert "both" not in reply + streamed
    honest = "I turned off the lamp, but there is no chandelier."
    modelled.server.script = [OFF + MISSING, honest]
    assert await heard(modelled, sentence) == (honest, honest)


@pytest.mark.parametrize(("model", "passes"), [("tiny:0.5b", False), ("large:70b", True)])
async def test_a_small_model_cannot_claim_an_entry(furnished, model, passes):
    house = await furnished.start({"model": model}, reflexes=False)
    for sentence, claim, language in [
        ("We're out of figs", "I've added figs.", "en"),
        ("无花果吃完了", "已为您添加无花果。", "zh-CN"),
        ("Feigen sind alle", "Ich habe Feigen hinzugefügt.", "de"),
    ]:
        house.server.script = [claim, claim]
        assert (await house.say(sentence, chat=None, language=language) == claim) == passes


async def test_questions_refusals_and_true_replies_pass(modelled):
    for sentence, first, reply, language in [
        (COMMAND, [], "Sure! Do you mean the one in the study?", "en"),
        (COMMAND, [], "I can't turn off the desk lamp.", "en"),
        (COMMAND, [MISSING], "There is no such lamp.", "en"),
        ("Turn off the floor lamp", [], "The floor lamp is already off.", "en"),
        ("If it's dark, turn on the floor lamp", [], "It's light, so the lamp stays off.", "en"),
        ("Did you turn it off?", [], "I turned it off at nine.", "en"),
        ("Translate: ich habe es geöffnet", [], "I opened it.", "en"),
        ("Tell me about lamps", [], "Done well, lighting transforms a room.", "en"),
        ("把那个破台灯关了", [], "你说的是书房的台灯吗？", "zh-CN"),
        ("把那个破台灯关了", [MISSING], "抱歉，没找到这盏灯。", "zh-CN"),
        ("Mach die Lampe aus", [MISSING], "Ich habe keine Lampe gefunden.", "de"),
    ]:
        modelled.server.script = [*first, reply]
        assert await heard(modelled, sentence, language=language) == (reply, reply)


async def test_an_ordinary_answer_streams_at_once(modelled):
    chunks, hang = [], Hang(chunk(content="I think "), chunk(content="that "), then="it is so.")
    modelled.server.script = [hang]

    class Releasing(list):
        def append(self, text):
            chunks.append(text)
            if "think" in text:
                hang.release()

    await heard(modelled, "Tell me something", Releasing())
    assert "".join(chunks) == "I think that it is so."
