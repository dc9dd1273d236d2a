"""Write the skill that makes one sentence a phrase."""

import hashlib
from collections.abc import Sequence
from typing import Any

import yaml

from ...agent.encoding import Json
from ...language import TranslatedError
from .placeholders import PLACEHOLDER, filled
from .saving import read_pasted
from .sentence import read_sentence, without_end
from .skill import as_name

_LONGEST_STEM = 30


def key_of(sentence: str) -> str:
    """Return what is equal for the sentences that one phrase takes."""
    keys = read_sentence(without_end(sentence)).keys
    return hashlib.sha256("\0".join(keys).encode(errors="replace")).hexdigest()[:24]


def name_of(sentence: str) -> str:
    """Return the skill's name."""
    return as_name(f"{as_name(sentence)[:_LONGEST_STEM]} {key_of(sentence)[:6]}")


def draft(sentence: str, calls: Sequence[Json], reply: str) -> str | None:
    """Return the skill's text, or None if the phrase syntax cannot say exactly this."""
    said = " ".join(sentence.split())
    phrase = {"say": [said], "calls": _literal(calls)} | (
        {"reply": _literal(reply)} if reply else {}
    )
    # With no body, it takes no room in a model's prompt.
    fields = {"name": name_of(sentence), "description": said}
    head = _yaml(fields | {"metadata": {"achai-phrases": [phrase]}})
    try:
        text, skill = read_pasted(f"---\n{head}---\n")
        (read,) = skill.phrases
    except TranslatedError, ValueError:
        return None
    made = [{"tool": call.tool, "arguments": filled(call.arguments, str)} for call in read.calls]
    return text if made == calls and key_of(read.wordings[0].text) == key_of(sentence) else None


def _yaml(fields: Json) -> str:
    return yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, width=10_000)


def _literal(value: Any) -> Any:
    """Double the braces that would be read as a slot."""
    if isinstance(value, dict):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_literal, value)]
    return PLACEHOLDER.sub(r"{\g<0>}", value) if isinstance(value, str) else value
