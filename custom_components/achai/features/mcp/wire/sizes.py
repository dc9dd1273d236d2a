"""Measures each message while it arrives, and puts an error in the place of one too large."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterable, Callable

from ....language import TranslatedError

MOST_MEGABYTES = 16
MOST_BYTES = MOST_MEGABYTES * 2**20
MOST_VALUES = 400_000  # Parsed, `[]` takes thirty times its text.
TOO_LARGE = -31016
"""The code of that error, outside the range that JSON-RPC reserves."""

_PIECE_BYTES = 65_536
_MOST_SKIPPED_BYTES = 2**30
_END_BYTES = 300
_VERSION = rb'(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?'
_ID = rb'"id"\s*:\s*(\d{1,15}|"[\w-]{1,64}")\s*'
# Python's servers write a response's id before its result, and TypeScript's after.
_ID_FIRST = re.compile(rb"[^{]*\{\s*%s%s,\s*%s\"(?:result|error)\"" % (_VERSION, _ID, _VERSION))
_ID_LAST = re.compile(rb'%s(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*\Z' % _ID)
_NO_RESPONSE = re.compile(rb'[^{]*\{[^{\[]*"method"')


def too_large() -> TranslatedError:
    """Return the cause that names both limits."""
    return TranslatedError("mcp", "too_large", limit=MOST_MEGABYTES, values=f"{MOST_VALUES:,}")


class TokenCounter:
    """Counts the bytes and values of JSON that comes in pieces, without parsing it."""

    def __init__(self) -> None:
        self.bytes = self._values = self._in_string = 0
        self._escape = b""

    def fits(self, piece: bytes) -> bool:
        """Add a piece, and return whether all so far is within the limits."""
        self.bytes += len(piece)
        if self.bytes > MOST_BYTES or self._values > MOST_VALUES:
            return False
        bare = (self._escape + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" * bare.endswith(b"\\")
        parts = bare.split(b'"')
        outside = b"".join(parts[self._in_string :: 2])
        self._in_string = (self._in_string + len(parts) - 1) % 2
        self._values += sum(map(outside.count, b"[{,:")) + piece.count(b"\n")
        return self._values <= MOST_VALUES


class _Message:
    """One that is arriving. Once it is too large, only its two ends are kept."""

    def __init__(self) -> None:
        self.meter, self.pieces = TokenCounter(), list[bytes]()
        self.head = self.tail = b""
        self.fits, self.is_settled = True, False

    def add(self, piece: bytes) -> None:
        self.head += piece[: _END_BYTES - len(self.head)]
        self.tail = (self.tail + piece[-_END_BYTES:])[-_END_BYTES:]
        self.fits = self.meter.fits(piece)
        if self.fits:
            self.pieces.append(piece)
        else:
            self.pieces.clear()

    def answers(self, *, ended: bool) -> object:
        """Return the id of the request that it answers, if that can be told by now."""
        found = _ID_FIRST.match(self.head) or (ended and _ID_LAST.search(self.tail))
        return json.loads(found[1]) if found else None


async def limited(
    stream: AsyncIterable[bytes],
    separator: bytes,
    lose: Callable[[TranslatedError], None],
    request_id: object = None,
) -> AsyncGenerator[bytes]:
    """Yield each whole message of lines, of events or, with no separator, of one body.

    One that is too large is skipped, and its request gets an error. A stream that belongs to
    one request ends there. `lose` is called if the request cannot be told, or the skipping has
    no end.
    """
    message, prefix = _Message(), b"data: " * (separator == b"\n\n")
    async for piece, ended in _parts(stream, separator):
        message.add(piece)
        if message.fits:
            if ended:
                whole, message = b"".join([*message.pieces, separator]), _Message()
                yield whole
                del whole
            continue
        if not message.is_settled and not (separator and _NO_RESPONSE.match(message.head)):
            id_ = message.answers(ended=ended) if request_id is None else request_id
            if id_ is not None:
                error = {"code": TOO_LARGE, "message": str(too_large())}
                reply = json.dumps({"jsonrpc": "2.0", "id": id_, "error": error})
                yield prefix + reply.encode() + separator
                message.is_settled = True
            if request_id is not None or not separator:
                return
            if ended and not message.is_settled:
                lose(too_large())
                return
        if message.meter.bytes > _MOST_SKIPPED_BYTES:
            lose(too_large())
            return
        if ended:
            message = _Message()


async def _parts(
    stream: AsyncIterable[bytes], separator: bytes
) -> AsyncGenerator[tuple[bytes, bool]]:
    """Yield small pieces, and whether a message ends with each."""
    held, after_return, is_open = b"", False, False
    async for received in stream:
        for start in range(0, len(received), _PIECE_BYTES):
            piece = received[start : start + _PIECE_BYTES]
            if separator == b"\n\n":  # An event's lines may end in any of three ways.
                piece, after_return = piece.removeprefix(b"\n" * after_return), piece[-1:] == b"\r"
                piece = held + piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            *whole, rest = piece.split(separator) if separator else [piece]
            for last in whole:
                yield last, True
                await asyncio.sleep(0)
            held = b"\n" * (separator == b"\n\n" and rest.endswith(b"\n"))
            is_open = bool(rest) or (is_open and not whole)
            yield rest.removesuffix(held), False
            await asyncio.sleep(0)
    if is_open and separator != b"\n\n":  # Half an event is none.
        yield b"", True
