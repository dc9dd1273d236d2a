"""Cuts a sentence into the parts of a rule: clauses, times, commands and messages."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from ....agent.pacing import give_way
from ....home.index import Home
from ....language.patterns import Patterns, groups_of
from ....reflex import NoDeviceError, NoParseError
from ....reflex.times import read_duration
from ...base.sentences import Said
from .commands import is_command, is_message
from .periods import DoubtError, Timing
from .situations import SituationReader

TIMES = ("days", "date", "time", "period", "end")
DURATIONS = ("for_a_while", "then_off", "delay")
DEEDS = ("command", "other_command", "message")
_MOST_CUTS = 40

# These keep a sentence of endless repeats from taking long.
_LONGEST_PART = 30
"""In words, or Chinese characters. Only a message may be longer."""

_MOST_TRIES = 400


@dataclass(frozen=True, slots=True)
class Part:
    """Some words of the sentence, with what a pattern of their kind found in them."""

    kind: str
    said: Said
    found: dict[str, str] = field(default_factory=dict)
    pattern: int = 0


class Cutter:
    """Finds the ways to cut a sentence into parts that are each well formed."""

    def __init__(self, home: Home, language: Patterns, said: Said) -> None:
        self._home, self.language, self._said = home, language, said
        text = said.folded
        gaps = {gap.start() for pattern in language["gap"] for gap in pattern.finditer(text)}
        self._ends = sorted({*gaps, len(text)} - {0}, reverse=True)
        self._situations = SituationReader(replace(home, here=None), language)
        self._tries = 0
        self._parts: dict[int, list[tuple[Part, int]]] = {}

    def cuts(self) -> Iterator[list[Part]]:
        """Yield them, those with the longest first parts first."""
        for _ in self._search(self._skip(0)):
            pass
        return islice(self._from(0), _MOST_CUTS if self._tries <= _MOST_TRIES else 0)

    async def paced_cuts(self) -> Iterator[list[Part]]:
        """Return the same, and let the event loop run meanwhile. A whole sentence takes long."""
        for _ in self._search(self._skip(0)):
            await give_way()
        return self.cuts()

    def _skip(self, at: int) -> int:
        text = self._said.folded
        return len(text) - len(text[at:].lstrip(" ,;:"))

    def _from(self, start: int) -> Iterator[list[Part]]:
        if (start := self._skip(start)) == len(self._said.folded):
            yield []
            return
        for part, end in self._parts[start]:
            for rest in self._from(end):
                if not (rest and part.kind == rest[0].kind == "command"):
                    yield [part, *rest]

    def _search(self, start: int) -> Iterator[None]:
        """Note the parts that begin here and leave a rest that can be read. Yield between tries."""
        text = self._said.folded
        if start in self._parts or start == len(text):
            return
        ends = [end for end in self._ends if end > start and text[end - 1] not in " ,"]
        found = []
        for at, end in enumerate(ends):
            if self._tries > _MOST_TRIES:
                break
            if is_short := len(ends) - at <= _LONGEST_PART:
                yield
            for part in self._read(start, end, is_short=is_short):
                yield from self._search(after := self._skip(end))
                if after == len(text) or self._parts[after]:
                    found.append((part, end))
        self._parts[start] = found

    def _read(self, start: int, end: int, *, is_short: bool) -> Iterator[Part]:
        self._tries += is_short
        if self._tries > _MOST_TRIES:
            return
        language, said = self.language, self._said.part(start, end)
        text, rest = said.folded, self._said.folded[end:]
        for kind in ("filler", *TIMES, *DURATIONS, "clause", "other_command") if is_short else ():
            for found in language.fullmatches(kind, text):
                if self._is_sound(kind, found):
                    yield Part(kind, said, found)
                    break
        for at, pattern in enumerate(language["message"]):
            if (match := pattern.fullmatch(text)) and is_message(language, groups_of(match)):
                found = groups_of(match)
                is_open = found.keys() & {"text", "who_text"}
                if not (rest and is_open) or language.search("after_words", rest):
                    yield Part("message", said, found, at)
        if is_short and is_command(self._home, language, text):
            yield Part("command", said)

    def _is_sound(self, kind: str, found: dict[str, str]) -> bool:
        if "duration" in found and not read_duration(found["duration"]):
            return False
        try:
            if kind in TIMES:
                Timing(self.language).add(kind, found)
            elif kind == "clause":
                self._situations.read(found["clause"])
        except NoDeviceError, DoubtError:
            return True
        except NoParseError:
            return False
        return True
