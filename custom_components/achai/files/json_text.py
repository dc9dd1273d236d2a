"""JSON as people write it: with comments, trailing commas and code fences."""

import json
import re
from typing import Any

from ..language import TranslatedError

_LONGEST_BY_HAND = 4_000_000
_FEW_CONTAINERS = 250_000
_CHARACTERS_A_CONTAINER = 25
_OF_AN_ENTRY = frozenset({"topic", "command", "url"})
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(
    rf"({_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|^```\w*|[\ufeff\u00a0\u3000]", re.MULTILINE
)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")


def parse_json(text: str) -> Any:
    """Return the value, or raise. The error never quotes a value: it may be a key."""
    # Each tiny array or object takes twenty times its text. No export is made of those.
    most = max(_FEW_CONTAINERS, len(text) // _CHARACTERS_A_CONTAINER)
    if text.count("[") + text.count("{") + text.count(",") // 4 > most:
        raise TranslatedError("files", "too_many_values", limit=f"{most:,}")
    bare = text
    if len(text) <= _LONGEST_BY_HAND:  # The search for comments takes ten times the text.
        bare = _LAST_COMMA.sub(_blanked, _COMMENT.sub(_blanked, text))
    try:
        return json.loads(bare, object_pairs_hook=_object)
    except json.JSONDecodeError as err:
        raise TranslatedError(
            "files", "not_json", error=err.msg, line=err.lineno, column=err.colno
        ) from None
    except RecursionError, ValueError:
        raise TranslatedError("files", "too_deep") from None


def _blanked(match: re.Match[str]) -> str:
    """Keep a string, and leave of anything else its shape, so that errors have the right line."""
    return match[1] or re.sub(r"[^\n]", " ", match[0])


def refuse_doubled_keys(entry: object) -> None:
    """Raise for a device or server that has a key twice, so that it alone fails."""
    if isinstance(entry, _Doubled):
        raise TranslatedError("files", "twice", key=entry.key)


class _Doubled(dict[str, Any]):
    key = ""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    # The first of two values would be lost in silence.
    doubled = (key for key, value in pairs if found[key] is not value and found[key] != value)
    if (key := next(doubled, None)) is None:
        return found
    if _OF_AN_ENTRY.isdisjoint(found):
        raise TranslatedError("files", "twice", key=key)
    entry = _Doubled(found)
    entry.key = key
    return entry
