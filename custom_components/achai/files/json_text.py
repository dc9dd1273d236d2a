"""JSON as people write it: with comments, trailing commas and code fences."""

import json
import re
from typing import Any

from ..language import TranslatedError

_LONGEST_WITH_COMMENTS = 4_000_000
_FEW_CONTAINERS = 250_000
_CHARACTERS_PER_CONTAINER = 25
_DEFINITION_KEYS = frozenset({"topic", "command", "url"})
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(
    rf"({_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|^```\w*|[\ufeff\u00a0\u3000]"
    r"|^[ \t]*+(?:\.\.\.|…),?[ \t\r]*+$",
    re.MULTILINE,
)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+(?:[\]}}]|\Z))")
_STARTS_WITH_KEY = re.compile(rf"\s*+{_STRING}\s*+:")


def parse_json(text: str) -> Any:
    """Return the value, or raise. The error never quotes a value, which may be a secret."""
    # A tiny array or object takes twenty times its text in memory. No real file has so many.
    most = max(_FEW_CONTAINERS, len(text) // _CHARACTERS_PER_CONTAINER)
    if text.count("[") + text.count("{") + text.count(",") // 4 > most:
        raise TranslatedError("files", "too_many_values", limit=f"{most:,}")
    bare = text
    if len(text) <= _LONGEST_WITH_COMMENTS:  # The search for comments takes ten times the text.
        bare = _LAST_COMMA.sub(_blanked, _COMMENT.sub(_blanked, text))
        if _STARTS_WITH_KEY.match(bare):  # A snippet that is printed without its outer braces.
            bare = f"{{{bare}}}"
    try:
        return json.loads(bare, object_pairs_hook=_object)
    except json.JSONDecodeError as err:
        raise TranslatedError(
            "files", "not_json", error=err.msg, line=err.lineno, column=err.colno
        ) from None
    except RecursionError, ValueError:
        raise TranslatedError("files", "too_deep") from None


def _blanked(match: re.Match[str]) -> str:
    """Keep a string, and replace any other match by spaces, so that errors keep their position."""
    return match[1] or re.sub(r"[^\n]", " ", match[0])


def refuse_doubled_keys(entry: object) -> None:
    """Raise if a device's or server's definition has a key twice.

    `parse_json` lets these pass, so that one bad definition does not fail the whole file.
    """
    if isinstance(entry, _WithDuplicateKey):
        raise TranslatedError("files", "twice", key=entry.key)


class _WithDuplicateKey(dict[str, Any]):
    key = ""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    # `json` would silently drop the first of two values for one key.
    doubled = (key for key, value in pairs if found[key] is not value and found[key] != value)
    if (key := next(doubled, None)) is None:
        return found
    if _DEFINITION_KEYS.isdisjoint(found):
        raise TranslatedError("files", "twice", key=key)
    entry = _WithDuplicateKey(found)
    entry.key = key
    return entry
