"""Splits a reading into clauses, and finds the noun phrases that say which devices are meant."""

from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from ..home.kinds import KIND_NAMED
from ..language.grammar import GRAMMAR
from ..language.text import has_han
from . import NoParseError
from .lattice import Reading, Span, tags_of
from .lexicon import LEXICON

NOUNS = ("name", "part", "kind")
SCOPES = ("place", "here", "house", "all")
TARGETS = (*NOUNS, *SCOPES, "it", "them", "other")
LINKS = ("the", "in", "of")

_MOST_NOUNS = 6
# After "the", these words are things and not actions: "the vacuum", "the lock".
_NO_NOUN = frozenset({"on", "off", "open", "close", "lock", "water", "start", "stop", "play"})
_MOST_PARTS = 8
_VALUES = ("number", "level", "colour", "mode")
_ACTION_TAGS = ("act", "direction", *_VALUES)


@dataclass(slots=True)
class NounPhrase:
    """One target, such as "all the lamps upstairs"."""

    spans: tuple[Span, ...] = ()
    _tags: set[str] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        self._tags = tags_of(self.spans)

    def has(self, *tags: str) -> bool:
        """Return whether any span has any of the tags."""
        return not self._tags.isdisjoint(tags)

    def only(self, *tags: str) -> tuple[Span, ...]:
        """Return the spans with any of the tags."""
        return _with_any(self.spans, tags) if not self._tags.isdisjoint(tags) else ()

    @property
    def plural(self) -> bool:
        """Return whether it says that there are several."""
        nouns = self.only(*NOUNS)
        if GRAMMAR():  # "Die Lampen am Sofa"
            nouns = self.only("kind") or nouns
        return bool(nouns) and head_of(nouns).plural


def _with_any(spans: Reading, tags: tuple[str, ...]) -> tuple[Span, ...]:
    return tuple([span for span in spans if not span.tags.keys().isdisjoint(tags)])


def head_of(nouns: Reading) -> Span:
    """Return the one of several nouns that says what the thing is."""
    grammar = GRAMMAR()
    return nouns[0 if grammar and grammar.head_first else -1]


def parse_noun_phrase(spans: Reading) -> NounPhrase:
    """Gather a clause's target, which may be in two parts: "the lights off in the hall"."""
    for span, following in zip(spans, (*spans[1:], None), strict=False):
        if "in" in span.tags and not (following and following.has(*TARGETS, "the", "outside")):
            raise NoParseError
        if "the" in span.tags and (
            not following or following.has("verb", "in") or following.tags.get("act") in _NO_NOUN
        ):
            raise NoParseError
    # "Send the vacuum home" is not "vacuum the home".
    for article, verb, place in zip(spans, spans[1:], spans[2:], strict=False):
        if "house" in place.tags and article.has("the") and verb.has("act"):
            raise NoParseError
    phrase = NounPhrase(_with_any(spans, (*TARGETS, "the")))
    if nouns := [at for at, span in enumerate(spans) if span.has(*NOUNS)]:
        between = [  # A particle may come before the rest: "mach das Licht an am Sofa".
            span
            for span, following in pairwise(spans[nouns[0] : nouns[-1] + 1])
            if not (span.has("final", "infinitive") and following.has("in"))
        ]
        if len(nouns) > _MOST_NOUNS or phrase.has("it", "them"):
            raise NoParseError
        if not all(span.has(*TARGETS, *LINKS) for span in between):
            raise NoParseError
        # "The fan" is never the "Fan Light", nor is "das Licht am Ventilator" a fan.
        own = takewhile(lambda span: not (GRAMMAR() and span.has(*LINKS)), spans[nouns[0] :])
        head = head_of([span for span in own if span.has(*NOUNS)])
        if head.has("part") and head.key in KIND_NAMED():
            raise NoParseError
        if not phrase.has("name", "kind") and all(_is_common(spans[at]) for at in nouns):
            raise NoParseError
    return phrase


def parse_targets(reading: Reading) -> list[NounPhrase]:
    """Read words that only name devices or places: "the hall and the study"."""
    if not all(span.has(*TARGETS, *LINKS, "and", "one") for span in reading):
        raise NoParseError
    phrases = [parse_noun_phrase(part) for part in _split(reading) if part]
    if not phrases or not all(phrase.has(*NOUNS, *SCOPES, "other") for phrase in phrases):
        raise NoParseError
    return _distributed(phrases)


def strip_filler(spans: Reading) -> list[Span]:
    """Drop fillers, prefixes and suffixes. One that is out of place refuses the reading."""
    if tags_of(spans).isdisjoint(("wake_word", "filler", "question", "prefix", "suffix")):
        return list(spans)
    for span, following in pairwise(spans):
        # "Computer light" is a light, and "吧台灯" is no "台灯".
        if span.has("wake_word", "closing") and following.has(*NOUNS):
            raise NoParseError
    core = [span for span in spans if not span.has("filler", "question")]
    while core and core[0].has("prefix"):
        del core[0]
    while core and core[-1].has("suffix"):
        del core[-1]
    if any(span.has("prefix", "suffix") for span in core):
        raise NoParseError
    return core


def _is_common(part: Span) -> bool:
    """Return whether a part of a name is too ordinary a word to identify a device."""
    return part.key in LEXICON() or part.key in KIND_NAMED() or part.key[0].isdigit()


@dataclass(slots=True)
class Clause:
    """One action with its targets, and any that are excepted."""

    spans: list[Span]
    noun_phrases: list[NounPhrase]
    excepted: list[NounPhrase] = field(default_factory=list)

    def has(self, *tags: str) -> bool:
        """Return whether any span has any of the tags."""
        return not tags_of(self.spans).isdisjoint(tags)


def parse_clauses(reading: Reading) -> list[Clause]:
    """Split a command at its conjunctions, and give each noun phrase to its clause."""
    _check_mood(reading)
    rest, excepted = _split_exception(reading)
    parts = [
        Clause(core, [parse_noun_phrase(core)])
        for part in _split(rest)
        if (core := strip_filler(part))
    ]
    for part in parts:
        _check_final_words(part.spans)
    clauses = _grouped(parts)
    if _verbs_lead(reading):
        for clause in clauses:
            _check_verb_leads(clause.spans, requested=any(s.has("request") for s in reading))
    if len(clauses) > 1 and (excepted or any(clause.has("complaint") for clause in clauses)):
        raise NoParseError
    for clause in clauses:
        clause.noun_phrases = _distributed(clause.noun_phrases)
        clause.excepted = _distributed(excepted)
    return clauses


def _check_mood(reading: Reading) -> None:
    """Tell a command from a report or a question made of the same words."""
    tags = tags_of(reading)
    core = [span for span in reading if not span.has("filler", "prefix", "suffix", "question")]
    if not core or ("question_particle" in tags and "modal" not in tags):
        raise NoParseError
    if GRAMMAR() and not tags.isdisjoint(("any", "which")):  # "Mach irgendwas aus"
        raise NoParseError
    # "The AC shut down" is a statement.
    if core[0].has("subject") and tags.isdisjoint(("request", "complaint", "final", "infinitive")):
        raise NoParseError
    # "The lights, sorry, the AC" takes the lights back.
    late = (p for p in reading if p.end > core[0].end)
    if "prefix" in tags and any(p.has("prefix") and not p.has("request") for p in late):
        raise NoParseError
    # "¿Cierra la puerta?" may ask whether it closes.
    is_imperative = core[0].has("verb", "act") and not _verbs_lead(reading)
    if "question" in tags and "request" not in tags and not is_imperative:
        raise NoParseError
    if "past" in tags and "request" not in tags:
        for at, span in enumerate(core):
            # "关了灯" is a command. "灯关了" and "turned off the light" are not.
            leads_to_target = 0 < at < len(core) - 1 and core[at + 1].has(*TARGETS)
            if span.has("past") and (
                "prefix" in tags or not (leads_to_target and core[at - 1].has("act"))
            ):
                raise NoParseError


def _verbs_lead(reading: Reading) -> bool:
    grammar = GRAMMAR()
    return bool(
        grammar and grammar.verbs_lead and not any(has_han("".join(s.key)) for s in reading)
    )


def _check_verb_leads(spans: Reading, *, requested: bool) -> None:
    """Refuse "la persiana baja" and "Léa ferme le volet", in which the verb has a subject."""
    at = next((at for at, span in enumerate(spans) if span.has("verb", "act", "direction")), None)
    if at is None:
        return
    # "Die Rollläden fahren runter" has a finite verb, though it looks like an infinitive.
    telling = _ACTION_TAGS if spans[0].has("subject") else ("act", "direction")
    is_bare = not requested and not spans[at].has("act", "direction")
    is_finite = is_bare and any(span.has(*telling) for span in spans[at + 1 :])
    if spans[at].has("final", "infinitive", "complaint") and not is_finite:
        return
    # "Descends au garage" is said to a person.
    rest = [span for span in spans[at + 1 :] if not span.has("the")]
    is_way = rest and rest[0].has("in", "to") and not rest[0].has("of")
    if is_way and spans[at].has("vertical") and all(s.has(*TARGETS) for s in rest[1:]):
        raise NoParseError
    for span in spans[:at]:
        is_where = span.has("place", "house") and spans[0].has("in")
        is_object = span.has("it", "them", "all") and requested  # "Tu peux l'éteindre"
        if span.has(*TARGETS, "setting") and not (is_where or is_object or span.has("here")):
            raise NoParseError


def _check_final_words(spans: Reading) -> None:
    """Refuse the "an" of "das Licht an der Treppe" as an action."""
    for span, following in pairwise(spans):
        if "final" in span.tags and following.has("the", *TARGETS, *_VALUES):
            raise NoParseError


def _split(spans: Reading) -> list[list[Span]]:
    parts: list[list[Span]] = [[]]
    for span in spans:
        if "and" in span.tags:
            parts.append([])
        else:
            parts[-1].append(span)
    if len(parts) > _MOST_PARTS:
        raise NoParseError
    return parts


def _split_exception(reading: Reading) -> tuple[Reading, list[NounPhrase]]:
    """Return the reading without its "except …", and the noun phrases that are excepted."""
    if "except" not in (tags := tags_of(reading)):
        if "except_end" in tags:  # "The other lights": which?
            raise NoParseError
        return reading, []
    start = next(at for at, span in enumerate(reading) if span.has("except"))
    is_last = any(span.has(*TARGETS) for span in reading[:start] if not span.has("all"))
    end = start + 1
    while end < len(reading) and reading[end].has(*TARGETS, *LINKS, "and", "one"):
        if reading[end].has("except_end") or (reading[end].has("comma") and not is_last):
            break
        end += 1
    parts = (parse_noun_phrase(part) for part in _split(reading[start + 1 : end]) if part)
    excepted = [phrase for phrase in parts if phrase.has(*NOUNS, "place", "here")]
    after = [p for p in reading[end:] if p.has("all") or not p.has("except_end")]
    # In "all off except the hall on", the exception has an order of its own.
    ordered = any(span.has("act", "direction") for span in reading[:start])
    if not excepted or (ordered and any(span.has("act", "direction") for span in after)):
        raise NoParseError
    return [*reading[:start], *after], excepted


def _grouped(parts: list[Clause]) -> list[Clause]:
    """Attach each part with no action, as in "… and the fan", to the clause before or after it."""
    if len(parts) == 1 and parts[0].has("verb") and parts[0].has(*NOUNS):
        return parts  # "Switch to movie time" needs no action.
    clauses: list[Clause] = []
    loose: list[Clause] = []
    for part in parts:
        if not part.has(*_ACTION_TAGS):
            if not part.has(*TARGETS) or part.has("to", "by", "unit", "amount"):
                raise NoParseError
            loose.append(part)
            continue
        last = clauses[-1] if clauses else None
        goes_on = bool(last and last.spans[-1].has(*TARGETS))
        if last and goes_on and _is_value_for(last, part):
            _absorb(last, [*loose, part])
        elif loose:
            starts_anew = loose[0].has("verb")
            leads = (*TARGETS, *(LINKS if GRAMMAR() else ("the",)))  # "… und im Flur aus"
            comes_after = part.spans[0].has(*leads) or not part.has(*TARGETS)
            if (goes_on and not starts_anew) == comes_after:
                raise NoParseError  # They could belong to either, or to neither.
            if last and not comes_after:
                _absorb(last, loose)
                clauses.append(part)
            else:
                _absorb(loose[0], [*loose[1:], part])
                clauses.append(loose[0])
        else:
            clauses.append(part)
        loose = []
    if not clauses or any(part.has("verb", "setting") for part in loose):
        raise NoParseError
    _absorb(clauses[-1], loose)
    return clauses


def _is_value_for(last: Clause, part: Clause) -> bool:
    """Match the end of "dim the hall and the porch to 30%"."""
    wants_value = last.has("direction") and not last.has(*_VALUES)
    return wants_value and part.has(*TARGETS) and not part.has("act", "direction", "verb")


def _absorb(clause: Clause, parts: list[Clause]) -> None:
    for part in parts:
        clause.spans += part.spans
        clause.noun_phrases += (phrase for phrase in part.noun_phrases if phrase.has(*TARGETS))


def _distributed(noun_phrases: list[NounPhrase]) -> list[NounPhrase]:
    """Share nouns and places, as in "the hall and porch lights" or "light and fan upstairs"."""
    if len(noun_phrases) < 2:
        return noun_phrases
    first, last = noun_phrases[0], noun_phrases[-1]
    lead = next((span for span in first.spans if not span.has("the")), None)
    result, grammar = [], GRAMMAR()
    for at, phrase in enumerate(noun_phrases):
        extra: tuple[Span, ...] = ()
        later = next((m for m in noun_phrases[at + 1 :] if m.has("name", "kind")), None)
        earlier = next((m for m in reversed(noun_phrases[:at]) if m.has(*NOUNS)), None)
        if grammar and (grammar.head_first or earlier):  # "Das Licht im Bad und im Flur und …"
            later = None
        if not phrase.has(*NOUNS, "it", "them"):
            if later:
                extra = later.only("kind")
            elif earlier and not earlier.has("name"):
                extra = earlier.only(*NOUNS)
        elif not phrase.has("name", "kind", "it", "them"):
            if later and later.spans[0].has("part"):
                extra = later.only("kind")
        elif not phrase.has(*SCOPES, "name"):
            if at and lead and lead.has(*SCOPES) and not phrase.has("the"):
                extra = first.only(*SCOPES)
            elif last.spans[-1].has("place", "here", "house") and last.has(*NOUNS):
                extra = last.only("place", "here", "house")
        result.append(NounPhrase((*phrase.spans, *extra)))
    return result
