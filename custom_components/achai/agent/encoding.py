"""One tolerant JSON encoder for the wire, the database and responses."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date, time
from enum import Enum
from typing import Any

type Json = dict[str, Any]


def plain(value: object) -> Any:
    """Return `value` as JSON's own types. What has no such form becomes its text."""
    match value:
        case Enum():
            return plain(value.value)
        case str():  # A lone surrogate is legal in JSON, but neither UTF-8 nor SQLite holds one.
            return value if value.isascii() else value.encode(errors="replace").decode()
        case None | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Mapping():
            return {str(plain(key)): plain(item) for key, item in value.items()}
        case list() | tuple() | set() | frozenset():
            return [plain(item) for item in value]
        case date() | time():
            return value.isoformat()
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return str(value)


def encode(value: object) -> str:
    """Return compact JSON, with Chinese left readable."""
    return json.dumps(plain(value), ensure_ascii=False, separators=(",", ":"))
