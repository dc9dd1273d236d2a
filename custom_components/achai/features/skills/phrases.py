"""A skill's exact phrases, as it declares them."""

from dataclasses import dataclass

from ...agent.encoding import Json
from ...language import TranslatedError
from . import shapes
from .placeholders import PLACEHOLDER, names_in
from .sentence import LONGEST_SENTENCE, read_sentence, without_end
from .slots import NamedSlot, Slot, read_slot
from .yaml_text import NotYamlError, parse_yaml

RESULT = "result."
"""Starts the names by which a reply refers to the last call's result."""

_MOST_PHRASES = 50
_MOST_SENTENCES = 20
_MOST_CALLS = 20
_MOST_SLOTS = 4


@dataclass(frozen=True, slots=True)
class DeclaredCall:
    """A call whose arguments may have placeholders."""

    tool: str
    arguments: Json
    optional: bool
    """It is left out in a home that has no such device."""


@dataclass(frozen=True, slots=True)
class Wording:
    """One way to say a phrase."""

    text: str
    parts: tuple[str | NamedSlot, ...]

    @property
    def shape(self) -> tuple[str | Slot, ...]:
        """Return what is equal for wordings that take the same sentences."""
        return tuple(part if isinstance(part, str) else part.slot for part in self.parts)


@dataclass(frozen=True, slots=True, eq=False)
class Phrase:
    """Sentences, and the calls and the reply that they lead to."""

    wordings: tuple[Wording, ...]
    slots: dict[str, NamedSlot]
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
    for number, item in enumerate(shapes.listed(declared, "achai-phrases", _MOST_PHRASES), 1):
        try:
            phrases.append(_phrase(item))
        except TranslatedError as err:
            raise TranslatedError("skills", "in_phrase", number=number, cause=err) from None
    owners: dict[object, Phrase] = {}
    for phrase in phrases:
        for wording in phrase.wordings:
            if owners.setdefault(wording.shape, phrase) is not phrase:
                raise TranslatedError("skills", "phrase_twice", sentence=wording.text)
    return tuple(phrases)


def _phrase(declared: object) -> Phrase:
    fields = shapes.mapping(declared, "achai-phrases", "say slots calls reply otherwise")
    if not isinstance(gaps := fields.get("slots") or {}, dict):
        raise TranslatedError("skills", "bad_value", key="slots")
    slots = {name: read_slot(name, gap) for name, gap in gaps.items()}
    calls = tuple(map(_call, shapes.listed(fields.get("calls"), "calls", _MOST_CALLS)))
    reply, otherwise = (shapes.text(fields.get(key) or "", key) for key in ("reply", "otherwise"))
    if not calls and not reply:
        raise TranslatedError("skills", "idle")
    used = {*names_in([otherwise, *(call.arguments for call in calls)])}
    used |= {name for name in names_in(reply) if not (calls and name.startswith(RESULT))}
    if unknown := used - slots.keys():
        raise TranslatedError("skills", "unknown_slot", name=min(unknown))
    if not (sentences := shapes.listed(fields.get("say"), "say", _MOST_SENTENCES)):
        raise TranslatedError("skills", "bad_value", key="say")
    needed = {name for name in used if slots[name].default is None}
    wordings = (_wording(shapes.text(text, "say"), slots, needed) for text in sentences)
    return Phrase(tuple(wordings), slots, calls, reply, otherwise)


def _call(declared: object) -> DeclaredCall:
    fields = shapes.mapping(declared, "calls", "tool arguments optional")
    if not (tool := shapes.text(fields.get("tool"), "tool")) or "{" in tool:
        raise TranslatedError("skills", "bad_value", key="tool")
    if not isinstance(arguments := fields.get("arguments") or {}, dict):
        raise TranslatedError("skills", "bad_value", key="arguments")
    if not isinstance(optional := fields.get("optional", False), bool):
        raise TranslatedError("skills", "bad_value", key="optional")
    return DeclaredCall(tool, arguments, optional)


def _wording(text: str, slots: dict[str, NamedSlot], needed: set[str]) -> Wording:
    pieces = PLACEHOLDER.split(without_end(text))
    names = pieces[1::2]
    if unknown := set(names) - slots.keys():
        raise TranslatedError("skills", "unknown_slot", name=min(unknown))
    if unfilled := needed.difference(names):
        raise TranslatedError("skills", "unfilled_slot", sentence=text, name=min(unfilled))
    parts: list[str | NamedSlot] = []
    for index, piece in enumerate(pieces):
        parts += [slots[piece]] if index % 2 else read_sentence(piece).keys
    # These limits also bound the ways in which a sentence can be divided among the slots.
    if (
        len(text) > LONGEST_SENTENCE
        or len(names) > min(_MOST_SLOTS, len(set(names)))
        or sum(slots[name].slot.type == "text" for name in names) > 1
        or not any(isinstance(part, str) and part not in "{}" for part in parts)
        or "{" in parts
    ):
        raise TranslatedError(
            "skills", "bad_sentence", sentence=text, length=LONGEST_SENTENCE, slots=_MOST_SLOTS
        )
    return Wording(text, tuple(parts))
