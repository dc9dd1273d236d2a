"""Match a whole sentence against skills' phrases, and turn the match into calls and a reply.

hassil is not used: it reads ".5" as 5 and "1,500" as 1.5, takes no full-width digits, and treats
a number that is out of range as no match, where we tell the user the range.
"""

import logging
import math
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ...agent.encoding import plain
from ...agent.messages import Call
from ...agent.phrasebook import Phrasebook
from ...agent.planning import plan_call
from ...agent.tool import Result, ToolError
from ...agent.turn import Match, Turn
from ...home.catalog import Catalog
from ...language import TranslatedError
from ...language.text import words
from ...problems import Problem
from .phrases import RESULT, Phrase, Template, filled
from .skill import Skill
from .slots import MAX_SENTENCE_LENGTH, Sentence, Slot, SlotValue, read_sentence, strip_punctuation

_LOGGER = logging.getLogger(__name__)
_ROUTINES = frozenset({"automation", "button", "input_boolean", "input_button", "scene", "script"})


class PhraseMatch(NamedTuple):
    """A phrase that a sentence matches, with the values of its slots."""

    skill: Skill
    phrase: Phrase
    values: dict[str, SlotValue]

    @property
    def out_of_range(self) -> Slot | None:
        """Return a slot whose number is too low or too high."""
        slots = self.phrase.slots
        return next((slots[n] for n, f in self.values.items() if not slots[n].allows(f)), None)


class _IndexedTemplate(NamedTuple):
    skill: Skill
    phrase: Phrase
    template: Template
    words: frozenset[str]
    looseness: int
    """0 with no slots, 1 with typed ones, and 2 with free text."""


class Matcher:
    """Indexes each template by its rarest word, so most sentences are compared with none."""

    def __init__(self, skills: Iterable[Skill] = ()) -> None:
        entries = [_indexed(s, p, w) for s in skills for p in s.phrases for w in p.templates]
        counts = Counter(word for entry in entries for word in entry.words)
        self._by_word: dict[str, list[_IndexedTemplate]] = {}
        self.clashes: list[Problem] = []
        owners: dict[object, Skill] = {}
        for entry in entries:
            self._by_word.setdefault(min(entry.words, key=counts.__getitem__), []).append(entry)
            if (other := owners.setdefault(entry.template.shape, entry.skill)) is not entry.skill:
                cause = TranslatedError(
                    "skills", "same_phrase", other=other.name, sentence=entry.template.text
                )
                self.clashes.append(Problem(entry.skill.name, cause))

    def matches(
        self, text: str, names: Container[str], catalog: Callable[[], Catalog]
    ) -> list[PhraseMatch]:
        """Return the matches among the named skills, from only the strictest kind of template."""
        if len(text) > MAX_SENTENCE_LENGTH or not self._by_word:
            return []
        sentence = read_sentence(strip_punctuation(text))
        said = frozenset(sentence.keys)
        found: dict[int, list[PhraseMatch]] = {}
        for entry in (entry for word in said for entry in self._by_word.get(word, ())):
            if entry.words <= said and entry.skill.name in names:
                slots = entry.phrase.slots.values()
                defaults = {slot.name: slot.default for slot in slots if slot.default}
                for values in _match_parts(entry.template.parts, sentence, 0, catalog()):
                    match = PhraseMatch(entry.skill, entry.phrase, defaults | values)
                    if match not in (alike := found.setdefault(entry.looseness, [])):
                        alike.append(match)
                    if len(alike) > 1 and sum(not match.out_of_range for match in alike) > 1:
                        break
        best = found[min(found)] if found else []
        return [match for match in best if not match.out_of_range] or best[:1]


def _indexed(skill: Skill, phrase: Phrase, template: Template) -> _IndexedTemplate:
    words = frozenset(part for part in template.parts if isinstance(part, str))
    types = {part.spec.type for part in template.parts if not isinstance(part, str)}
    return _IndexedTemplate(skill, phrase, template, words, bool(types) + ("text" in types))


def _match_parts(
    parts: tuple[str | Slot, ...], sentence: Sentence, at: int, catalog: Catalog
) -> Iterator[dict[str, SlotValue]]:
    """Yield the slots' values for each way that the parts match all tokens from `at` on."""
    keys = sentence.keys
    for index, part in enumerate(parts):
        if isinstance(part, str):
            if at == len(keys) or keys[at] != part:
                return
            at += 1
            continue
        rest = parts[index + 1 :]
        last = int(min(len(keys) - len(rest), at + part.spec.max_tokens))
        for end in range(at + 1 if rest else max(at + 1, len(keys)), last + 1):
            if rest and isinstance(rest[0], str) and keys[end] != rest[0]:
                continue
            if value := part.fill(sentence, at, end, catalog):
                for others in _match_parts(rest, sentence, end, catalog):
                    yield {part.name: value} | others
        return
    if at == len(keys):
        yield {}


async def match_phrase(
    turn: Turn, matcher: Matcher, names: Container[str], catalog: Callable[[], Catalog]
) -> Match | None:
    """Return what to do, if exactly one phrase of the named skills matches the sentence."""
    text = turn.request.text
    if len(matches := matcher.matches(text, names, catalog)) != 1:
        return None
    if matches[0].skill.bundled and _names_a_routine(text, catalog()):
        return None
    return await _checked_calls(turn, matches[0])


def _names_a_routine(text: str, catalog: Catalog) -> bool:
    """Return whether it names one of the home's scenes or scripts, which wins over ours."""
    said = words(text)
    runs = (said[start:end] for end in range(len(said) + 1) for start in range(end))
    named = (id_ for run in runs for id_ in catalog.named.get(run, ()))
    return any(catalog.entities[id_].domain in _ROUTINES for id_ in named)


async def _checked_calls(turn: Turn, match: PhraseMatch) -> Match:
    """Plan every call first. If any would fail, return a refusal and no calls."""
    phrases, phrase = turn.request.phrases, match.phrase
    if slot := match.out_of_range:
        return _refusal(_range_of(slot, phrases))
    none_found = phrases.say("none_found")
    otherwise = str(filled(phrase.otherwise, lambda name: match.values[name].spoken)) or none_found
    calls = []
    for declared in phrase.calls:
        call = Call(declared.tool, filled(declared.arguments, lambda n: match.values[n].value))
        try:
            await plan_call(turn, call)
        except ToolError as err:
            if not (speech := err.result.speech):  # Its author has no other way to learn why.
                _LOGGER.warning("Skill %s cannot call %s: %s", match.skill.name, call.tool, err)
            if speech != none_found:
                return _refusal(speech or phrases.say("call_failed", "failure"))
            if not declared.optional:
                return _refusal(otherwise)
            continue
        calls.append(call)
    if len(calls) < len(phrase.calls):  # The reply could claim what was left out.
        return Match(tuple(calls)) if calls else _refusal(otherwise)
    return Match(tuple(calls), partial(_reply, match, phrases))


def _refusal(speech: str) -> Match:
    """Fail the turn. The skill defines this sentence, so no other reflex or model may guess."""
    return Match(reply=lambda _: speech, failure="call_failed")


def _range_of(named: Slot, phrases: Phrasebook) -> str:
    low, high = named.spec.low, named.spec.high
    if math.isinf(low) or math.isinf(high):
        return phrases.say("bad_value")
    name = named.name.replace("_", " ")
    return phrases.say("out_of_range", name=name, low=f"{low:g}", high=f"{high:g}")


def _reply(match: PhraseMatch, phrases: Phrasebook, results: Sequence[Result]) -> str:
    """Return the skill's reply if all calls worked, or else "" to have the receipts read out."""
    effects = [effect for result in results for effect in result.effects]
    if any(r.error for r in results) or not all(e.observed and e.observed.worked for e in effects):
        return ""

    def spoken(name: str) -> str:
        if name in match.values:
            return match.values[name].spoken
        value = plain(results[-1].data)
        for key in name.removeprefix(RESULT).split("."):
            value = value[key] if isinstance(value, dict) else None
        if value is None or value == []:
            raise KeyError(name)
        return phrases.join(list(map(str, value))) if isinstance(value, list) else str(value)

    try:
        return str(filled(match.phrase.reply, spoken))
    except KeyError as err:
        _LOGGER.warning("The reply of skill %s needs %s, which is missing", match.skill.name, err)
        return "" if effects else phrases.say("call_failed", "failure")
