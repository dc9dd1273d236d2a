"""The parser: it acts only when every word is accounted for and one reading remains."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from ..agent.messages import AssistantMessage, Call, ToolMessage, UserMessage
from ..agent.phrasebook import Phrasebook, phrasebook_for
from ..agent.planning import plan_call
from ..agent.tool import ToolError
from ..agent.turn import Match, Turn
from ..home.catalog import Entity
from ..home.index import Home, HomeIndex
from ..home.risk import is_guarded
from ..home.steps import spoken_name
from ..home.target import SLOTS
from ..language.text import words
from . import AbsentError, Outcome, Unable, Unclear, Understood, UnreadError
from .answers import Answers
from .clauses import GLUE, NOUNS, TARGETS, without_courtesy
from .commands import Commands
from .lattice import Lattice, Piece, Reading, corrections
from .lexicon import tokens_of
from .lists import read_list_command
from .questions import Questions
from .targets import Targets

LONGEST_SENTENCE = 200
RECENT_SECONDS = 180
"""How long "it" and "Which fan?" stay in mind."""

_MOST_READINGS = 150


class Parser:
    """A reflex, for English and Chinese."""

    def __init__(self, index: HomeIndex) -> None:
        self._index = index

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the calls, a question, an excuse, or nothing if the sentence is not ours."""
        request, phrases = turn.request, turn.request.phrases
        if len(request.text) > LONGEST_SENTENCE:
            return None
        home = self._index.view(request.caller)
        is_fresh = time.time() - turn.chat.updated < RECENT_SECONDS and not request.earlier
        reader = _Reader(home, phrases, _recent(turn, home) if is_fresh else frozenset())
        outcome = (is_fresh and _completed(turn, reader)) or reader.read(request.text)
        outcome = outcome or _line_by_line(_Reader(home, phrases), request.text)
        match outcome:
            case Understood():
                return await _rehearsed(turn, home, outcome, misheard=reader.misheard)
            case Unclear():
                question = question_about(home, phrases, outcome.candidates)
                return Match(reply=lambda _: question, sure=False)
            case Unable():
                return _excuse(phrases.say("cannot", name=outcome.entity.name))
        return _excuse(phrases.say("none_found")) if reader.absent else None


@dataclass(slots=True)
class _Reader:
    home: Home
    phrases: Phrasebook
    recent: frozenset[str] = frozenset()
    misheard: bool = field(default=False, init=False)
    absent: bool = field(default=False, init=False)
    targets: Targets = field(init=False)

    def __post_init__(self) -> None:
        self.targets = Targets(self.home)

    def read(self, text: str, chosen: frozenset[str] = frozenset()) -> Outcome | None:
        catalog, tokens = self.home.catalog, tokens_of(text)
        self.misheard = self.absent = False
        if not tokens or words(text) in catalog.named:  # "Front Door Lock" only names it.
            return None
        lattice = Lattice(catalog, tokens)
        if outcomes := self._plainest(lattice.readings(), chosen):
            return outcomes[0] if len(outcomes) == 1 else None
        if "todo" in catalog.in_domain and (
            outcome := read_list_command(self.targets, text, chosen)
        ):
            return outcome
        if lattice.reach == len(tokens):
            return None
        for at, corrected in corrections(catalog, tokens, lattice.reach):
            found = self._plainest(Lattice(catalog, corrected, at).readings(), chosen)
            outcomes += (outcome for outcome in found if outcome not in outcomes)
        self.misheard, self.absent = True, False
        return outcomes[0] if len(outcomes) == 1 and isinstance(outcomes[0], Understood) else None

    def _plainest(
        self, readings: Iterable[tuple[int, Reading]], chosen: frozenset[str]
    ) -> list[Outcome]:
        """Return the different outcomes of the cheapest readings that have any."""
        outcomes: list[Outcome] = []
        best = None
        for count, (cost, reading) in enumerate(islice(readings, _MOST_READINGS + 1)):
            if best is not None and cost > best:
                break
            if count == _MOST_READINGS:  # An unseen reading could differ.
                return []
            for outcome in self._outcomes(reading, chosen):
                best = cost
                if outcome not in outcomes:
                    outcomes.append(outcome)
        return outcomes

    def _outcomes(self, reading: Reading, chosen: frozenset[str]) -> Iterator[Outcome]:
        targets, answers = self.targets, Answers(self.home, self.phrases)
        for grammar in (
            Commands(targets, self.recent, chosen),
            Questions(targets, answers, self.recent, chosen),
        ):
            try:
                yield grammar.read(reading)
            except UnreadError as err:
                self.absent |= isinstance(err, AbsentError) and isinstance(grammar, Commands)


def _recent(turn: Turn, home: Home) -> frozenset[str]:
    """Return what the last turn was about, if that was one thing or one set of things."""
    last = turn.history[-1] if turn.history else ()
    calls = {c.id: c for m in last if isinstance(m, AssistantMessage) for c in m.calls}
    results = [m for m in last if isinstance(m, ToolMessage) and not m.error]
    looks = [m for m in results if m.tool.endswith("GetLiveContext")]
    # A model may look at every light and speak of two.
    named = [m for m in looks if m.call_id in calls and "name" in calls[m.call_id].arguments]
    subjects = {m.targets for m in [m for m in results if m not in looks] or named}
    ids = frozenset(subjects.pop() if len(subjects) == 1 else ())
    return ids if ids <= home.catalog.entities.keys() else frozenset()


def _completed(turn: Turn, reader: _Reader) -> Outcome | None:
    """Read the last sentence again with this one's choice, if our question came between."""
    match turn.history[-1:]:
        case [(UserMessage(text=said), AssistantMessage(text=asked))] if asked[-1:] in "?？":
            if len(said) > LONGEST_SENTENCE or not isinstance(
                unclear := reader.read(said), Unclear
            ):
                return None
            phrases = phrasebook_for(said, turn.request.language)
            if asked == question_about(reader.home, phrases, unclear.candidates) and (
                chosen := chosen_by(reader.targets, turn.request.text, unclear.candidates)
            ):
                return reader.read(said, chosen)
    return None


def _line_by_line(reader: _Reader, text: str) -> Outcome | None:
    """Read a chat's quick messages, which come as lines, if each is a plain command by itself."""
    if len(lines := [line for line in text.splitlines() if line.strip()]) < 2:
        return None
    orders = []
    for line in lines:
        outcome = reader.read(line)
        if not isinstance(outcome, Understood) or outcome.reply or reader.misheard:
            return None
        orders.append(outcome)
    return Understood(tuple(call for order in orders for call in order.calls))


async def _rehearsed(
    turn: Turn, home: Home, outcome: Understood, *, misheard: bool
) -> Match | None:
    """Try every call first, so that a sentence is carried out whole or not at all."""
    calls = tuple(Call(tool, arguments) for tool, arguments in outcome.calls)
    # A lone call with no value has nothing to be out of range, and fails or works as a whole.
    is_plain = len(calls) == 1 and calls[0].arguments.keys() <= SLOTS.keys() and not misheard
    for call in () if is_plain else calls:
        try:
            _, _, plan = await plan_call(turn, call)
        except ToolError as err:
            return _excuse(err.result.speech or turn.request.phrases.say("bad_value"))
        states = (home.hass.states.get(effect.target) for effect in plan.effects)
        if misheard and any(state and is_guarded(home.hass, state) for state in states):
            return None
    return Match(calls, outcome.reply)


def _excuse(speech: str) -> Match:
    return Match(reply=lambda _: speech, sure=False, failure="not_understood")


_MOST_OPTIONS = 4
_MOST_CHOICE_READINGS = 30


def question_about(home: Home, phrases: Phrasebook, candidates: Sequence[Entity]) -> str:
    """Word the question, with the options if they are few."""
    domains = {entity.domain for entity in candidates}
    nouns = phrases.data["nouns"]
    noun = nouns.get(domains.pop() if len(domains) == 1 else "", nouns["other"])
    if len(candidates) > _MOST_OPTIONS:
        return phrases.say("which_kind", noun=noun)
    options = phrases.join([spoken_name(home, entity) for entity in candidates], "or")
    return phrases.say("which_of", noun=noun, options=options)


def chosen_by(targets: Targets, text: str, candidates: Sequence[Entity]) -> frozenset[str]:
    """Return the candidates that "the study one", "the first" or "both" means, if any."""
    readings = Lattice(targets.home.catalog, tokens_of(text)).readings()
    for _, reading in islice(readings, _MOST_CHOICE_READINGS):
        with suppress(UnreadError):
            if ids := _picked(targets, without_courtesy(reading), candidates):
                return frozenset(ids)
    return frozenset()


def _picked(targets: Targets, core: list[Piece], candidates: Sequence[Entity]) -> set[str]:
    if not all(piece.has(*TARGETS, *GLUE, "one", "ordinal") for piece in core):
        raise UnreadError
    if any(piece.has("one") for piece in core[:-1]):  # "One second."
        raise UnreadError
    if any(piece.has("pair") for piece in core) and len(candidates) != 2:
        raise UnreadError
    ids = {entity.id for entity in candidates}
    for piece in core:
        if piece.has(*NOUNS, "place") or (piece.has("here") and targets.home.here):
            ids &= targets.ids_of(piece)
        elif piece.has("ordinal"):
            at = int(piece.tags["ordinal"])
            listed = at <= len(candidates) <= _MOST_OPTIONS
            ids &= {candidates[at - 1].id} if listed else set()
    lights = all(id_.startswith("light.") for id_ in ids)
    several = any(p.has("all") or (lights and p.has("place", "here")) for p in core)
    return ids if several or len(ids) == 1 else set()
