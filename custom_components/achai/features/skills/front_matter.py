"""Split a skill into its fields and its body, as leniently as published skills need."""

import re
from contextlib import suppress
from textwrap import dedent

from ...agent.encoding import Json
from ...language import TranslatedError
from .yaml_text import NotYamlError, indented_by_spaces, parse_yaml

MOST_CHARACTERS = 32_000

_OPENING = re.compile(r"[\s\ufeff]*+(?:<!--(?s:.*?)-->\s*+)?+-{3,}+[^\S\n]*+\n")
_CLOSING = re.compile(r"^(?:-{3,}+|\.{3})[^\S\n]*+$", re.MULTILINE)
_KEY = re.compile(r"""^["']?(\w[\w-]*+)["']? *+[:：] *+""", re.MULTILINE)
_BLOCK_MARK = re.compile(r"\A[|>][-+0-9]{0,2} *(?=\n|\Z)")


def split(text: str) -> tuple[Json, str]:
    """Return the fields, with their keys in lower case, and the body. Raise `TranslatedError`."""
    if not (opening := _OPENING.match(text)):
        return {}, text.strip()
    rest = text[opening.end() :]
    if not (closing := _CLOSING.search(rest)):
        if _KEY.match(rest.lstrip()):
            raise TranslatedError("skills", "unclosed")
        return {}, rest.strip()
    if len(head := rest[: closing.start()]) > MOST_CHARACTERS:
        raise TranslatedError("skills", "long_front_matter", limit=f"{MOST_CHARACTERS:,}")
    fields = _fields(dedent(indented_by_spaces(head)), nested=False)
    # With no fields in it, the dashes were rules in a page of Markdown.
    return fields, (rest[closing.end() :] if fields or not head.strip() else rest).strip()


def _fields(head: str, *, nested: bool) -> Json:
    with suppress(NotYamlError):
        whole = parse_yaml(head)
        if isinstance(whole, dict) and not any(":" in key or "：" in key for key in whole):
            return {key.lower(): value for key, value in whole.items()}
    # One bad value, most often a description with a colon, must not cost the others.
    _, *parts = _KEY.split(head)
    pairs = zip(map(str.lower, parts[::2]), parts[1::2], strict=True)
    return {key: _value(raw, is_metadata=key == "metadata" and not nested) for key, raw in pairs}


def _value(raw: str, *, is_metadata: bool) -> object:
    with suppress(NotYamlError):
        if isinstance(parsed := parse_yaml(f"key: {raw}"), dict) and len(parsed) == 1:
            return parsed["key"]
    text = dedent(_BLOCK_MARK.sub("", raw)).strip()
    if is_metadata:
        return _fields(text, nested=True) or text
    return text[1:-1] if text[:1] in "\"'" and text[:1] == text[-1:] else text
