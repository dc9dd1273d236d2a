"""A sentence about rules, with our questions about it and their answers. Finds its devices too."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from ....agent.messages import AssistantMessage, Message, UserMessage
from ....agent.phrasebook import Phrasebook, phrasebook_for
from ....agent.turn import Turn
from ....home.catalog import Entity
from ....home.index import Home
from ....language import translate
from ....language.patterns import patterns_of
from ....language.text import fold, has_han
from ....reflex import NoParseError
from ....reflex.clauses import NOUNS, NounPhrase, parse_targets
from ....reflex.last_turn import recent_history
from ....reflex.lattice import Lattice
from ....reflex.lexicon import keys_of, tokenize
from ....reflex.numbers import number_at
from ....reflex.parser import LONGEST_SENTENCE, chosen_by, question_about
from ....reflex.targets import TargetResolver
from ..house import TOPIC
from .periods import DoubtError

PATTERNS = patterns_of(TOPIC, re.IGNORECASE)

_MOST_QUESTIONS = 2
_MOST_READINGS = 30


class UnclearError(Exception):
    """The sentence is ours, but needs this reply before anything can come of it."""


@dataclass(slots=True)
class Exchange:
    """One sentence, and what was said around it."""

    turn: Turn
    home: Home
    text: str
    earlier: Sequence[Sequence[Message]]
    """The recent turns before it."""
    answers: dict[str, str] = field(default_factory=dict)
    """The answer to each question that has been asked about it since."""
    used: set[str] = field(default_factory=set)
    """The questions that a reading has needed. With any left over, the answers were not for it."""

    @property
    def phrases(self) -> Phrasebook:
        """Return the fixed replies in the sentence's language."""
        return phrasebook_for(self.text, self.turn.request.language)

    def say(self, key: str, **values: object) -> str:
        """Return one of our replies."""
        return translate(TOPIC, key, self.phrases.language, **values)

    def ask(self, question: str) -> str:
        """Return the answer to a question, or raise `UnclearError` to have it asked."""
        if question not in self.answers:
            raise UnclearError(question)
        self.used.add(question)
        return self.answers[question]

    def devices(self, text: str, domains: Collection[str], *, whole: bool = True) -> set[str]:
        """Return the devices that a text names, asking if one of several is meant.

        The speaker's room narrows nothing, as a rule outlasts the moment. Unless `whole`, return
        all that fit, with no question.
        """
        if found := self._devices(text, domains, whole=whole):
            return found
        plain = text
        for pattern in PATTERNS()["not_in_device"]:
            plain = pattern.sub("", plain)
        for pattern in PATTERNS()["or"]:
            plain = pattern.sub(", ", plain)
        return self._devices(plain, domains, whole=whole) if plain != text else set()

    def _devices(self, text: str, domains: Collection[str], *, whole: bool) -> set[str]:
        readings = Lattice(self.home.catalog, tokenize(text)).readings() if text else iter(())
        for _, reading in islice(readings, _MOST_READINGS):
            with suppress(NoParseError):
                found = [self._meant(p, domains, whole=whole) for p in parse_targets(reading)]
                return set().union(*found)
        return set()

    def _meant(self, phrase: NounPhrase, domains: Collection[str], *, whole: bool) -> set[str]:
        home = self.home if phrase.has("here") else replace(self.home, here=None)
        targets = TargetResolver(home)
        is_vague = phrase.has("it", "them", "other", "everything") or (
            phrase.has("here") and not home.here
        )
        if is_vague or (len(domains) > 2 and whole and not phrase.has(*NOUNS)):
            raise NoParseError
        if not (ids := targets.matching(phrase, domains)):
            raise NoParseError
        if not whole or phrase.plural or not phrase.has("the"):  # "No TV" is about every TV.
            return ids
        if (found := targets.find(phrase, ids)).certain:
            return set(found.ids)
        if not (chosen := self._choice(home.catalog.get(found.ids))):
            raise NoParseError
        return set(chosen)

    def resolved[T](self, read: Callable[[frozenset[str]], T]) -> T | None:
        """Run a reader that takes the chosen devices, asking which if it is in doubt."""
        try:
            return read(frozenset())
        except DoubtError as doubt:
            chosen = self._choice(doubt.candidates) if doubt.candidates else None
        with suppress(DoubtError):
            return read(chosen) if chosen else None
        return None

    def _choice(self, candidates: Sequence[Entity]) -> frozenset[str]:
        answer = self.ask(question_about(self.home, self.phrases, candidates))
        return chosen_by(TargetResolver(self.home), answer, candidates)


def exchanges(turn: Turn, home: Home) -> Iterator[Exchange]:
    """Yield each earlier sentence whose questions this one may answer, and then itself."""
    history, text, answers = recent_history(turn), turn.request.text, dict[str, str]()
    found = [Exchange(turn, home, text, history)]
    while history and len(found) <= _MOST_QUESTIONS:
        match history[-1]:
            case (UserMessage(text=said), AssistantMessage(text=asked)) if asked[-1:] in "?？":
                history, answers, text = history[:-1], answers | {asked: text}, said
                found.append(Exchange(turn, home, said, history, answers))
            case _:
                break
    return (each for each in reversed(found) if len(each.text) <= LONGEST_SENTENCE)


def tidied(text: str) -> str:
    """Return a sentence without its fillers and last marks. A real question keeps its mark."""
    if has_han(text):
        text = re.sub(r"(?<![a-z]) | (?![a-z])", "", fold(text))
    text = " ".join(text.replace("’", "'").split())
    if not text.endswith("?") or PATTERNS().search("polite", text):
        text = text.rstrip(".!?。 ")
    for filler in PATTERNS()["filler"]:
        text = filler.sub("", text)
    return text


def meaning_of(table: str, said: str | None) -> str:
    """Return what one of the `[words]` means, or nothing if none was said."""
    return str(PATTERNS().words[table].get(said.lower(), "")) if said else ""


def read_amount(text: str) -> tuple[float, str] | None:
    """Return the number that the whole text is, with its unit: %, °, °C, °F or none."""
    for found in PATTERNS().fullmatches("amount", text):
        if "half" in found:
            return 50, "%"
        keys = keys_of(found["number"])
        if keys and (number := number_at(keys, 0)) and number[1] == len(keys):
            unit = meaning_of("unit", found.get("unit") or found.get("unit_first"))
            return -number[0] if "minus" in found else number[0], unit
    return None
