"""Check the shape of declared phrases. Unlike other fields they act, so no slip is guessed at."""

from typing import Any

from ...agent.encoding import Json
from ...language import TranslatedError


def mapping(value: object, what: str, keys: str) -> Json:
    """Return a mapping that has no other keys than these."""
    known = ", ".join(keys.split())
    if not isinstance(value, dict):
        raise TranslatedError("skills", "not_mapping", what=what, keys=known)
    if unknown := value.keys() - set(keys.split()):
        raise TranslatedError("skills", "unknown_key", what=what, key=min(unknown), keys=known)
    return value


def listed(value: object, key: str, most: int) -> list[Any]:
    """Return a list, of which one item alone is the short form."""
    items = value if isinstance(value, list) else [] if value in (None, "") else [value]
    if len(items) > most:
        raise TranslatedError("skills", "over_limit", key=key, limit=most)
    return items


def text(value: object, key: str) -> str:
    """Return text, which YAML may have taken for a number."""
    if type(value) not in (str, int, float):
        raise TranslatedError("skills", "bad_value", key=key)
    return str(value).strip()
