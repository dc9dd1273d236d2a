"""The loop: think, act, observe."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from .answer import Break, Called, Event, Returned, reply_of
from .bound import Bound
from .claims import Claims, has_acted
from .codes import hide_in_text
from .context import Window
from .gate import Gate
from .messages import AssistantMessage, Call, UserMessage
from .model import Completion, Fault, ModelError, Text, Thinking, Usage
from .repeats import repeated
from .turn import Citer, Turn

_NOT_A_CALL = (
    "You wrote a tool call as text, so nothing ran. Make it a real tool call, or answer in words."
)
_REFUSED_CALL = (
    "The server refused your tool call, so nothing ran: {reason}\n"
    "Call again with arguments that follow the tool's schema exactly, or answer in words."
)
_NOTHING_RAN = (
    "Your reply was not passed on, as no tool call has succeeded, so nothing was done. "
    "Make the call that the user asked for now, or say why you cannot."
)
_MAX_REFUSED_CALLS = 2


async def run(turn: Turn, window: Window, gate: Gate, max_rounds: int) -> AsyncGenerator[Event]:
    """Let the model work until it has answered, or a call waits for an approval."""
    refused = claimed = stuck = 0
    for _ in range(max_rounds):
        async with aclosing(_checked(turn, window)) as stream:
            async for event in stream:
                if isinstance(event, _Reply):
                    reply, is_false_claim = event
                else:
                    yield event
        turn.usage += reply.usage + reply.discarded
        calls = reply.message.calls
        if calls and all(repeated(turn, call) for call in calls) and (stuck := stuck + 1) > 1:
            # The receipts tell what was done.
            turn.failure = None if has_acted(turn) else "nothing_done"
            return
        turn.messages.append(reply.message)
        if calls:
            turn.calls.round += 1
            async for step in act(turn, calls, gate):
                yield step
            if turn.calls.waiting:
                return
        elif reply.refused_call:
            note = _REFUSED_CALL.format(reason=hide_in_text(reply.refused_call))
            turn.messages.append(UserMessage("", notes=note))
            yield Break()
            if (refused := refused + 1) > _MAX_REFUSED_CALLS:
                raise ModelError(Fault.REJECTED, reply.refused_call)
        elif reply.wrote_call:
            turn.messages.append(UserMessage("", notes=_NOT_A_CALL))
            yield Break()
        elif is_false_claim:
            if (claimed := claimed + 1) > 1:
                break
            turn.messages.append(UserMessage("", notes=_NOTHING_RAN))
            yield Break()
        else:
            if reply.cut:
                yield _mark_as_cut(turn, reply.message)
            return
    turn.failure = "nothing_done" if is_false_claim else "too_many_rounds"


class _Reply(NamedTuple):
    completion: Completion
    is_false_claim: bool


async def _checked(turn: Turn, window: Window) -> AsyncGenerator[Thinking | Text | _Reply]:
    """Ask the model. Text that claims what no call has done is neither passed on nor kept."""
    claims, bound = Claims(turn), Bound(turn)
    thinking: list[str] = []
    async with aclosing(_think(window)) as stream:
        async for event in stream:
            if isinstance(event, Completion):
                reply = event
            elif isinstance(event, Thinking):
                thinking.append(event.text)
                yield event
            elif text := claims.feed(bound.feed(event.text)):
                yield Text(text)
            if bound.is_reached:  # Leaving the stream closes the request.
                break
    notice = f" {turn.request.phrases.say('enough')}" if bound.is_reached else ""
    if notice:
        said = AssistantMessage(bound.text + notice, thinking="".join(thinking))
        reply = Completion(
            said, Usage(output_tokens=len((said.text + said.thinking).encode()) // 4)
        )
    message = reply.message
    if is_false := not turn.failure and claims.is_false(message.text, message.calls):
        opaque = message.opaque if message.calls else {}
        reply = replace(reply, message=replace(message, text="", opaque=opaque))
    elif text := claims.rest() + notice:
        yield Text(text)
    yield _Reply(reply, is_false)


async def _think(window: Window) -> AsyncGenerator[Thinking | Text | Completion]:
    """Ask the model. An error after some text has been streamed is reported as a cut-off."""
    spoke = False
    try:
        async with aclosing(window.think()) as stream:
            async for event in stream:
                spoke |= isinstance(event, Text)
                yield event
    except ModelError as err:
        if spoke and err.fault in (Fault.REJECTED, Fault.OVERFLOW, Fault.SERVER):
            raise ModelError(Fault.CUT_OFF, str(err)) from err
        raise


def _mark_as_cut(turn: Turn, message: AssistantMessage) -> Text | Break:
    """Append a notice to a cut reply, so that every channel and the model's next turn see it."""
    turn.failure = "cut_short"
    if not message.text:  # The reply is then built from the receipts, and includes the notice.
        return Break()
    notice = f"…\n\n{turn.request.phrases.say(turn.failure, 'failure')}"
    turn.messages[-1] = replace(message, text=message.text + notice, opaque={})
    return Text(notice)


async def cite(turn: Turn, citers: Sequence[Citer]) -> AsyncGenerator[Text]:
    """Store with a model's reply what it rests on, and say what the reply leaves unnamed."""
    for citer in citers if reply_of(turn) and not turn.request.structure else ():
        if citation := await citer(turn):
            reply = turn.messages[-1]
            assert isinstance(reply, AssistantMessage)
            turn.messages[-1] = replace(reply, sources=[*reply.sources, *citation.sources])
            if citation.footnote:
                turn.footnote += (text := f"\n\n{citation.footnote}")
                yield Text(text)


async def act(turn: Turn, calls: Sequence[Call], gate: Gate) -> AsyncGenerator[Event]:
    """Pass calls through the gate: neighbouring reads side by side, and effects in order."""
    yield Called(tuple(calls))
    reads = {c.id for c in calls if (tool := await turn.toolbox.find(c.tool)) and tool.reads}
    for _, group in groupby(calls, key=lambda call: call.id in reads or call.id):
        jobs = [gate.run(turn, call) for call in group]
        for message in await asyncio.gather(*jobs) if len(jobs) > 1 else [await jobs[0]]:
            yield Returned(message)
