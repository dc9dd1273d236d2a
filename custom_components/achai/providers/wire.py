"""Write JSON for a server, and read its JSON without trusting the types or the size."""

import json
from typing import Any

from homeassistant.helpers.json import json_bytes

from ..agent.encoding import Json, encode, has_too_many_values
from ..agent.model import Fault, ModelError

_MAX_MODELS = 5000


def too_large() -> ModelError:
    """Return the error for a reply that is beyond any real one."""
    return ModelError(Fault.SERVER, "the reply is too large")


def dump(value: Json) -> bytes:
    """Return compact UTF-8 JSON."""
    try:
        return json_bytes(value)
    except TypeError:  # The fast encoder refuses lone surrogates and very large integers.
        return encode(value).encode()


def load(data: bytes) -> Any:
    """Parse what a server sent."""
    if has_too_many_values(data):
        raise too_large()
    try:
        return json.loads(data.decode("utf-8-sig", errors="replace"))
    except ValueError, RecursionError:
        raise ModelError(Fault.SERVER, "the server sent broken JSON") from None


def as_object(value: object) -> Json:
    """Return `value` if it is an object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Json]:
    """Return the objects in `value`, if it is a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_models(value: object) -> list[Json]:
    """Return the entries of a list of models, up to more than any vendor has."""
    return as_objects(value)[:_MAX_MODELS]


def as_text(value: object) -> str:
    """Return `value` if it is a string, or else an empty one."""
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int:
    """Return `value` if it is a plausible count, or else 0."""
    return int(value) if isinstance(value, int | float) and 0 < value < 2**31 else 0
