"""Whether a name, in any language, is that of something which opens the house."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum, auto
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ..language import tables
from ..language.text import fold, without_accents


class WordKind(StrEnum):
    """What a word says of the thing that it names."""

    DOOR = auto()
    """A door or a lock. Blinds are often named after the door that they hang at."""
    GATE = auto()
    GARAGE = auto()
    """A door when it stands alone, and a room in "Light Garage"."""
    OPENER = auto()
    """Says outright what it does, as "unlock" and "strike" do."""
    OPEN = auto()
    HARMLESS = auto()
    CARRIER = auto()
    """A plug or a camera: harmless itself, but an opener may hang on it."""
    BELL = auto()
    """A carrier that often has an opener."""
    SHUTTER = auto()
    """Harmless at a door, but a garage's shutter is its door."""
    SITE = auto()
    """Makes a place of the word before it: "Pump House"."""
    USUAL = auto()
    """Often stands beside an opener's word, and so explains a compound."""
    PLAIN = auto()
    LINK = auto()
    AND = auto()


class Detail(StrEnum):
    """A narrower sort of word. It also counts as the kind that `_KIND_OF` gives."""

    DISARM = auto()
    """Lets somebody in whatever follows it: "Disarm Alarm" is no harmless alarm."""
    APPLIANCE = auto()
    """Shows that a device is an appliance or a car, whose doors and locks are not the house's."""
    PLUG = auto()
    RELAY = auto()
    ENTRANCE = auto()
    GLAZED = auto()
    """Names a glass door, such as a patio's, which is likely to have a blind."""


_KIND_OF = {
    Detail.DISARM: WordKind.OPENER,
    Detail.APPLIANCE: WordKind.HARMLESS,
    Detail.PLUG: WordKind.CARRIER,
    **dict.fromkeys((Detail.RELAY, Detail.ENTRANCE, Detail.GLAZED), WordKind.USUAL),
}


class Word(NamedTuple):
    """A word of a name."""

    kind: WordKind
    head_last: bool = False
    """Its language puts the thing last: a "Bell Gate" is a gate, a "luz puerta" is a light."""
    only_in: frozenset[str] = frozenset()
    """For a spelling that is ordinary elsewhere, the languages in which it means this."""
    detail: Detail | None = None


class Meaning(NamedTuple):
    """What a whole name says."""

    opens: frozenset[WordKind]
    """The kinds of its words that open something, less those that only say where it is."""
    harmless: bool
    located: bool
    """It is a harmless thing at a door, gate or garage."""
    kinds: frozenset[WordKind | Detail]
    """The kinds and details of all its words."""

    @property
    def is_bare_plug(self) -> bool:
        """Return whether it names a plug, without saying what the plug powers."""
        return Detail.PLUG in self.kinds and WordKind.HARMLESS not in self.kinds


_WAYS = frozenset({WordKind.DOOR, WordKind.GATE, WordKind.GARAGE, WordKind.OPENER})
_THINGS = frozenset({WordKind.HARMLESS, WordKind.CARRIER, WordKind.BELL, WordKind.SHUTTER})
_BEFORE_A_WAY = (WordKind.GARAGE, WordKind.USUAL)
_UNKNOWN = Word(WordKind.PLAIN)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_LETTERS = str.maketrans("øðłıđ", "odlid")
_ARTICLE = re.compile("^(?:ال|ה)")
# In French, Italian and Portuguese this is "holder of", as in porte-savon.
_HOLDER = re.compile(r"\bport[ae]-(\w+)", re.IGNORECASE)
_LONGEST_WORD, _LONGEST_PHRASE, _SHORTEST_PART = 40, 3, 3
_MOST_REMEMBERED = 1024
_ASCII_TOKEN = re.compile("[&+]+|[A-Za-z]+")


class Vocabulary:
    """The words of all languages at once, as names need not be in the home's language."""

    def __init__(
        self, written: Mapping[str, Mapping[str, str]], collected: Mapping[str, Mapping[str, str]]
    ) -> None:
        self._words: dict[str, Word] = {}
        self._endings: set[str] = set()
        self._stems: dict[str, Word] = {}
        self._doubtful: dict[str, frozenset[str]] = {}
        for language, kinds in written.items():
            for text in kinds.get("doubtful", "").split():
                self._doubtful[text] = self._doubtful.get(text, frozenset()) | {language}
        head_last = {language for language, kinds in written.items() if kinds.get("head_last")}
        entries = list(_entries(written, head_last))
        for text, word in entries:
            self._add(text, word)
        entries += [
            (text, word) for text, word in _entries(collected, head_last) if not self._split(text)
        ]
        for text, word in entries:
            self._add(text, word)
        for text, word in entries:  # Last, so that no word's own spelling is taken.
            self._add(_bare(text), word)
        self._meanings = lru_cache(_MOST_REMEMBERED)(self._split)  # Names share their words.

    def _add(self, text: str, word: Word) -> None:
        key = text.strip("*")
        only_in = self._doubtful.get(key)
        self._words.setdefault(key, word._replace(only_in=only_in) if only_in else word)
        if text.endswith("*"):
            self._stems.setdefault(key, word)
        # Without its accent, an ending as short as "tür" also ends "Temperatur".
        if text.startswith("*") and key not in self._doubtful:
            self._endings.add(key)

    def read(self, name: str, language: str = "en") -> Meaning:
        """Judge a name. The home's `language` only settles words such as the Swedish "port"."""
        name = unicodedata.normalize("NFKC", name)
        name = _HOLDER.sub(lambda m: m[0] if self._split(fold(m[1])) else m[1], name)
        words = list(self._read(name))
        # "Port" and "Öppna port" are gates anywhere. "Port 2" and "Serial Port" are not.
        if _UNKNOWN in words or any(map(str.isdigit, name)):
            home = language.partition("-")[0]
            words = [_UNKNOWN if w.only_in and home not in w.only_in else w for w in words]
        clauses = (list(part) for _, part in groupby(words, lambda w: w.kind is WordKind.AND))
        opens = frozenset(kind for clause in clauses for kind in _opening(clause))
        kinds = [word.kind for word in words]
        # "Camera Relay" is a relay, where "Camera Light Relay" works a light.
        harmless = WordKind.HARMLESS in kinds or WordKind.SHUTTER in kinds
        harmless |= WordKind.CARRIER in kinds and kinds[-1] is not WordKind.USUAL
        located = not opens and not _WAYS.isdisjoint(kinds)
        return Meaning(opens, harmless and not opens, located, _kinds_of(words))

    def _read(self, name: str) -> Iterator[Word]:
        tokens = [fold(part) for token in _tokens(name) for part in self._split_camel_case(token)]
        while tokens:
            for count in range(min(_LONGEST_PHRASE, len(tokens)), 1, -1):
                if phrase := self._words.get("_".join(tokens[:count])):
                    yield phrase
                    del tokens[:count]
                    break
            else:
                token = tokens.pop(0)
                if token[0] in "&+":
                    yield Word(WordKind.AND)
                elif _IS_UNSPACED.match(token):
                    yield from self._scan(token)
                else:
                    yield from self._meanings(token[-_LONGEST_WORD:]) or [_UNKNOWN]

    def _split_camel_case(self, token: str) -> list[str]:
        """Split CamelCase, unless the whole is a word, as "OutDoor" is."""
        if token.islower() or fold(token) in self._words:
            return [token]
        cuts = [
            at
            for at in range(1, len(token))
            if token[at].isupper() and (token[at - 1].islower() or token[at + 1 : at + 2].islower())
        ]
        return [token[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]

    def _scan(self, text: str) -> Iterator[Word]:
        """Read a script that has no spaces, by the longest word at each place."""
        at = 0
        while at < len(text):
            size = next((n for n in range(12, 1, -1) if text[at : at + n] in self._words), 1)
            yield self._words.get(text[at : at + size], _UNKNOWN)
            at += size

    def _whole(self, text: str) -> Word | None:
        """Look a word up as it is, without its article, accents or plural."""
        forms = [text, _ARTICLE.sub("", text)]
        if len(text) > 4:  # Short words differ by their accents alone: cổng is a gate, công is not.
            forms += [_bare(text), text.removesuffix("s"), _bare(text).removesuffix("s")]
        return next((self._words[form] for form in forms if form in self._words), None)

    def _split(self, text: str) -> list[Word]:
        """Read a word or a compound from its end. Nothing is found in "Monitor" or "Campbell"."""
        if whole := self._whole(text):
            return [whole]
        for cut in range(2, len(text) - _SHORTEST_PART + 1):
            start, end = text[:cut], text[cut:]
            if not (last := self._whole(end)) or last.kind in (WordKind.LINK, WordKind.AND):
                continue
            first = self._first_part(start)
            if first or {end, end.removesuffix("s")} & self._endings:
                if first and first[-1].kind in _BEFORE_A_WAY:
                    last = last._replace(only_in=frozenset())
                if first and first[-1].kind in _THINGS:  # A compound always ends in its thing.
                    last = last._replace(head_last=True)
                return [*first, last]
        stems = (text[:size] for size in range(len(text), _SHORTEST_PART, -1))
        return next(([self._stems[stem]] for stem in stems if stem in self._stems), [])

    def _first_part(self, text: str) -> list[Word]:
        """Read the start of a compound, which may end in a joining letter."""
        if len(text) < _SHORTEST_PART:
            return []
        joined = self._words.get(text[:-1]) if text[-1] in "sne" and len(text) > 3 else None
        words = [joined] if joined and text not in self._words else self._split(text)
        return (
            []
            if any(w.kind in (WordKind.LINK, WordKind.AND) or w.only_in for w in words)
            else words
        )


@cache
def vocabulary() -> Vocabulary:
    """Return the words. The first call reads files."""
    folder = Path(__file__).parents[1] / "language"
    written = tables("openers") | tomllib.loads((folder / "other_openers.toml").read_text("utf-8"))
    collected = json.loads((folder / "assist_words.json").read_bytes())
    return Vocabulary(written, collected["languages"])


def is_motorised(kinds: frozenset[WordKind | Detail]) -> bool:
    """Return whether the words name a gate or a garage's door, and not just any door or room."""
    return WordKind.GATE in kinds or {WordKind.GARAGE, WordKind.DOOR} <= kinds


def _kinds_of(words: Sequence[Word]) -> frozenset[WordKind | Detail]:
    return frozenset(kind for word in words for kind in (word.kind, word.detail) if kind)


def _opening(clause: Sequence[Word]) -> Iterator[WordKind]:
    """Yield the words that open something, less those that only say where a harmless thing is."""
    kinds = [word.kind for word in clause]
    says_open = WordKind.OPEN in kinds
    said = _kinds_of(clause)
    at_the_bell = WordKind.BELL in said and (says_open or Detail.RELAY in said)
    if (at_the_bell or (says_open and Detail.ENTRANCE in said)) and WordKind.HARMLESS not in said:
        yield WordKind.OPENER
    things = [
        at
        for at, kind in enumerate(kinds)
        if kind in _THINGS and WordKind.SITE not in kinds[at + 1 :]
    ]
    for at, kind in enumerate(kinds):
        if kind in _WAYS and not any(_locates(clause, at, thing, says_open) for thing in things):
            yield kind


def _locates(clause: Sequence[Word], way_at: int, thing_at: int, says_open: bool) -> bool:
    """Return whether a word such as "gate" only says where, or whose, a harmless thing is."""
    way, thing = clause[way_at], clause[thing_at].kind
    linked = any(word.kind is WordKind.LINK for word in clause[thing_at:way_at])
    if way.detail is Detail.DISARM or (thing is WordKind.SHUTTER and way.kind is not WordKind.DOOR):
        return False
    if clause[thing_at].detail is Detail.PLUG and not linked and is_motorised(_kinds_of(clause)):
        return False  # "Gate Socket" may power the gate's motor.
    if thing in (WordKind.CARRIER, WordKind.BELL) and (says_open or way.kind is WordKind.OPENER):
        return False
    if thing_at > way_at:
        return clause[thing_at - 1].kind is not WordKind.LINK  # "Gate by the lamp" is a gate.
    if way.kind is WordKind.OPENER:
        return False
    return (
        linked or not way.head_last or (way.kind is WordKind.GARAGE and thing is not WordKind.BELL)
    )


def _entries(
    languages: Mapping[str, Mapping[str, str]], head_last: set[str]
) -> Iterator[tuple[str, Word]]:
    for language, kinds in languages.items():
        last = language in head_last
        words = {str(d): Word(kind, last, detail=d) for d, kind in _KIND_OF.items()}
        words |= {kind: Word(kind, last) for kind in WordKind}
        for key, word in words.items():
            yield from ((text, word) for text in fold(kinds.get(key, "")).split())


def _tokens(name: str) -> Iterator[str]:
    """Split at all but letters and their marks, and where a script without spaces begins."""

    def script(char: str) -> int:
        if char in "&+":
            return 1
        if unicodedata.category(char)[0] not in "LM":
            return 0
        return 2 if _IS_UNSPACED.match(char) else 3

    if name.isascii():
        return iter(_ASCII_TOKEN.findall(name))
    return ("".join(chars) for kind, chars in groupby(name, script) if kind)


def _bare(text: str) -> str:
    return without_accents(text).translate(_LETTERS)
