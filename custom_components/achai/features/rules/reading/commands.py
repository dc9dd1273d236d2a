"""Reads what a rule is to do: commands, by the parser's own grammar, and messages."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from ....home.catalog import Place
from ....home.index import Home
from ....home.kinds import Kind
from ....language import TranslatedError
from ....language.patterns import Patterns
from ....language.text import has_han
from ....reflex import Ambiguous, NoDeviceError, NoParseError, Parsed, ParseResult, Unsupported
from ....reflex.actions import parse_action
from ....reflex.clauses import NOUNS, SCOPES, TARGETS, Clause, parse_clauses
from ....reflex.commands import CommandParser
from ....reflex.lattice import Reading, Span
from ....reflex.rewording import with_owner
from ....reflex.targets import TargetResolver
from ...base import recipients
from ...base.protocols import Delivery
from ...base.sentences import Said
from ..rule import Tell
from .facts import Fact
from .periods import DoubtError
from .things import TimelessHome, cheapest

PRONOUN = "?"
"""Stands for "her" in a message, until the trigger says who that is."""


def wordings(language: Patterns, text: str) -> Iterator[str]:
    """Yield the command that a wish such as "the fan should be on" stands for, and the text."""
    for key, template in language.files[0].get("wishes", {}).items():
        for found in language.fullmatches(key, text):
            yield template.format_map(dict.fromkeys(("thing", "verb", "rest"), "") | found)
    yield text


def is_command(home: Home, language: Patterns, text: str) -> bool:
    """Return whether the words make a command, whichever devices it turns out to mean."""

    def check(reading: Reading) -> bool:
        _check_words(reading)
        requested = any(span.has("request") for span in reading)
        for clause in parse_clauses([span for span in reading if not span.has("owner")]):
            parse_action(clause, requested=requested)
        return True

    if language.search("not_a_command", text):
        return False
    for wording in wordings(language, text):
        with suppress(NoParseError):
            return cheapest(home.catalog, wording, check)
    return False


def _check_words(reading: Reading) -> None:
    """Refuse what the parser would skip. In a rule, "it's dark" is no small talk."""
    if reading[0].has("and") or reading[-1].has("and"):
        raise NoParseError
    for span in reading:
        if span.has("complaint", "question") or (span.has("prefix") and not span.has("request")):
            raise NoParseError


@dataclass(frozen=True, slots=True)
class CommandReader:
    """Resolves a command in the light of what sets it off."""

    home: Home
    language: Patterns
    chosen: frozenset[str] = frozenset()
    about: Fact | None = None
    """The trigger, whose place a bare "the light" is in."""
    it: Reading = ()
    """What a pronoun stands for."""

    def read(self, text: str) -> Parsed:
        """Return the calls. Raise `NoParseError`, or `DoubtError` to ask which device."""
        for wording in wordings(self.language, text):
            with suppress(NoParseError):
                result = cheapest(self.home.catalog, wording, self._result)
                if isinstance(result, Ambiguous):
                    raise DoubtError("which", result.candidates)
                if isinstance(result, Parsed):
                    return result
        raise NoParseError

    def _result(self, reading: Reading) -> ParseResult:
        _check_words(reading)
        reading = with_owner(self.home.catalog, reading, self.about.place if self.about else None)
        first = next((at for at, span in enumerate(reading) if span.has(*TARGETS)), None)
        if self.it and first is not None and reading[first].has("it", "them"):
            noun = [span for span in self.it if span.has(*TARGETS)]
            reading = [*reading[:first], *noun, *reading[first + 1 :]]
        elif self.it and first is None:  # "车库门开了十分钟就关上"
            with suppress(NoParseError):
                return self._parsed([*reading, *(s for s in self.it if s.has(*TARGETS))])
        return self._parsed(self._confined(reading))

    def _confined(self, reading: Reading) -> Reading:
        """Keep "everything off" to the room that has been left."""
        about = self.about
        if not (about and about.is_absence and about.place):
            return reading
        if any(span.has("all") for span in reading) and not any(
            span.has("place", "house", "here") for span in reading
        ):
            if any(span.has("and", "except") for span in reading):
                raise NoParseError
            return [*reading, Span(0, 0, {"place": ""}, place=about.place)]
        return reading

    def _here(self, reading: Reading) -> Place | None:
        if self.about is None or not (self.about.place or self.about.is_absence):
            return self.home.here
        if any(span.has("here") for span in reading) and not self.about.place:
            return self.home.here
        return self.about.place

    def _parsed(self, reading: Reading) -> ParseResult:
        home, here = self.home, self._here(reading)
        if not here and any(span.has("here") for span in reading):
            raise NoDeviceError
        reading = reading if here else self._widened(reading)

        def parse(kind: type[Home], chosen: frozenset[str]) -> ParseResult:
            targets = TargetResolver(kind(home.hass, home.catalog, here, home.risk, home.caller))
            return CommandParser(targets, chosen=chosen).read(reading)

        result = parse(TimelessHome, self.chosen)
        if isinstance(result, Unsupported):  # "Turn it up" needs a thermostat that is heating.
            return parse(Home, self.chosen)
        if isinstance(result, Ambiguous) and any(s.tags.get("mode") == "heat" for s in reading):
            # "The heating" is not an air conditioner that could heat, but does not.
            states = map(home.state, result.candidates)
            heaters = {
                state.entity_id
                for state in states
                if state.state == "heat" or "cool" not in state.attributes.get("hvac_modes", ())
            }
            if len(heaters) == 1 and self.chosen.isdisjoint(e.id for e in result.candidates):
                return parse(TimelessHome, self.chosen | heaters)
        return result

    def _widened(self, reading: Reading) -> Reading:
        """Let "close the blinds" and "turn off the lights" mean all, if no room is in question."""
        places = self.home.catalog.places_named
        if not (self.about and self.about.is_absence) and any(
            span.key[:end] in places for span in reading for end in range(1, len(span.key) + 1)
        ):
            return reading
        nouns = [noun for clause in parse_clauses(reading) for noun in _plurals(clause)]
        every = Span(0, 0, {"all": ""})
        return [each for span in reading for each in ((every, span) if span in nouns else (span,))]


def _plurals(clause: Clause) -> Iterator[Span]:
    """Yield the bare plurals of curtains, and of anything that is turned off, closed or locked."""
    acts = {span.tags["act"] for span in clause.spans if span.has("act")}
    is_to_rest = bool(acts) and acts <= {"off", "close", "lock"}
    for phrase in clause.noun_phrases:
        match phrase.only(*NOUNS, *SCOPES):
            case [Span(kind=Kind() as kind) as noun]:
                is_plural = noun.plural or (kind.together and has_han(noun.key[0]))
                if is_plural and (is_to_rest or (kind.together and kind.id != "light")):
                    yield noun


def is_message(language: Patterns, found: dict[str, str]) -> bool:
    """Return whether a message's words are only words, with no condition or command in them."""
    return not language.search("not_in_words", found.get("text", found.get("who_text", "")))


async def read_message(
    home: Home, delivery: Delivery | None, language: Patterns, said: Said, pattern: int
) -> Tell:
    """Return the message that one of the `message` patterns has matched."""
    match = language["message"][pattern].fullmatch(said.folded)
    assert match
    found = {name for name, text in match.groupdict().items() if text}
    text = said.group(match, "text")
    if "everyone" in found:
        return _with_words(Tell(person="household"), language, text)
    if not found & {"who", "who_text"}:
        return _with_words(Tell(person=PRONOUN if "pronoun" in found else ""), language, text)
    if delivery is None:
        raise NoParseError
    options = [(said.group(match, "who").text, text)]
    if "who_text" in found:
        both = said.group(match, "who_text")
        ends = reversed([*recipients.name_ends(both.folded)])
        options = [(both.text, text), *((both.text[:e], both.part(s)) for e, s in ends)]
    for name, words in options:
        try:
            to = await delivery.find(name)
        except TranslatedError as err:
            if err.key.startswith("unknown"):
                continue
            raise NoParseError from err
        is_marked = "who" in found or not words.text or language.search("words_begin", words.folded)
        whom = recipients.Addressee(name, to)
        if not recipients.checked(whom, words.text, "en", is_marked=bool(is_marked)).to:
            break
        if recipients.is_for_a_device(whom, words.folded):
            break
        return _with_words(Tell(**recipients.recipient_arguments(to)), language, words)
    raise NoParseError


def _with_words(tell: Tell, language: Patterns, words: Said) -> Tell:
    words = words.trimmed(language["before_words"])
    if language.search("not_words", words.folded):
        raise NoParseError
    return replace(tell, text=words.text.strip('"“” '))
