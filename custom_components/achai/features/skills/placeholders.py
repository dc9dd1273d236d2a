"""`{slot}` in arguments and replies. Text is filled in one pass, so no value is ever read again."""

import re
from collections.abc import Callable, Iterator
from typing import Any

PLACEHOLDER = re.compile(r"\{(\w[\w.]*+)\}")
_ESCAPED_OR_NOT = re.compile(rf"\{{(\{{\w[\w.]*+\}})\}}|{PLACEHOLDER.pattern}")


def names_in(value: object) -> Iterator[str]:
    """Yield the names that some JSON refers to."""
    if isinstance(value, str):
        yield from (match[2] for match in _ESCAPED_OR_NOT.finditer(value) if match[2])
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from names_in(item)


def filled(value: Any, look_up: Callable[[str], object]) -> Any:
    """Return a copy, filled in. A text that is one placeholder takes the value's own type."""
    if isinstance(value, dict):
        return {key: filled(item, look_up) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, look_up) for item in value]
    if not isinstance(value, str):
        return value
    if whole := PLACEHOLDER.fullmatch(value):
        return look_up(whole[1])
    return _ESCAPED_OR_NOT.sub(lambda match: match[1] or str(look_up(match[2])), value)
