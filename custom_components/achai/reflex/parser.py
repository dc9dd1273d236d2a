"""The parser's entry point. It acts only when every word is understood and one meaning remains."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from ..agent.answer import reply_from_receipts
from ..agent.encoding import Json
from ..agent.messages import AssistantMessage, Call, UserMessage
from ..agent.pacing import give_way
from ..agent.phrasebook import Phrasebook, phrasebook_for
from ..agent.planning import plan_call
from ..agent.tool import ToolError
from ..agent.toolbox import UNDO
from ..agent.turn import Match, Turn
from ..home.catalog import Entity, Role
from ..home.index import Home, HomeIndex
from ..home.steps import spoken_name
from ..home.target import SLOTS
from ..language.text import words
from . import Ambiguous, NoDeviceError, NoParseError, Parsed, ParseResult, Unsupported
from .answers import Answers
from .clauses import LINKS, NOUNS, TARGETS, strip_filler
from .commands import CommandParser
from .followups import FollowUps, needs_undo, observed_direction
from .last_turn import History, LastTurn, read_last_turn, recent_history
from .lattice import Lattice, Reading, Span
from .lexicon import tokenize
from .questions import QuestionParser
from .sounds import corrected
from .targets import TargetResolver

LONGEST_SENTENCE = 200

_MOST_READINGS = 150
_MOST_SPANS = 1000
"""In all the readings that are tried. More would hold the event loop."""
_MOST_LEFT_ON = 4
_MOST_OPTIONS = 4
_MOST_CHOICE_READINGS = 30


class Parser:
    """The reflex for commands and questions, in the languages that have a `parser.toml`."""

    def __init__(self, index: HomeIndex) -> None:
        self._index = index

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the calls, a question, why it cannot be done, or None if not understood."""
        request, phrases = turn.request, turn.request.phrases
        if len(request.text) > LONGEST_SENTENCE:
            return None
        home = self._index.view(request.caller)
        history = recent_history(turn)
        last = read_last_turn(history, home.catalog)
        parser = _SentenceParser(home, phrases, last, await observed_direction(turn, home, last))
        result = _completed(turn, home, history) or parser.read(request.text)
        result = result or _line_by_line(_SentenceParser(home, phrases), request.text)
        await give_way()
        match result:
            case Parsed():
                return await _planned(turn, home, result, misheard=parser.misheard)
            case Ambiguous():
                question = question_about(home, phrases, result.candidates)
                return Match(reply=lambda _: question, sure=False)
            case Unsupported():
                return _not_understood(phrases.say("cannot", name=result.entity.name))
        return _not_understood(phrases.say("none_found")) if parser.no_device else None


@dataclass(slots=True)
class _SentenceParser:
    """Tries a sentence's readings. `misheard` and `no_device` tell of the last one read."""

    home: Home
    phrases: Phrasebook
    last: LastTurn = field(default_factory=LastTurn)
    moved: int = 0
    misheard: bool = field(default=False, init=False)
    no_device: bool = field(default=False, init=False)
    targets: TargetResolver = field(init=False)

    def __post_init__(self) -> None:
        self.targets = TargetResolver(self.home)

    def read(self, text: str, chosen: frozenset[str] = frozenset()) -> ParseResult | None:
        """Try it as a follow-up, as it stands, and with a word corrected."""
        catalog, tokens = self.home.catalog, tokenize(text)
        self.misheard = self.no_device = False
        if not tokens or words(text) in catalog.named:  # "Front Door Lock" only names it.
            return None
        if self.last.sentences:
            follow_ups = FollowUps(
                self.targets, self._questions(chosen), self.last, self.moved, chosen
            )
            if followed := follow_ups.read(tokens):
                return followed
        lattice = Lattice(catalog, tokens)
        if results := self._cheapest(lattice.readings(), chosen):
            return results[0] if len(results) == 1 else None
        if lattice.reach == len(tokens):
            return None
        for other in corrected(catalog, tokens, lattice.reach):
            found = self._cheapest(other.readings(), chosen)
            results += (result for result in found if result not in results)
        self.misheard, self.no_device = True, False
        return results[0] if len(results) == 1 and isinstance(results[0], Parsed) else None

    def _cheapest(
        self, readings: Iterable[tuple[int, Reading]], chosen: frozenset[str]
    ) -> list[ParseResult]:
        """Return the different results of the cheapest readings that have any."""
        results: list[ParseResult] = []
        best, fits, spans = None, False, 0
        for count, (cost, reading) in enumerate(islice(readings, _MOST_READINGS + 1)):
            if best is not None and cost > best:
                break
            spans += len(reading)
            if count == _MOST_READINGS or spans > _MOST_SPANS:  # An unseen reading could differ.
                return []
            for result in self._results(reading, chosen):
                best = cost
                fits |= isinstance(result, Parsed) and any(span.has("fits") for span in reading)
                if result not in results:
                    results.append(result)
        # A lock cannot close, but "cierra" has another meaning that fits it.
        return [result for result in results if not (fits and isinstance(result, Unsupported))]

    def _questions(self, chosen: frozenset[str]) -> QuestionParser:
        return QuestionParser(self.targets, Answers(self.home, self.phrases), self.last.ids, chosen)

    def _results(self, reading: Reading, chosen: frozenset[str]) -> Iterator[ParseResult]:
        for grammar in (
            CommandParser(self.targets, self.last.ids, chosen),
            self._questions(chosen),
        ):
            try:
                yield grammar.read(reading)
            except NoParseError as err:
                self.no_device |= isinstance(err, NoDeviceError) and isinstance(
                    grammar, CommandParser
                )


def parse(turn: Turn, home: Home, last: LastTurn | None = None) -> ParseResult | None:
    """Return what the sentence means by itself or after `last`, if every word is as it was said."""
    parser = _SentenceParser(home, turn.request.phrases, last or LastTurn())
    result = parser.read(turn.request.text)
    return None if parser.misheard else result


def is_unsure_of_device(home: Home, phrases: Phrasebook, text: str) -> bool:
    """Return whether this is a well-formed command for a device that is missing or unclear."""
    parser = _SentenceParser(home, phrases)
    result = parser.read(text)
    return isinstance(result, Ambiguous) or (result is None and parser.no_device)


def _completed(turn: Turn, home: Home, history: History) -> ParseResult | None:
    """If this sentence answers our "Which fan?", parse the previous one again with that choice."""
    match history[-1:]:
        case [(UserMessage(text=said), AssistantMessage(text=asked))] if asked[-1:] in "?？":
            last = read_last_turn(history[:-1], home.catalog)
            parser = _SentenceParser(home, turn.request.phrases, last)
            if len(said) > LONGEST_SENTENCE or not isinstance(
                ambiguous := parser.read(said), Ambiguous
            ):
                return None
            phrases = phrasebook_for(said, turn.request.language)
            if asked == question_about(home, phrases, ambiguous.candidates) and (
                chosen := chosen_by(parser.targets, turn.request.text, ambiguous.candidates)
            ):
                return parser.read(said, chosen)
    return None


def _line_by_line(parser: _SentenceParser, text: str) -> ParseResult | None:
    """Parse several chat messages that arrived as lines, if each is a command by itself."""
    if len(lines := [line for line in text.splitlines() if line.strip()]) < 2:
        return None
    calls: list[tuple[str, Json]] = []
    for line in lines:
        result = parser.read(line)
        if not isinstance(result, Parsed) or result.reply or parser.misheard:
            return None
        calls += result.calls
    return Parsed(tuple(calls))


async def _planned(turn: Turn, home: Home, result: Parsed, *, misheard: bool) -> Match | None:
    """Plan every call before any runs, so that a sentence is carried out whole or not at all."""
    calls = tuple(Call(tool, arguments) for tool, arguments in result.calls)
    # The undo of a correction may have nothing to do, or fail, and what was meant still runs.
    slip = tuple(call for call in calls[:1] if call.tool == UNDO)
    calls = calls[len(slip) :]
    if slip and not await needs_undo(turn):
        slip = ()
    # A lone call with no value has nothing to be out of range, and fails or works as a whole.
    is_plain = len(calls) == 1 and calls[0].arguments.keys() <= SLOTS.keys() and not misheard
    for call in () if is_plain else calls:
        try:
            _, _, plan = await plan_call(turn, call)
        except ToolError as err:
            return _not_understood(err.result.speech or turn.request.phrases.say("bad_value"))
        states = (home.hass.states.get(effect.target) for effect in plan.effects)
        if misheard and any(state and home.risk.is_guarded(state) for state in states):
            return None
    if result.left_on:
        phrases = turn.request.phrases
        left = _say_left_on(home, phrases, result.left_on)
        return Match(slip + calls, lambda _: phrases.sentences([reply_from_receipts(turn), left]))
    return Match(slip + calls, result.reply)


def _say_left_on(home: Home, phrases: Phrasebook, ids: frozenset[str]) -> str:
    """Name what "everything off" spared. Nobody wonders about the fridge, so it comes last."""
    entities = sorted(home.catalog.get(ids), key=lambda entity: entity.role is Role.ESSENTIAL)
    named = entities if len(entities) <= _MOST_LEFT_ON else entities[: _MOST_LEFT_ON - 1]
    names = [phrases.named(spoken_name(home, entity)) for entity in named]
    if others := len(entities) - len(named):
        names.append(phrases.say("others", count=others))
    return phrases.say("left_on", names=phrases.join(names))


def _not_understood(speech: str) -> Match:
    return Match(reply=lambda _: speech, sure=False, failure="not_understood")


def question_about(home: Home, phrases: Phrasebook, candidates: Sequence[Entity]) -> str:
    """Word "Which fan?", with the options if they are few."""
    domains = {entity.domain for entity in candidates}
    nouns = phrases.data["nouns"]
    noun = nouns.get(domains.pop() if len(domains) == 1 else "", nouns["other"])
    if len(candidates) > _MOST_OPTIONS:
        return phrases.say("which_kind", noun=noun)
    options = phrases.join([spoken_name(home, entity) for entity in candidates], "or")
    return phrases.say("which_of", noun=noun, options=options)


def chosen_by(targets: TargetResolver, text: str, candidates: Sequence[Entity]) -> frozenset[str]:
    """Return the candidates that "the study one", "the first" or "both" means, if any."""
    readings = Lattice(targets.home.catalog, tokenize(text)).readings()
    for _, reading in islice(readings, _MOST_CHOICE_READINGS):
        with suppress(NoParseError):
            if ids := _picked(targets, strip_filler(reading), candidates):
                return frozenset(ids)
    return frozenset()


def _picked(targets: TargetResolver, core: list[Span], candidates: Sequence[Entity]) -> set[str]:
    if not all(span.has(*TARGETS, *LINKS, "one", "ordinal") for span in core):
        raise NoParseError
    if any(span.has("one") for span in core[:-1]):  # "One second."
        raise NoParseError
    if any(span.has("pair") for span in core) and len(candidates) != 2:
        raise NoParseError
    ids = {entity.id for entity in candidates}
    for span in core:
        if span.has(*NOUNS, "place") or (span.has("here") and targets.home.here):
            ids &= targets.ids_of(span)
        elif span.has("ordinal"):
            at = int(span.tags["ordinal"])
            listed = at <= len(candidates) <= _MOST_OPTIONS
            ids &= {candidates[at - 1].id} if listed else set()
    lights = all(id_.startswith("light.") for id_ in ids)
    several = any(p.has("all") or (lights and p.has("place", "here")) for p in core)
    return ids if several or len(ids) == 1 else set()
