"""Put a chat into the order that servers insist on. One flaw would fail every later turn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile

from ..agent.encoding import encode
from ..agent.messages import AssistantMessage, Message, ToolMessage, UserMessage

FILLER = "…"
"""Stands where a server wants text and there was none."""

_NO_RESULT = {"error": "No result was recorded."}


def well_formed(messages: Sequence[Message]) -> Iterator[Message]:
    """Yield no empty message, and after each call exactly one result."""
    for after, message in enumerate(messages, 1):
        if isinstance(message, UserMessage):
            yield message if message.content.strip() else replace(message, text=FILLER)
        elif isinstance(message, ToolMessage):
            continue  # It came with its call, or has none.
        elif message.calls:
            yield message
            yield from _results(message, islice(messages, after, None))
        elif message.text.strip():
            yield message
        elif after < len(messages) and isinstance(messages[after], UserMessage):
            # Many chat templates fail unless the user and the assistant take turns.
            yield replace(message, text=FILLER)


def result_text(message: ToolMessage) -> str:
    """Return a result for a protocol with no flag for a failure, where the content must say it."""
    unmarked = message.error and "error" not in message.data
    return encode({"error": message.data} if unmarked else message.data)


def _results(message: AssistantMessage, following: Iterator[Message]) -> Iterator[Message]:
    results = {
        result.call_id: result
        for result in takewhile(lambda other: isinstance(other, ToolMessage), following)
        if isinstance(result, ToolMessage)
    }
    for call in message.calls:
        yield results.get(call.id) or ToolMessage(call.id, call.tool, _NO_RESULT, error=True)
