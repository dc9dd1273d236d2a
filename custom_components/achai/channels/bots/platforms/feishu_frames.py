"""The protobuf frames of Feishu's long connection, and the joining of split events."""

from collections.abc import Iterator
from dataclasses import dataclass, field

CONTROL, DATA = 0, 1

_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_SEQUENCE, _LOG, _SERVICE, _METHOD, _HEADER, _PAYLOAD = 1, 2, 3, 4, 5, 8
_KEY, _VALUE = 1, 2
_MORE, _LOW_BITS, _UINT64 = 0x80, 0x7F, 2**64 - 1

_MOST_PIECES = 256
_MOST_WAITING = 8
_MOST_EVENT_BYTES = 2_000_000


@dataclass(frozen=True, slots=True)
class Frame:
    """One WebSocket message."""

    method: int
    service: int
    headers: dict[str, str]
    payload: bytes = b""
    sequence: int = 0
    log: int = 0
    others: dict[int, bytes] = field(default_factory=dict)
    """By number, the texts that mean nothing to us, and go back in the acknowledgement."""


def encode(frame: Frame) -> bytes:
    """Write a frame. Its four numbers are required, even where they are zero."""
    fields: list[tuple[int, int | bytes]] = [
        (_SEQUENCE, frame.sequence),
        (_LOG, frame.log),
        (_SERVICE, frame.service),
        (_METHOD, frame.method),
    ]
    for key, value in frame.headers.items():
        fields.append((_HEADER, _field(_KEY, key.encode()) + _field(_VALUE, value.encode())))
    fields += sorted((frame.others | ({_PAYLOAD: frame.payload} if frame.payload else {})).items())
    return b"".join(_field(number, value) for number, value in fields)


def decode(data: bytes) -> Frame:
    """Read a frame, or raise `ValueError`."""
    numbers: dict[int, int] = {}
    others: dict[int, bytes] = {}
    headers: dict[str, str] = {}
    for number, value in _fields(data):
        if isinstance(value, int):
            numbers[number] = value
        elif number == _HEADER:
            pair = {n: text.decode() for n, text in _fields(value) if isinstance(text, bytes)}
            headers[pair.get(_KEY, "")] = pair.get(_VALUE, "")
        else:
            others[number] = value
    if not numbers.keys() >= {_SEQUENCE, _LOG, _SERVICE, _METHOD}:
        raise ValueError("the frame lacks a required field")
    payload = others.pop(_PAYLOAD, b"")
    return Frame(
        numbers[_METHOD],
        numbers[_SERVICE],
        headers,
        payload,
        numbers[_SEQUENCE],
        numbers[_LOG],
        others,
    )


class Pieces:
    """Joins the events that come in several frames, in any order."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[str, int], dict[int, bytes]] = {}

    def join(self, frame: Frame) -> bytes | None:
        """Return the event if this frame completes it. Raise `ValueError` if it cannot fit."""
        count, index = int(frame.headers.get("sum", 1)), int(frame.headers.get("seq", 0))
        if count <= 1:
            return frame.payload
        key = (frame.headers.get("message_id", ""), count)
        pieces = self._waiting.pop(key, {}) | {index: frame.payload}
        if not 0 <= index < count <= _MOST_PIECES:
            raise ValueError("the piece has no place in its event")
        if sum(map(len, pieces.values())) > _MOST_EVENT_BYTES:
            raise ValueError("the event is too large")
        if len(pieces) == count:
            return b"".join(pieces[place] for place in range(count))
        self._waiting[key] = pieces
        if len(self._waiting) > _MOST_WAITING:
            # It was never acknowledged, so it will come again.
            del self._waiting[next(iter(self._waiting))]
        return None


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    return _varint(number << 3 | _BYTES) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    value &= _UINT64
    data = bytearray()
    while value > _LOW_BITS:
        data.append(value & _LOW_BITS | _MORE)
        value >>= 7
    return bytes([*data, value])


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    at = 0
    while at < len(data):
        tag, at = _read_varint(data, at)
        number, kind = divmod(tag, 8)
        if kind == _VARINT:
            value, at = _read_varint(data, at)
            yield number, value
        elif kind == _BYTES:
            size, start = _read_varint(data, at)
            at = start + size
            yield number, data[start:at]
        elif kind in _FIXED_SIZES:
            at += _FIXED_SIZES[kind]
        else:
            raise ValueError("a field is of an unknown kind")
    if at > len(data):
        raise ValueError("a field is cut short")


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[at : at + 10]):
        value |= (byte & _LOW_BITS) << 7 * place
        if not byte & _MORE:
            return value & _UINT64, at + place + 1
    raise ValueError("a number has no end")
