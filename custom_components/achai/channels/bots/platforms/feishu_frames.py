"""The protobuf frames of Feishu's long connection, and the joining of split events."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

CONTROL, DATA = 0, 1

# Feishu's `pbbp2.proto`. Its strings are declared as bytes, which are the same on the wire.
_SCHEMA = """
name: "pbbp2.proto"
message_type {
  name: "Header"
  field { number: 1 name: "key" type: TYPE_BYTES }
  field { number: 2 name: "value" type: TYPE_BYTES }
}
message_type {
  name: "Frame"
  field { number: 1 name: "sequence" type: TYPE_UINT64 label: LABEL_REQUIRED }
  field { number: 2 name: "log" type: TYPE_UINT64 label: LABEL_REQUIRED }
  field { number: 3 name: "service" type: TYPE_INT32 label: LABEL_REQUIRED }
  field { number: 4 name: "method" type: TYPE_INT32 label: LABEL_REQUIRED }
  field { number: 5 name: "headers" type: TYPE_MESSAGE type_name: ".Header" label: LABEL_REPEATED }
  field { number: 6 name: "payload_encoding" type: TYPE_BYTES }
  field { number: 7 name: "payload_type" type: TYPE_BYTES }
  field { number: 8 name: "payload" type: TYPE_BYTES }
  field { number: 9 name: "log_text" type: TYPE_BYTES }
}
"""
_ECHOED = {6: "payload_encoding", 7: "payload_type", 9: "log_text"}

_MAX_FRAGMENTS = 256
_MAX_WAITING = 8
_MAX_EVENT_BYTES = 2_000_000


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
    """Fields that we do not read, by number. They go back in the acknowledgement."""


@cache
def load_protobuf() -> tuple[Any, type[Exception]]:
    """Return the frame's message class, and protobuf's decoding error.

    The first call imports protobuf, which blocks, so make it in an executor.
    """
    from google.protobuf import (  # noqa: PLC0415  Only a Feishu bot needs it.
        descriptor_pb2,
        descriptor_pool,
        message,
        message_factory,
        text_format,
    )

    pool = descriptor_pool.DescriptorPool()  # The default pool is shared with all of HA.
    pool.Add(text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto()))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Frame")), message.DecodeError


def encode(frame: Frame) -> bytes:
    """Write a frame."""
    message_class, _ = load_protobuf()
    message = message_class(
        sequence=frame.sequence,
        log=frame.log,
        service=frame.service,
        method=frame.method,
        headers=[{"key": k.encode(), "value": v.encode()} for k, v in frame.headers.items()],
        payload=frame.payload or None,
        **{_ECHOED[number]: value for number, value in frame.others.items()},
    )
    return bytes(message.SerializeToString())


def decode(data: bytes) -> Frame:
    """Read a frame, or raise `ValueError`."""
    message_class, decode_error = load_protobuf()
    try:
        message = message_class.FromString(data)
    except decode_error as err:
        raise ValueError("the frame is not protobuf") from err
    if not message.IsInitialized():
        raise ValueError("the frame lacks a required field")
    return Frame(
        message.method,
        message.service,
        {header.key.decode(): header.value.decode() for header in message.headers},
        message.payload,
        message.sequence,
        message.log,
        {f.number: value for f, value in message.ListFields() if f.number in _ECHOED},
    )


class Reassembler:
    """Joins the events that come in several frames, in any order."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[str, int], dict[int, bytes]] = {}

    def join(self, frame: Frame) -> bytes | None:
        """Return the event if this frame completes it. Raise `ValueError` if it cannot fit."""
        count, index = int(frame.headers.get("sum", 1)), int(frame.headers.get("seq", 0))
        if count <= 1:
            return frame.payload
        key = (frame.headers.get("message_id", ""), count)
        fragments = self._waiting.pop(key, {}) | {index: frame.payload}
        if not 0 <= index < count <= _MAX_FRAGMENTS:
            raise ValueError("the piece has no place in its event")
        if sum(map(len, fragments.values())) > _MAX_EVENT_BYTES:
            raise ValueError("the event is too large")
        if len(fragments) == count:
            return b"".join(fragments[place] for place in range(count))
        self._waiting[key] = fragments
        if len(self._waiting) > _MAX_WAITING:
            # It was never acknowledged, so it will come again.
            del self._waiting[next(iter(self._waiting))]
        return None
