"""A real Assist pipeline, from text to streamed speech."""

import asyncio
import json

import pytest
from homeassistant.components import assist_pipeline, conversation, tts
from homeassistant.core import Context
from homeassistant.helpers import chat_session
from homeassistant.setup import async_setup_component

from tests.house import AGENT
from tests.vendor_server import Drop, Hang, HttpError, chunk

LONG = "Once upon a time there was a house that listened to everybody who lived in it. "


class Voice(tts.TextToSpeechEntity):
    """Its audio is the text, so that a test can read what is heard."""

    entity_id = "tts.voice"
    _attr_name = "Voice"
    _attr_default_language = "en"
    _attr_supported_languages = ["en"]  # noqa: RUF012

    async def async_stream_tts_audio(self, request):
        return tts.TTSAudioResponse("mp3", (text.encode() async for text in request.message_gen))


class Run:
    """One run of the pipeline."""

    def __init__(self, house, text, chat):
        self.house, self.events, self.heard = house, [], ""
        self.speaking = asyncio.Event()
        self.task = asyncio.create_task(self._run(text, chat))

    async def _run(self, text, chat):
        hass, context = self.house.hass, Context(user_id=self.house.owner.id)
        run = assist_pipeline.PipelineRun(
            hass,
            context=context,
            pipeline=assist_pipeline.async_get_pipeline(hass),
            start_stage=assist_pipeline.PipelineStage.INTENT,
            end_stage=assist_pipeline.PipelineStage.TTS,
            event_callback=self._on_event,
        )
        with chat_session.async_get_chat_session(hass, chat, context=context) as session:
            await assist_pipeline.PipelineInput(
                run=run, session=session, intent_input=text
            ).execute(validate=True)
        await self.listening
        return self

    def _on_event(self, event):
        self.events.append(event)
        if event.type == "run-start":
            stream = tts.async_get_stream(self.house.hass, event.data["tts_output"]["token"])
            self.listening = asyncio.create_task(self._listen(stream))

    async def _listen(self, stream):
        async for audio in stream.async_stream_result():
            self.heard += audio.decode()
            self.speaking.set()

    def data(self, kind):
        return [event.data for event in self.events if event.type == kind]


@pytest.fixture
async def pipeline(house):
    hass = house.hass
    assert await async_setup_component(hass, "assist_pipeline", {})
    await hass.data[tts.DATA_COMPONENT].async_add_entities([Voice()])

    async def configure(**settings):
        current = assist_pipeline.async_get_pipeline(hass)
        await assist_pipeline.async_update_pipeline(hass, current, **settings)

    await configure(conversation_engine=AGENT, tts_engine="tts.voice", tts_language="en")
    house.configure = configure
    return house


async def test_speech_starts_before_the_model_ends_and_thinking_is_not_in_it(pipeline):
    thought = chunk(reasoning_content="Hmm, a story.")
    pipeline.server.script = [rest := Hang(thought, chunk(content=LONG), then="Shall I go on?")]
    run = Run(pipeline, "Tell me a story", "chat")
    await run.speaking.wait()
    assert run.heard == LONG
    rest.release()
    await run.task
    assert run.heard == LONG + "Shall I go on?"
    assert run.data("intent-end")[0]["intent_output"]["continue_conversation"]
    deltas = [data.get("chat_log_delta") for data in run.data("intent-progress")]
    assert {"thinking_content": "Hmm, a story."} in deltas


async def test_markdown_and_emoji_are_not_spoken_but_stay_in_the_record(pipeline):
    parts = (
        LONG,
        "The bin goes out on *",
        "*Tues",
        "day*",
        "*. 🗑️ Shall I [remind](http",
        "://a) you? 😊",
    )
    pipeline.server.script = [
        reply := Hang(*(chunk(content=p) for p in parts[:-1]), then=parts[-1])
    ]
    reply.release()
    run = await Run(pipeline, "Tell me of the bin", "chat").task
    said = LONG + "The bin goes out on Tuesday. Shall I remind you?"
    output = run.data("intent-end")[0]["intent_output"]
    assert run.heard.rstrip() == output["response"]["speech"]["plain"]["speech"] == said
    assert output["continue_conversation"]
    await Run(pipeline, "And the other bin", "chat").task
    assert "**Tuesday**" in json.dumps(pipeline.server.requests[-1]["messages"])


async def test_calls_are_mirrored_and_run_once(pipeline):
    pipeline.server.script = [[("media_player__HassMediaNext", {})], "Skipped."]
    run = await Run(pipeline, "I hate this one", "chat").task
    deltas = [data["chat_log_delta"] for data in run.data("intent-progress")]
    assert [delta.get("role") for delta in deltas][:4] == [
        "assistant",
        None,
        "tool_result",
        "assistant",
    ]
    assert deltas[1]["tool_calls"][0].external
    assert (run.heard, pipeline.state("media_player.speaker", "media_track")) == ("Skipped.", 1)
    assert not run.data("intent-end")[0]["intent_output"]["continue_conversation"]


async def test_an_error_is_heard_even_after_speech_began(pipeline):
    pipeline.server.script = [Drop(chunk(content=LONG), 0.05)]
    run = await Run(pipeline, "Tell me a story", "chat").task
    assert run.heard.startswith(LONG.strip())
    assert run.heard.endswith("The language model's reply was cut off.")
    # The dialog adds the response to what was streamed, unless it is the same and no error.
    response = run.data("intent-end")[0]["intent_output"]["response"]
    assert response["response_type"] != "error"
    assert response["speech"]["plain"]["speech"] == streamed(run).strip()


def streamed(run):
    return "".join(
        d.get("chat_log_delta", {}).get("content", "") for d in run.data("intent-progress")
    )


async def test_a_failure_is_sent_once(pipeline):
    pipeline.server.script = [HttpError(400)]
    run = await Run(pipeline, "Tell me a story", "chat").task
    response = run.data("intent-end")[0]["intent_output"]["response"]
    assert (response["response_type"], streamed(run)) == ("error", "")
    assert run.heard == response["speech"]["plain"]["speech"]
    await Run(pipeline, "Try again", "chat").task
    assert str(pipeline.server.requests[-1]).count("Tell me a story") == 1


async def test_extra_instructions_outlast_a_reflex(house):
    await house.say("turn off the desk lamp", extra_system_prompt="The oven has been left on.")
    await house.say("Why did you call me?")
    assert "The oven has been left on." in house.server.requests[-1]["messages"][-1]["content"]


async def test_what_the_pipeline_answered_itself_joins_the_chat_once(pipeline):
    await pipeline.configure(prefer_local_intents=True)
    for text in ("what time is it", "Tell me a joke", "Another"):
        await Run(pipeline, text, "chat").task
    sent = json.dumps(pipeline.server.requests[-1]["messages"])
    assert sent.count("what time is it") == sent.count('"name": "HassGetCurrentTime"') == 1


async def test_a_reply_that_the_pipeline_took_drops_a_waiting_question(pipeline):
    await Run(pipeline, "unlock the front door", "chat").task
    await pipeline.configure(prefer_local_intents=True)
    for text in ("what time is it", "yes"):
        await Run(pipeline, text, "chat").task
    assert (pipeline.state("lock.front"), pipeline.statuses()) == ("locked", ["denied"])


async def test_a_pipeline_prepares_it_in_any_language_and_a_deleted_user_is_refused(house, member):
    hass = house.hass
    assert conversation.async_get_conversation_languages(hass, AGENT) == "*"
    await conversation.async_prepare_agent(hass, AGENT, "*")
    await hass.auth.async_remove_user(member)
    refused = (await house.converse("turn off the desk lamp", "theirs", member)).response
    assert (refused.error_code, house.state("light.desk")) == ("unknown", "on")
    assert await house.say("turn off the desk lamp") == "Turned off the Desk Lamp."
