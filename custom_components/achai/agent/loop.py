"""The loop: think, act, observe."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from itertools import groupby

from .answer import Break, Called, Event, Returned
from .context import Window
from .gate import Gate
from .messages import AssistantMessage, Call, UserMessage
from .model import Completion, Fault, ModelError, Text, Thinking
from .turn import Turn

_NOT_A_CALL = (
    "You wrote a tool call as text, so nothing ran. Make it a real tool call, or answer in words."
)


async def run(turn: Turn, window: Window, gate: Gate, max_rounds: int) -> AsyncGenerator[Event]:
    """Let the model work until it has answered, or a call waits for an approval."""
    for _ in range(max_rounds):
        async with aclosing(_think(window)) as pieces:
            async for piece in pieces:
                if isinstance(piece, Completion):
                    reply = piece
                else:
                    yield piece
        turn.usage += reply.usage
        turn.messages.append(reply.message)
        if reply.message.calls:
            async for event in act(turn, reply.message.calls, gate):
                yield event
            if turn.calls.waiting:
                return
        elif reply.wrote_call:
            turn.messages.append(UserMessage("", notes=_NOT_A_CALL))
            yield Break()
        else:
            if reply.cut:
                yield _mark_as_cut(turn, reply.message)
            return
    turn.failure = "too_many_rounds"


async def _think(window: Window) -> AsyncGenerator[Thinking | Text | Completion]:
    """Ask the model. Whoever has heard half a reply is told that it broke off."""
    spoke = False
    try:
        async with aclosing(window.think()) as pieces:
            async for piece in pieces:
                spoke |= isinstance(piece, Text)
                yield piece
    except ModelError as err:
        if spoke and err.fault in (Fault.REJECTED, Fault.OVERFLOW, Fault.SERVER):
            raise ModelError(Fault.CUT_OFF, str(err)) from err
        raise


def _mark_as_cut(turn: Turn, message: AssistantMessage) -> Text | Break:
    """Say so in the reply itself, where every channel and the model's next turn will find it."""
    turn.failure = "cut_short"
    if not message.text:  # The turn's closing words will tell, after what was done.
        return Break()
    notice = f"…\n\n{turn.request.phrases.say(turn.failure, 'failure')}"
    turn.messages[-1] = replace(message, text=message.text + notice, opaque={})
    return Text(notice)


async def act(turn: Turn, calls: Sequence[Call], gate: Gate) -> AsyncGenerator[Event]:
    """Pass calls through the gate: neighbouring reads side by side, and effects in order."""
    yield Called(tuple(calls))
    reads = {c.id for c in calls if (tool := await turn.toolbox.find(c.tool)) and tool.reads}
    for _, group in groupby(calls, key=lambda call: call.id in reads or call.id):
        for message in await asyncio.gather(*(gate.run(turn, call) for call in group)):
            yield Returned(message)
