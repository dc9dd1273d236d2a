"""Parse and check a skill's `achai-phrases`, and fill in their `{slot}` placeholders."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ...agent.encoding import Json
from ...language import TranslatedError
from .slots import MAX_SENTENCE_LENGTH, Slot, SlotSpec, read_sentence, read_slot, strip_punctuation
from .yaml_data import NotYamlError, as_list, as_mapping, as_text, parse_yaml

PLACEHOLDER = re.compile(r"\{(\w[\w.]*+)\}")
_ESCAPED_OR_NOT = re.compile(rf"\{{(\{{\w[\w.]*+\}})\}}|{PLACEHOLDER.pattern}")


def _names_in(value: object) -> Iterator[str]:
    """Yield the names of the placeholders in a JSON value."""
    if isinstance(value, str):
        yield from (match[2] for match in _ESCAPED_OR_NOT.finditer(value) if match[2])
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _names_in(item)


def filled(value: Any, look_up: Callable[[str], object]) -> Any:
    """Return a JSON value with its placeholders filled in.

    A string that is only a placeholder takes the value's type. Strings are filled in one pass,
    so braces in a value are never read as another placeholder.
    """
    if isinstance(value, dict):
        return {key: filled(item, look_up) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, look_up) for item in value]
    if not isinstance(value, str):
        return value
    if whole := PLACEHOLDER.fullmatch(value):
        return look_up(whole[1])
    return _ESCAPED_OR_NOT.sub(lambda match: match[1] or str(look_up(match[2])), value)


RESULT = "result."
"""The prefix of a reply's placeholders that refer to the last call's result."""

_MAX_PHRASES = 50
_MAX_SENTENCES = 20
_MAX_CALLS = 20
_MAX_SLOTS = 4


@dataclass(frozen=True, slots=True)
class DeclaredCall:
    """A call whose arguments may have placeholders."""

    tool: str
    arguments: Json
    optional: bool
    """It is left out in a home that has no such device."""


@dataclass(frozen=True, slots=True)
class Template:
    """One sentence of a phrase, as tokens and slots."""

    text: str
    parts: tuple[str | Slot, ...]

    @property
    def shape(self) -> tuple[str | SlotSpec, ...]:
        """Return a key that is equal for templates that match the same sentences."""
        return tuple(part if isinstance(part, str) else part.spec for part in self.parts)


@dataclass(frozen=True, slots=True, eq=False)
class Phrase:
    """Sentences, and the calls and the reply that they lead to."""

    templates: tuple[Template, ...]
    slots: dict[str, Slot]
    calls: tuple[DeclaredCall, ...]
    reply: str
    otherwise: str
    """What to say when its calls find no device."""


def read_phrases(declared: object) -> tuple[Phrase, ...]:
    """Read a list, or the YAML or JSON text of one. Raise `TranslatedError`."""
    if isinstance(declared, str):
        try:
            declared = parse_yaml(declared)
        except NotYamlError as err:
            raise TranslatedError("skills", "phrases_not_yaml", line=err.line, error=err) from None
    phrases = []
    for number, item in enumerate(as_list(declared, "achai-phrases", _MAX_PHRASES), 1):
        try:
            phrases.append(_phrase(item))
        except TranslatedError as err:
            raise TranslatedError("skills", "in_phrase", number=number, cause=err) from None
    owners: dict[object, Phrase] = {}
    for phrase in phrases:
        for template in phrase.templates:
            if owners.setdefault(template.shape, phrase) is not phrase:
                raise TranslatedError("skills", "phrase_twice", sentence=template.text)
    return tuple(phrases)


def _phrase(declared: object) -> Phrase:
    fields = as_mapping(declared, "achai-phrases", "say slots calls reply otherwise")
    if not isinstance(declared_slots := fields.get("slots") or {}, dict):
        raise TranslatedError("skills", "bad_value", key="slots")
    slots = {name: read_slot(name, slot) for name, slot in declared_slots.items()}
    calls = tuple(map(_call, as_list(fields.get("calls"), "calls", _MAX_CALLS)))
    reply, otherwise = (as_text(fields.get(key) or "", key) for key in ("reply", "otherwise"))
    if not calls and not reply:
        raise TranslatedError("skills", "idle")
    used = {*_names_in([otherwise, *(call.arguments for call in calls)])}
    used |= {name for name in _names_in(reply) if not (calls and name.startswith(RESULT))}
    if unknown := used - slots.keys():
        raise TranslatedError("skills", "unknown_slot", name=min(unknown))
    if not (sentences := as_list(fields.get("say"), "say", _MAX_SENTENCES)):
        raise TranslatedError("skills", "bad_value", key="say")
    needed = {name for name in used if slots[name].default is None}
    templates = (_template(as_text(text, "say"), slots, needed) for text in sentences)
    return Phrase(tuple(templates), slots, calls, reply, otherwise)


def _call(declared: object) -> DeclaredCall:
    fields = as_mapping(declared, "calls", "tool arguments optional")
    if not (tool := as_text(fields.get("tool"), "tool")) or "{" in tool:
        raise TranslatedError("skills", "bad_value", key="tool")
    if not isinstance(arguments := fields.get("arguments") or {}, dict):
        raise TranslatedError("skills", "bad_value", key="arguments")
    if not isinstance(optional := fields.get("optional", False), bool):
        raise TranslatedError("skills", "bad_value", key="optional")
    return DeclaredCall(tool, arguments, optional)


def _template(text: str, slots: dict[str, Slot], needed: set[str]) -> Template:
    pieces = PLACEHOLDER.split(strip_punctuation(text))
    names = pieces[1::2]
    if unknown := set(names) - slots.keys():
        raise TranslatedError("skills", "unknown_slot", name=min(unknown))
    if unfilled := needed.difference(names):
        raise TranslatedError("skills", "unfilled_slot", sentence=text, name=min(unfilled))
    parts: list[str | Slot] = []
    for index, piece in enumerate(pieces):
        parts += [slots[piece]] if index % 2 else read_sentence(piece).keys
    # These limits also bound the ways in which a sentence can be divided among the slots.
    if (
        len(text) > MAX_SENTENCE_LENGTH
        or len(names) > min(_MAX_SLOTS, len(set(names)))
        or sum(slots[name].spec.type == "text" for name in names) > 1
        or not any(isinstance(part, str) and part not in "{}" for part in parts)
        or "{" in parts
    ):
        raise TranslatedError(
            "skills", "bad_sentence", sentence=text, length=MAX_SENTENCE_LENGTH, slots=_MAX_SLOTS
        )
    return Template(text, tuple(parts))
