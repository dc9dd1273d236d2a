"""Read a call's arguments. What is not plainly an object is never guessed at."""

from homeassistant.util.json import json_loads

from ..agent.encoding import Json

_MAX_DEPTH = 32


def read_arguments(text: str) -> Json | None:
    """Return the object in `text`, an empty one for no arguments, or None if it is broken."""
    if text.strip() in ("", "null"):
        return {}
    try:
        value = json_loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) and _fits(value, _MAX_DEPTH) else None


def _fits(value: object, depth: int) -> bool:
    """Refuse nesting that would overflow the stack of whatever walks it later."""
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_fits(item, depth - 1) for item in items)
