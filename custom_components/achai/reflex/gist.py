"""Reads what it can of a sentence that the parser declined, and passes over unknown words.

The result is only ever used to hold a model's call, never to act. Each language's `gist.toml` adds
tags to those of the lexicon:

- A `negation` before a verb forbids it. A `request` may look like a negation or a question.
- A `condition` starts a part that orders nothing, and a `condition_end` ends one.
- A `joint` ("so") is between two parts. A part that starts with a `subject` is a remark.
- A part that starts with an `opener`, or has a word that `asks`, is a question.
- A `greeting` asks for nothing. A `time_of_day` ("good night") may start a routine.
- A word for `later` ("tomorrow", "whenever") puts a command off, as does a `delay` ("in")
  before a number and a word of time.
- A part with `hearsay` ("tells me to", "used to") only reports an order or a habit.
- A `relation` ("next to") shows that the device which is named may not be the one that is meant.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from ..home.catalog import Catalog, Words
from ..language.loading import Loaded
from ..language.text import has_han
from .actions import act_of
from .clauses import LINKS, NOUNS, TARGETS
from .lattice import Lattice, Span
from .lexicon import LEXICON, PARSER_FILES, Token, blocked, phrases_in

_MARKER, _UNKNOWN = 9, 30
_LONGEST_MARKER = 6
_MOST_LEADING = 2
_VERBS = ("verb", "act", "direction")
_VALUES = ("number", "level", "colour", "mode")
_COURTESY = ("prefix", "suffix", "filler", "question", "greeting", "request")
_NOT_ONLY_ACTS = ("in", "kind", "name", "particle")


def _markers(files: dict[str, dict[str, Any]]) -> dict[Words, dict[str, str]]:
    found: dict[Words, dict[str, str]] = {}
    for file in files.values():
        for tag, text in file.items():
            for key in phrases_in(text):
                found.setdefault(key, {})[tag] = ""
    return found


_MARKERS = Loaded("gist", _markers)
_LANGUAGES = Loaded("gist", frozenset[str])


def can_read(language: str, text: str) -> bool:
    """Return whether there are words for a sentence's language. Another's would mislead."""
    return language.lower()[:2] in _LANGUAGES() & PARSER_FILES().keys() or has_han(text)


@dataclass(frozen=True, slots=True)
class Word:
    """A word or a phrase, with every meaning that it may have. An unknown word has none."""

    key: Words
    spans: tuple[Span, ...] = ()
    blocks: bool = False
    """It is one of the lexicon's `blockers`: a negation, a condition or a time."""

    def has(self, *tags: str) -> bool:
        """Return whether any of its meanings has any of the tags."""
        return any(span.has(*tags) for span in self.spans)

    def values(self, tag: str) -> set[str]:
        """Return a tag's values."""
        return {span.tags[tag] for span in self.spans if span.has(tag)}


class Mood(Enum):
    """What a part of a sentence does."""

    COMMAND = auto()
    FORBIDS = auto()
    """A negated command, or the exception to a command."""
    QUESTION = auto()
    GREETING = auto()
    REMARK = auto()
    """A statement, a condition or a courtesy."""
    UNCLEAR = auto()
    """It may ask for anything."""


@dataclass(slots=True)
class Part:
    """The words between two pauses or conjunctions."""

    words: list[Word]
    mood: Mood = Mood.UNCLEAR
    order: Part = field(init=False)
    """The part that says what to do: itself, or for "… and the fan", a neighbour."""
    verbs: list[Word] = field(init=False)
    """Its words that are verbs here, as "lock" is not in "unlock the lock"."""

    def __post_init__(self) -> None:
        self.order, self.verbs = self, _verbs(self.words)

    def has(self, *tags: str) -> bool:
        """Return whether any word has any of the tags."""
        return any(word.has(*tags) for word in self.words)

    def values(self, tag: str) -> set[str]:
        """Return all the values that its words give a tag."""
        return {value for word in self.words for value in word.values(tag)}

    @property
    def is_known(self) -> bool:
        """Return whether every word is."""
        return all(word.spans for word in self.words)

    @property
    def acts(self) -> frozenset[str]:
        """Return the actions that it says."""
        return frozenset(act for word in self.verbs for act in word.values("act"))

    @property
    def act(self) -> str:
        """Return the one action that they make, if they do."""
        return act_of(self.acts)

    @property
    def has_value(self) -> bool:
        """Return whether it gives a value."""
        return any(word.has(*_VALUES) and not word.has("name", "place") for word in self.words)


def read_words(catalog: Catalog, tokens: Sequence[Token]) -> list[Word]:
    """Split a sentence in the cheapest way, in which an unknown word costs the most."""
    keys = tuple(token.key for token in tokens)
    lattice, markers, blockers = Lattice(catalog, tokens, gaps=True), _MARKERS(), blocked(keys)
    best: list[tuple[int, list[Word]]] = [(0, [])] * (len(keys) + 1)
    for start in reversed(range(len(keys))):
        spans = [span for span in lattice.spans_at(start) if not _is_past_state(span)]
        spans += (
            Span(end, _MARKER, markers[key], key)
            for end in range(start + 1, min(start + _LONGEST_MARKER, len(keys)) + 1)
            if (key := keys[start:end]) in markers
        )
        options, opens = [], "opener" in markers.get((keys[start],), ())
        for end in sorted({start + 1, *(span.end for span in spans)}, reverse=True):
            meanings = tuple(span for span in spans if span.end == end)
            cost = min((span.cost for span in meanings), default=_UNKNOWN) + best[end][0]
            meanings += tuple(piece for span in meanings for piece in span.rest)
            if opens and any(s.has("what") for s in meanings):
                meanings += (Span(end, _MARKER, {"opener": ""}),)  # "How loud" opens as "how" does.
            blocks = start in blockers and not any(s.has("request", "name") for s in meanings)
            options.append((cost, [Word(keys[start:end], meanings, blocks), *best[end][1]]))
        best[start] = min(options, key=lambda option: option[0])
    return best[0][1]


def _is_past_state(span: Span) -> bool:
    """Match "关了", which is read as a verb and a past tense, as it may be a command."""
    ends_in_past = any("past" in tags for tags in LEXICON().get(span.key[-1:], ()))
    return span.has("state") and len(span.key) > 1 and ends_in_past


def read_parts(words: Sequence[Word]) -> list[Part]:
    """Split a sentence into parts, and find the mood of each."""
    parts: list[Part] = []
    loose: list[Part] = []
    for joint, said in _split(words):
        part = Part(said)
        last = parts[-1] if parts else None
        parts.append(part)
        if not _only_names(part):
            part.mood = _mood(part)
            if joint == "except" and not part.verbs and part.mood is not Mood.REMARK:
                part.mood = Mood.UNCLEAR
            if part.mood in (Mood.COMMAND, Mood.FORBIDS, Mood.QUESTION):
                for earlier in loose:  # "厨房和客厅的灯都关掉"
                    _follow(earlier, part, excepted=earlier.mood is Mood.FORBIDS)
                loose = []
        elif last and last not in loose and last.mood is not Mood.REMARK:
            _follow(part, last, excepted=joint == "except")
        else:
            excepted = joint == "except" or (joint == "and" and last and last.mood is Mood.FORBIDS)
            part.mood = Mood.FORBIDS if excepted else Mood.UNCLEAR
            loose.append(part)
    for part in loose:
        part.mood = Mood.UNCLEAR
    return parts


def _follow(part: Part, leader: Part, *, excepted: bool) -> None:
    """Give a part that only names devices the order of its neighbour."""
    part.order, part.mood = leader.order, leader.mood
    if excepted:  # With "也", "除了" means "as well as".
        is_plain = leader.mood is Mood.COMMAND and not leader.has("also")
        part.mood = Mood.FORBIDS if is_plain else Mood.UNCLEAR


def _split(words: Sequence[Word]) -> Iterator[tuple[str, list[Word]]]:
    """Yield each part's words, with the kind of joint before them."""
    joint, part = "", list[Word]()
    for word in words:
        kinds = ("comma", "and", "except", "joint", "or")
        between = next((kind for kind in kinds if word.has(kind)), "")
        if word.has("joint") and part and part[-1].has("is", "subject", "opener"):
            between = ""  # "It is so dark."
        if part and (between or word.has("condition", "except_end") or _starts_anew(part, word)):
            yield joint, part
            joint, part = "", []
        if between:
            joint = between
        elif word.has("all") or not word.has("except_end"):
            part.append(word)
        if word.has("condition_end") or word.key == ("?",):
            yield joint, part
            joint, part = "", []
    if part:
        yield joint, part


def _starts_anew(part: list[Word], word: Word) -> bool:
    """Find where a command follows a remark with no pause, as speech is often written down."""
    first = next((each for each in part if _core([each])), None)
    if not first or not first.has("subject", "condition"):
        return False
    if any(earlier.has("request", "negation") for earlier in part):
        return False
    if word.has("request", "negation") and not word.has("verb"):
        return not part[-1].has("subject")
    is_verb = any(span.has("verb") and span.has("electric") for span in word.spans)
    follows = part[-1].blocks or part[-1].has("to", "subject", "the", *NOUNS)
    return is_verb and not follows


def _core(words: Sequence[Word]) -> list[Word]:
    return [word for word in words if word.has(*_VERBS, "opener") or not word.has(*_COURTESY)]


def _only_names(part: Part) -> bool:
    core = _core(part.words)
    if part.verbs or part.has_value or part.has("negation", "opener", "asks", "question_particle"):
        return False
    is_named = any(word.has(*NOUNS, "place") for word in core)
    return is_named and all(word.has(*TARGETS, *LINKS, "one") for word in core)


def _verbs(words: Sequence[Word]) -> list[Word]:
    """Return the words that say what to do. A word with other meanings counts if none else does."""
    found: list[Word] = []
    doubtful: list[Word] = []
    for at, word in enumerate(words):
        before = words[at - 1] if at else Word(())
        after = words[at + 1] if at + 1 < len(words) else Word(())
        if not word.has(*_VERBS) or word.has("name") or before.has("is", "which"):
            continue
        if word.has("kind") and before.has("the", "place", "part", "kind"):
            continue
        # "Auf" is "open" only at the end, and elsewhere a preposition.
        if word.has("final") and word.has("in", "to", "the") and _core(words[at + 1 :]):
            continue
        # "开心" and "关于" only begin with a verb.
        if len(word.key) == 1 and has_han(word.key[0]) and after.key and not after.spans:
            continue
        if not word.has(*_NOT_ONLY_ACTS) or (word.has("act") and before.has("verb")):
            found.append(word)
        elif not word.has("in") or not after.has("the", "place", "name", "number"):
            doubtful.append(word)
    says_what = any(word.has("act", "direction") for word in found)
    if doubtful and not doubtful[0].has("particle") and (not says_what or words[0] is doubtful[0]):
        found.append(doubtful[0])
    elif not says_what and found:  # "Turn the lights out."
        found += (word for word in doubtful[:1] if "off" in word.values("act"))
    return [word for word in words if any(word is verb for verb in found)]


def _mood(part: Part) -> Mood:
    core = _core(part.words)
    if not core:
        if part.has("request"):
            return Mood.REMARK
        # "Good night" may start a routine, and "OK" may agree to something.
        greets = all(w.has("greeting", "wake_word", "question", "filler") for w in part.words)
        return (
            Mood.GREETING
            if greets and part.has("greeting") and not part.has("name")
            else Mood.REMARK
        )
    is_request = any(word.has("request") and not word.has("verb") for word in part.words)
    is_polite = any(
        w.has("modal") or (w.has("request") and not w.has(*_COURTESY[:3]))
        for w in part.words
        if not w.has("verb")
    )
    if core[0].has("condition") or part.has("condition_end"):
        orders = any(word.has("verb") or not word.has("state") for word in part.verbs)
        return Mood.UNCLEAR if orders else Mood.REMARK
    if _opens_question(core, part) and not is_polite:
        return Mood.QUESTION
    if part.has("asks", "question_particle") or part.words[-1].has("last"):
        asks_kindly = is_polite or (is_request and part.verbs and not part.has("past"))
        if not asks_kindly:
            return Mood.QUESTION
    if part.has("complaint") and all(word.has("complaint") for word in part.verbs):
        return Mood.REMARK
    if core[0].has("subject") and not is_request and not part.has("negation"):
        # "The lamp needs to go off", and "das Licht ausmachen".
        wishes = part.verbs and part.has("to", "verb", "final", "infinitive")
        return Mood.UNCLEAR if wishes else Mood.REMARK
    if not part.verbs and not (part.has_value and part.is_known):
        is_aside = len(core) == 1 and not core[0].spans and not core[0].blocks  # "Buddy, …"
        return Mood.REMARK if is_aside and len(part.words) == 1 else Mood.UNCLEAR
    return _mood_of_order(part, is_request=is_request)


def _opens_question(core: Sequence[Word], part: Part) -> bool:
    """Match "were the lights on", but not "we're cold", which begins with the same letters."""
    if core[0].has("opener") and core[0].has("subject") and part.words[-1].key != ("?",):
        return any(word.has("the", "some", "all", "subject", *NOUNS) for word in core[1:2])
    return core[0].has("opener", "is")


def _mood_of_order(part: Part, *, is_request: bool) -> Mood:
    """Tell a command by what stands before its verb."""
    verb = part.verbs[0] if part.verbs else part.words[-1]
    leading = _core(part.words[: next(at for at, w in enumerate(part.words) if w is verb)])
    unknown = [word for word in leading if not word.spans]
    if part.acts and not part.act:
        return Mood.UNCLEAR
    if part.has("negation"):
        # It may follow the verb, as in "mach das Licht nicht an", if nothing else is unknown.
        negations = [w for w in (part.words if part.is_known else leading) if w.has("negation")]
        is_plain = len(negations) == 1 and not unknown and not part.has_value
        return Mood.FORBIDS if is_plain and not part.has("amount", "complaint") else Mood.UNCLEAR
    if any(
        word.blocks or (word.has("is", "past", "subject") and not word.has("the", "it"))
        for word in leading
    ):
        return Mood.UNCLEAR
    if is_request:
        return Mood.COMMAND
    if part.has("past") and not (verb is part.words[0] and verb.has("electric")):
        return Mood.UNCLEAR
    # "Light bulbs run hot", and "on" in another language.
    is_weak = any(word.has(*NOUNS, "place") for word in leading) or verb.has("in", "adjective")
    if is_weak and not verb.has("verb") and not part.is_known:
        return Mood.UNCLEAR
    if len(unknown) > _MOST_LEADING or (leading and leading[-1].has("to", "the")):
        return Mood.UNCLEAR
    return Mood.COMMAND
