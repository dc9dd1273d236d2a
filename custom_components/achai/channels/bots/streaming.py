"""Show a reply while it is being written."""

import asyncio
from contextlib import suppress

from ...agent.agent import Agent
from ...agent.answer import Answer, Break, Called, Event
from ...agent.model import Text
from ...agent.request import Request
from .platform import PlatformError, Reply

_SETTLE_SECONDS = 0.1


async def streamed(agent: Agent, request: Request, reply: Reply) -> Answer:
    """Run a turn, and show its text as it grows. A slow platform skips drafts, and delays none."""
    draft, grown, is_over = "", asyncio.Event(), False

    def listen(event: Event) -> None:
        nonlocal draft
        if isinstance(event, Text):
            draft += event.text
            grown.set()
        elif isinstance(event, Break | Called):
            draft = ""

    async def show() -> None:
        while await grown.wait() and not is_over:
            grown.clear()
            # What is said in one piece, as a reflex's reply is, needs no draft.
            await asyncio.sleep(_SETTLE_SECONDS)
            if draft.strip() and not is_over:
                await reply.show(draft)

    showing = asyncio.create_task(show())
    try:
        answer = await agent.ask(request, listen)
        is_over = True
        grown.set()
        with suppress(PlatformError):  # A draft is never cut off, or the platform might show two.
            await showing
    finally:
        showing.cancel()
        await asyncio.wait([showing])
    return answer
