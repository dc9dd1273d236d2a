"""Short ways to ask a model in a test."""

from itertools import pairwise

import pytest

from custom_components.achai.agent.messages import ToolMessage, UserMessage
from custom_components.achai.agent.model import Completion, ModelError, Prompt, Text, ToolSpec

TURN_ON = ToolSpec(
    "intent__HassTurnOn", "Turn on.", {"type": "object", "properties": {"name": {"type": "string"}}}
)
HELLO = UserMessage("Hello")


def prompt(*messages, tools=(TURN_ON,)):
    return Prompt("Be brief.", messages or (HELLO,), tools)


async def pieces(model, *messages, **options):
    return [piece async for piece in model.stream(prompt(*messages, **options))]


async def complete(model, *messages, **options):
    *_, last = await pieces(model, *messages, **options)
    assert isinstance(last, Completion)
    return last


async def failure(model, *messages):
    with pytest.raises(ModelError) as caught:
        await pieces(model, *messages)
    return caught.value


def spoken(found):
    return "".join(piece.text for piece in found if isinstance(piece, Text))


def with_results(message):
    return (message, *(ToolMessage(call.id, call.tool, {"ok": True}) for call in message.calls))


def splits(whole, rng, count=40):
    """Yield `whole` in one piece, one item at a time, and cut at random."""
    yield [whole]
    yield [whole[at : at + 1] for at in range(len(whole))]
    for _ in range(count):
        cuts = sorted(rng.choices(range(len(whole) + 1), k=rng.randint(1, 8)))
        yield [whole[start:end] for start, end in pairwise([0, *cuts, len(whole)])]
