"""The loop: think, act, observe."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from itertools import groupby

from .answer import Called, Event, Returned
from .context import Window
from .gate import Gate
from .messages import Call
from .replies import Replies
from .turn import Turn


async def run(turn: Turn, window: Window, gate: Gate, max_rounds: int) -> AsyncGenerator[Event]:
    """Let the model work until it has answered, or a call waits for an approval."""
    replies = Replies(turn, window)
    for _ in range(max_rounds):
        async with aclosing(replies.ask()) as events:
            async for event in events:
                yield event
        if replies.calls:
            turn.calls.round += 1
            async for event in act(turn, replies.calls, gate):
                yield event
        if replies.have_ended or turn.calls.waiting:
            return
    turn.failure = "nothing_done" if replies.is_false_claim else "too_many_rounds"


async def act(turn: Turn, calls: Sequence[Call], gate: Gate) -> AsyncGenerator[Event]:
    """Pass calls through the gate: neighbouring reads side by side, and effects in order."""
    yield Called(tuple(calls))
    reads = {c.id for c in calls if (tool := await turn.toolbox.find(c.tool)) and tool.reads}
    for _, group in groupby(calls, key=lambda call: call.id in reads or call.id):
        jobs = [gate.run(turn, call) for call in group]
        for message in await asyncio.gather(*jobs) if len(jobs) > 1 else [await jobs[0]]:
            yield Returned(message)
