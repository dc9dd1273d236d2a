"""A turn's events as a client gets them."""

import asyncio
from collections.abc import Callable

from ...agent.answer import Called, Event, Returned
from ...agent.codes import hide_in_message
from ...agent.encoding import Json
from ...agent.messages import AssistantMessage, Call
from ...agent.model import Text, Thinking

_FIRST_PAUSE = 0.03
_PAUSE_GROWS_BY = 0.001


class Stream:
    """Joins pieces of text, as HA drops a client that is a thousand messages behind.

    The pause grows with each message, so that even a very long reply takes few.
    """

    def __init__(self, send: Callable[[Json], None]) -> None:
        self._send = send
        self._kind, self._pieces = "text", list[str]()
        self._pause = _FIRST_PAUSE
        self._timer: asyncio.TimerHandle | None = None

    def listen(self, event: Event) -> None:
        """Send an event, or keep a piece of text for a moment."""
        if isinstance(event, Text | Thinking):
            self._add("text" if isinstance(event, Text) else "thinking", event.text)
            return
        self.flush()
        if isinstance(event, Called):
            hidden = hide_in_message(AssistantMessage(calls=event.calls))
            assert isinstance(hidden, AssistantMessage)
            for call in hidden.calls:
                self._send(call_as_dict(call))
        elif isinstance(event, Returned):
            message = event.message
            result = {"type": "result", "call_id": message.call_id, "tool": message.tool}
            self._send(result | {"data": message.data, "error": message.error})
        else:
            self._send({"type": "break"})

    def flush(self) -> None:
        """Send what is kept, and leave no timer."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._pieces:
            self._send({"type": self._kind, "text": "".join(self._pieces)})
            self._pieces.clear()
            self._pause += _PAUSE_GROWS_BY

    def _add(self, kind: str, text: str) -> None:
        if kind != self._kind:
            self.flush()
            self._kind = kind
        self._pieces.append(text)
        if self._timer is None:
            self._tick()

    def _tick(self) -> None:
        busy = bool(self._pieces)
        self.flush()
        if busy:
            self._timer = asyncio.get_running_loop().call_later(self._pause, self._tick)


def call_as_dict(call: Call) -> Json:
    """Return a call as an event or a step."""
    return {"type": "call", "call_id": call.id, "tool": call.tool, "arguments": call.arguments}
