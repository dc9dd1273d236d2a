"""Read a stream that has one JSON object on each line."""

from collections.abc import AsyncGenerator
from contextlib import suppress

from ...agent.encoding import Json
from ...agent.model import Fault, ModelError
from ..sse import MAX_EVENT_BYTES
from ..transport import Response
from ..wire import as_object, load


async def json_lines(response: Response) -> AsyncGenerator[Json]:
    """Yield each line's object, up to the one that says it is the last."""
    line = bytearray()
    while data := await response.read():
        for part in data.splitlines(keepends=True):
            line += part
            if len(line) > MAX_EVENT_BYTES:
                raise ModelError(Fault.SERVER, "a line of the stream is too large")
            if line.isspace():
                line.clear()
            elif part.endswith(b"\n"):
                yield (chunk := as_object(load(bytes(line))))
                if chunk.get("done"):
                    await response.drain()
                    return
                line.clear()
    last = None
    with suppress(ModelError):  # It was cut short, so the reply lacks its finish reason.
        last = load(bytes(line))
    yield as_object(last)
