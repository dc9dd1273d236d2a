"""One tolerant JSON encoder for the wire, the database and responses."""

import json
import math
from collections.abc import Hashable, Mapping
from dataclasses import fields, is_dataclass
from datetime import UTC, date, datetime, time
from enum import Enum
from functools import lru_cache
from typing import Any

import orjson

type Json = dict[str, Any]

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_MOST_VALUES = 200_000
_AS_THEY_ARE = frozenset({type(None), bool, int})


def plain(value: object) -> Any:
    """Return `value` as JSON's own types. What has no such form becomes its text."""
    kind: Any = type(value)
    if kind in _AS_THEY_ARE or (type(value) is str and value.isascii()):  # Most values are.
        return value
    if type(value) is dict:
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if type(value) is tuple or type(value) is list:
        return [plain(item) for item in value]
    if (names := _field_names(kind)) is not None:
        return {name: plain(getattr(value, name)) for name in names}
    match value:
        case Enum():
            return plain(value.value)
        case str():  # A lone surrogate is legal in JSON, but neither UTF-8 nor SQLite holds one.
            return value if value.isascii() else value.encode(errors="replace").decode()
        case int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Mapping():
            return {str(plain(key)): plain(item) for key, item in value.items()}
        case list() | tuple() | set() | frozenset():
            return [plain(item) for item in value]
        case date() | time():
            return value.isoformat()
    return str(value)


@lru_cache(maxsize=256)
def _field_names(kind: Hashable) -> tuple[str, ...] | None:
    return tuple(field.name for field in fields(kind)) if is_dataclass(kind) else None


def encode(value: object) -> str:
    """Return compact JSON, with Chinese left readable."""
    try:
        return orjson.dumps(value, plain).decode()
    except orjson.JSONEncodeError:  # A lone surrogate, a huge number, or a key that is no text.
        return _COMPACT.encode(plain(value))


def has_too_many_values(data: bytes | bytearray) -> bool:
    """Return whether JSON is unsafe to parse. Two bytes of it can become a hundred in memory."""
    return sum(map(data.count, (b",", b"[", b"{"))) > _MOST_VALUES


def iso(timestamp: float) -> str:
    """Return a time as responses and events give it."""
    return datetime.fromtimestamp(timestamp, UTC).isoformat()
