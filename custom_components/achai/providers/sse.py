"""Read server-sent events from chunks that may end anywhere."""

from collections.abc import AsyncGenerator
from contextlib import suppress

from ..agent.encoding import Json
from ..agent.model import Fault, ModelError
from .transport import Response
from .wire import as_object, load

MAX_EVENT_BYTES = 2 * 2**20


class EventReader:
    """Gives the data of each event. Every protocol here repeats an event's name in its data."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._data = bytearray()
        self._bare = bytearray()
        """JSON outside any field: how Gemini fails midway, and how a server does not stream."""
        self._after_return = False

    def feed(self, chunk: bytes) -> list[bytes]:
        """Return the events that `chunk` completes."""
        if not chunk:
            return []
        if self._after_return:  # The two bytes of one line end came in two chunks.
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        events = []
        for part in chunk.splitlines(keepends=True):
            self._line += part.rstrip(b"\r\n")
            if len(self._line) + len(self._data) + len(self._bare) > MAX_EVENT_BYTES:
                raise ModelError(Fault.SERVER, "an event of the stream is too large")
            if part.endswith((b"\r", b"\n")) and (event := self._end_line()):
                events.append(event)
        return events

    def finish(self) -> bytes:
        """Return the last event, if no blank line followed it. It may be cut short."""
        return self._end_line() or self._end_line()

    def _end_line(self) -> bytes:
        line, self._line = self._line, bytearray()
        if not line:
            data = self._data or self._bare
            self._data, self._bare = bytearray(), bytearray()
            return bytes(data.strip())
        name, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        if name == b"data":
            self._data += value.removeprefix(b" ") + b"\n"
        elif name == b"error":  # Older llama.cpp reports a failure in a field of its own.
            self._data += b'{"error":' + value + b"}"
        elif self._bare or line.startswith(b"{"):
            self._bare += line
        return b""


async def json_events(response: Response) -> AsyncGenerator[Json]:
    """Yield each event's object, until the body ends."""
    reader = EventReader()
    while data := await response.read():
        for event in reader.feed(data):
            yield as_object(load(event))
    last = None
    with suppress(ModelError):  # It was cut short, so the reply lacks its finish reason.
        last = load(reader.finish())
    if last:
        yield as_object(last)
