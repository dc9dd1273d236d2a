"""Read a platform's JSON. What is missing or of another type reads as empty."""

from ...agent.encoding import Json


def text_at(value: object, *keys: str) -> str:
    """Return the text under these keys, without lone surrogates."""
    found = _at(value, keys)
    return found.encode(errors="replace").decode() if isinstance(found, str) else ""


def object_at(value: object, *keys: str) -> Json:
    """Return the object under these keys."""
    return found if isinstance(found := _at(value, keys), dict) else {}


def objects_at(value: object, *keys: str) -> list[Json]:
    """Return the list of objects under these keys."""
    return [*map(object_at, found)] if isinstance(found := _at(value, keys), list) else []


def _at(value: object, keys: tuple[str, ...]) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
