"""Assist: mirror a turn into HA's chat log, which streams it to the screen and to speech."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from typing import Any

from homeassistant.components import conversation
from homeassistant.core import valid_entity_id
from homeassistant.helpers import intent, llm

from ..agent.agent import Agent
from ..agent.answer import Answer, Break, Called, Event, Fixed, Returned, Status
from ..agent.encoding import plain
from ..agent.messages import (
    AssistantMessage,
    Call,
    Document,
    Message,
    Picture,
    ToolMessage,
    UserMessage,
)
from ..agent.model import Text, Thinking
from ..agent.request import Request, Sentence
from ..attachments.contents import check_count, content_at, reading
from ..features.base.asking import identify
from ..language import TranslatedError
from ..language.speech import SpeechStream, spoken

type Delta = conversation.AssistantContentDeltaDict | conversation.ToolResultContentDeltaDict

CHANNEL = "assist"


async def converse(
    agent: Agent, said: conversation.ConversationInput, log: conversation.ChatLog, arrived: float
) -> conversation.ConversationResult:
    """Run one turn."""
    language = _language(agent, said)
    try:
        attachments = await _attachments(log)
    except TranslatedError as err:
        response = intent.IntentResponse(language)
        response.async_set_error(
            intent.IntentResponseErrorCode.FAILED_TO_HANDLE, err.text(language)
        )
        return conversation.ConversationResult(response, log.conversation_id)
    # A satellite sends it with the first sentence only, and HA's agents keep it on the log.
    log.extra_system_prompt = said.extra_system_prompt or log.extra_system_prompt
    request = await _request(
        agent,
        said,
        log.conversation_id,
        arrived=arrived,
        instructions=log.extra_system_prompt or "",
        kind=Sentence(earlier=_answered_by_others(log, said.agent_id)),
        attachments=attachments,
    )
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    # Assist's dialog shows an error after all that was streamed, so a failure is sent as only
    # one of the two. Once words have been streamed, a satellite speaks nothing but the stream.
    held, has_streamed = list[Fixed](), False
    mirroring: asyncio.Task[None] | None = None

    async def mirror() -> None:
        async for _ in log.async_add_delta_content_stream(said.agent_id, _deltas(events)):
            pass

    def listen(event: Event) -> None:
        nonlocal has_streamed, mirroring
        if isinstance(event, Fixed) and not has_streamed:
            held.append(event)
        else:
            has_streamed |= isinstance(event, Text) and bool(event.text.strip())
            events.put_nowait(event)
            if not mirroring and (log.delta_listener or isinstance(event, Text | Thinking)):
                mirroring = asyncio.create_task(mirror())

    try:
        answer = await agent.ask(request, listen)
        is_error = answer.status is Status.FAILED and not (has_streamed and log.delta_listener)
        while held and not is_error:
            events.put_nowait(held.pop(0))
    finally:
        events.put_nowait(None)
        await (mirroring or mirror())
        if held:
            content = conversation.AssistantContent(said.agent_id, spoken(held[-1].text))
            log.async_add_assistant_content_without_tools(content)
    asks = answer.status is Status.NEEDS_APPROVAL or answer.asks or log.continue_conversation
    return conversation.ConversationResult(
        _response(answer, language, is_error=is_error), log.conversation_id, asks
    )


async def converse_at_once(
    agent: Agent, said: conversation.ConversationInput, conversation_id: str, arrived: float
) -> conversation.ConversationResult | None:
    """Run a sentence that needs no model, without the log that another turn is using."""
    request = await _request(agent, said, conversation_id, arrived=arrived)
    if not await agent.is_instant(request):
        return None
    answer = await agent.ask(request)
    response = _response(answer, request.language, is_error=answer.status is Status.FAILED)
    asks = answer.status is Status.NEEDS_APPROVAL
    return conversation.ConversationResult(response, conversation_id, asks)


def _language(agent: Agent, said: conversation.ConversationInput) -> str:
    return agent.hass.config.language if said.language == "*" else said.language


async def _request(
    agent: Agent, said: conversation.ConversationInput, conversation_id: str, **more: Any
) -> Request:
    return Request(
        text=said.text,
        caller=await identify(agent.hass, said.context, said.device_id, said.satellite_id),
        channel=CHANNEL,
        conversation_id=conversation_id,
        language=_language(agent, said),
        context=said.context,
        agent_id=said.agent_id,
        **more,
    )


async def _attachments(log: conversation.ChatLog) -> tuple[Picture | Document, ...]:
    """Read the files on the newest message, which HA has resolved already."""
    said = log.content[-1]
    if not isinstance(said, conversation.UserContent) or not said.attachments:
        return ()
    check_count(said.attachments)
    found = []
    for attachment in said.attachments:
        async with reading(attachment.path.name):
            found.append(await content_at(attachment.path, attachment.mime_type))
    return tuple(found)


async def _deltas(events: asyncio.Queue[Event | None]) -> AsyncIterator[Delta]:
    """Yield the log's deltas. The pipeline sends their text to speech, so it is made plain."""
    in_message, speech = False, SpeechStream()
    has_text = False
    while event := await events.get():
        if isinstance(event, Break | Called | Returned):
            if rest := speech.finish():
                yield {"content": rest}
            speech, has_text = SpeechStream(), False
        if isinstance(event, Break | Returned):
            in_message = False
        elif not in_message:
            in_message = True
            yield {"role": "assistant"}
        match event:
            case Fixed() if not has_text:
                yield {"content": spoken(event.text)}
            case Text():
                has_text = True
                yield {"content": speech.feed(event.text)}
            case Thinking():
                yield {"thinking_content": event.text}
            case Called():  # External, or the log would run them itself.
                calls = [llm.ToolInput(c.tool, c.arguments, c.id, True) for c in event.calls]
                yield {"tool_calls": calls}
            case Returned(message=message):
                yield {
                    "role": "tool_result",
                    "tool_call_id": message.call_id,
                    "tool_name": message.tool,
                    "result": llm.ToolResult(message.data, message.error),
                }
    if rest := speech.finish():
        yield {"content": rest}


def _response(answer: Answer, language: str, *, is_error: bool) -> intent.IntentResponse:
    response = intent.IntentResponse(language)
    codes = intent.IntentResponseErrorCode
    if is_error:
        code = (
            codes.NO_INTENT_MATCH if answer.failure == "not_understood" else codes.FAILED_TO_HANDLE
        )
        response.async_set_error(code, spoken(answer.speech))
        return response
    response.async_set_speech(spoken(answer.speech))
    targets: dict[bool, list[intent.IntentResponseTarget]] = {True: [], False: []}
    for effect in (effect for receipt in answer.receipts for effect in receipt.effects):
        if effect.observed and valid_entity_id(effect.target):
            target = intent.IntentResponseTarget(
                name=effect.name, type=intent.IntentResponseTargetType.ENTITY, id=effect.target
            )
            targets[effect.observed.worked].append(target)
    response.async_set_results(targets[True], targets[False])
    return response


def _answered_by_others(
    log: conversation.ChatLog, agent_id: str
) -> tuple[tuple[Message, ...], ...]:
    """Return what the log has gained since our last reply: the pipeline's own answers."""
    foreign: list[conversation.Content] = []
    for content in log.content[1:-1]:
        ours = content.role == "assistant" and content.agent_id == agent_id
        if ours and isinstance(content, conversation.AssistantContent) and not content.tool_calls:
            foreign.clear()
        else:
            foreign.append(content)
    turns: list[list[Message]] = []
    for message in _messages(foreign):
        if isinstance(message, UserMessage):
            turns.append([message])
        elif turns:
            turns[-1].append(message)
        else:  # A satellite started the conversation. Servers want the user to speak first.
            turns.append([UserMessage("", notes="The home speaks first."), message])
    return tuple(
        _with_outside_flag(turn) for turn in turns if isinstance(turn[-1], AssistantMessage)
    )


def _with_outside_flag(turn: list[Message]) -> tuple[Message, ...]:
    """Take the results of another agent's tools for outside text, as their source is unknown."""
    said, *rest = turn
    assert isinstance(said, UserMessage)
    return replace(said, outside=any(isinstance(m, ToolMessage) for m in rest)), *rest


def _messages(contents: list[conversation.Content]) -> Iterator[Message]:
    results = {c.tool_call_id: c for c in contents if c.role == "tool_result"}
    for content in contents:
        if isinstance(content, conversation.UserContent):
            yield UserMessage(content.content)
        elif isinstance(content, conversation.AssistantContent):
            made = [call for call in content.tool_calls or () if call.id in results]
            calls = tuple(Call(call.tool_name, plain(call.tool_args)) for call in made)
            if calls or content.content:
                yield AssistantMessage(content.content or "", calls)
            for theirs, call in zip(made, calls, strict=True):
                result = results[theirs.id].result
                yield ToolMessage(call.id, call.tool, plain(result.data), result.error)
