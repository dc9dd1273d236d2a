"""The words of a clause that say which devices are meant."""

from dataclasses import dataclass, field
from itertools import pairwise

from ..home.kinds import KIND_NAMED
from . import UnreadError
from .lattice import Piece, Reading
from .lexicon import MEANINGS

NOUNS = ("name", "part", "kind")
SCOPES = ("place", "here", "house", "all")
TARGETS = (*NOUNS, *SCOPES, "it", "them")
GLUE = ("the", "in", "of")

_MOST_NOUNS = 6


@dataclass(frozen=True, slots=True)
class Mention:
    """One target, such as "all the lamps upstairs"."""

    pieces: tuple[Piece, ...] = ()
    _tags: set[str] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_tags", {tag for piece in self.pieces for tag in piece.tags})

    def has(self, *tags: str) -> bool:
        """Return whether any piece has any of the tags."""
        return not self._tags.isdisjoint(tags)

    def only(self, *tags: str) -> tuple[Piece, ...]:
        """Return the pieces with any of the tags."""
        return tuple(piece for piece in self.pieces if piece.has(*tags))

    @property
    def plural(self) -> bool:
        """Return whether it says that there are several."""
        return any(piece.plural for piece in self.only(*NOUNS)[-1:])


def mention_in(pieces: Reading) -> Mention:
    """Gather a clause's target, which may be in two stretches: "the lights off in the hall"."""
    for piece, following in zip(pieces, (*pieces[1:], None), strict=False):
        if piece.has("in") and not (following and following.has(*TARGETS, "the", "outside")):
            raise UnreadError
        if piece.has("the") and (
            not following or following.has("do", "in") or following.tags.get("act") in _NO_NOUN
        ):
            raise UnreadError
    mention = Mention(tuple(piece for piece in pieces if piece.has(*TARGETS, "the")))
    if nouns := [at for at, piece in enumerate(pieces) if piece.has(*NOUNS)]:
        between = pieces[nouns[0] : nouns[-1]]
        if len(nouns) > _MOST_NOUNS or mention.has("it", "them"):
            raise UnreadError
        if not all(piece.has(*TARGETS, *GLUE) for piece in between):
            raise UnreadError
        # The last noun says what the thing is: "the fan" is never the "Fan Light".
        head = pieces[nouns[-1]]
        if head.has("part") and head.key in KIND_NAMED:
            raise UnreadError
        if not mention.has("name", "kind") and all(_is_common(pieces[at]) for at in nouns):
            raise UnreadError
    return mention


def without_courtesy(pieces: Reading) -> list[Piece]:
    """Drop the words that change nothing, if they stand where such words do."""
    for piece, following in pairwise(pieces):
        if piece.has("called") and following.has(*NOUNS):  # "Computer light" is a light.
            raise UnreadError
    core = [piece for piece in pieces if not piece.has("fill", "ask")]
    while core and core[0].has("lead"):
        del core[0]
    while core and core[-1].has("tail"):
        del core[-1]
    if any(piece.has("lead", "tail") for piece in core):
        raise UnreadError
    return core


def _is_common(part: Piece) -> bool:
    return part.key in MEANINGS or part.key in KIND_NAMED or part.key[0].isdigit()


# After "the", these words are things and not actions: "the vacuum", "the lock".
_NO_NOUN = frozenset({"on", "off", "open", "close", "lock", "water", "start", "stop", "play"})


_MOST_PARTS = 8
_VALUES = ("number", "level", "colour", "mode")
_ORDERS = ("act", "way", *_VALUES)


@dataclass(slots=True)
class Clause:
    """One thing to do."""

    pieces: list[Piece]
    mentions: list[Mention]
    excepted: list[Mention] = field(default_factory=list)

    def has(self, *tags: str) -> bool:
        """Return whether any piece has any of the tags."""
        return not {tag for piece in self.pieces for tag in piece.tags}.isdisjoint(tags)


def clauses_of(reading: Reading) -> list[Clause]:
    """Split a command at its joints, and give each target to the clause that it belongs to."""
    _check_mood(reading)
    rest, excepted = _split_exception(reading)
    parts = [
        Clause(core, [mention_in(core)])
        for part in _split(rest)
        if (core := without_courtesy(part))
    ]
    clauses = _joined(parts)
    if len(clauses) > 1 and (excepted or any(clause.has("complaint") for clause in clauses)):
        raise UnreadError
    for clause in clauses:
        clause.mentions = _shared(clause.mentions)
        clause.excepted = _shared(excepted)
    return clauses


def _check_mood(reading: Reading) -> None:
    """Tell a command from a report or a question made of the same words."""
    tags = {tag for piece in reading for tag in piece.tags}
    core = [piece for piece in reading if not piece.has("fill", "lead", "tail", "ask")]
    if not core or ("query" in tags and "may" not in tags):
        raise UnreadError
    # "The AC shut down" tells of it.
    if core[0].has("subject") and tags.isdisjoint(("request", "complaint")):
        raise UnreadError
    # "The lights, sorry, the AC" takes the lights back.
    if any(p.has("lead") and not p.has("request") and p.end > core[0].end for p in reading):
        raise UnreadError
    if "ask" in tags and "request" not in tags and not core[0].has("do", "act"):
        raise UnreadError
    if "request" not in tags:
        for at, piece in enumerate(core):
            # "关了灯" is a command. "灯关了" and "turned off the light" are not.
            leads_to_target = 0 < at < len(core) - 1 and core[at + 1].has(*TARGETS)
            if piece.has("done") and (
                "lead" in tags or not (leads_to_target and core[at - 1].has("act"))
            ):
                raise UnreadError


def _split(pieces: Reading) -> list[list[Piece]]:
    parts: list[list[Piece]] = [[]]
    for piece in pieces:
        if piece.has("and"):
            parts.append([])
        else:
            parts[-1].append(piece)
    if len(parts) > _MOST_PARTS:
        raise UnreadError
    return parts


def _split_exception(reading: Reading) -> tuple[Reading, list[Mention]]:
    start = next((at for at, piece in enumerate(reading) if piece.has("except")), None)
    if start is None:
        if any(piece.has("except_end") for piece in reading):  # "The other lights": which?
            raise UnreadError
        return reading, []
    is_last = any(piece.has(*TARGETS) for piece in reading[:start] if not piece.has("all"))
    end = start + 1
    while end < len(reading) and reading[end].has(*TARGETS, *GLUE, "and", "one"):
        if reading[end].has("except_end") or (reading[end].has("comma") and not is_last):
            break
        end += 1
    parts = (mention_in(part) for part in _split(reading[start + 1 : end]) if part)
    excepted = [mention for mention in parts if mention.has(*NOUNS, "place", "here")]
    after = [p for p in reading[end:] if p.has("all") or not p.has("except_end")]
    # In "all off except the hall on", the exception has an order of its own.
    ordered = any(piece.has("act", "way") for piece in reading[:start])
    if not excepted or (ordered and any(piece.has("act", "way") for piece in after)):
        raise UnreadError
    return [*reading[:start], *after], excepted


def _joined(parts: list[Clause]) -> list[Clause]:
    if len(parts) == 1 and parts[0].has("do") and parts[0].has(*NOUNS):
        return parts  # "Switch to movie time" needs no action.
    clauses: list[Clause] = []
    loose: list[Clause] = []
    for part in parts:
        if not part.has(*_ORDERS):
            if not part.has(*TARGETS) or part.has("to", "by", "unit", "amount"):
                raise UnreadError
            loose.append(part)
            continue
        last = clauses[-1] if clauses else None
        goes_on = bool(last and last.pieces[-1].has(*TARGETS))
        if last and goes_on and _is_value_for(last, part):
            _absorb(last, [*loose, part])
        elif loose:
            starts_anew = loose[0].has("do")
            comes_after = part.pieces[0].has(*TARGETS, "the") or not part.has(*TARGETS)
            if (goes_on and not starts_anew) == comes_after:
                raise UnreadError  # They could belong to either, or to neither.
            if last and not comes_after:
                _absorb(last, loose)
                clauses.append(part)
            else:
                _absorb(loose[0], [*loose[1:], part])
                clauses.append(loose[0])
        else:
            clauses.append(part)
        loose = []
    if not clauses or any(part.has("do", "setting") for part in loose):
        raise UnreadError
    _absorb(clauses[-1], loose)
    return clauses


def _is_value_for(last: Clause, part: Clause) -> bool:
    """Match the end of "dim the hall and the porch to 30%"."""
    wants_value = last.has("way") and not last.has(*_VALUES)
    return wants_value and part.has(*TARGETS) and not part.has("act", "way", "do")


def _absorb(clause: Clause, parts: list[Clause]) -> None:
    for part in parts:
        clause.pieces += part.pieces
        clause.mentions += (mention for mention in part.mentions if mention.has(*TARGETS))


def _shared(mentions: list[Mention]) -> list[Mention]:
    """Spell out "the hall and porch lights", and "the light and the fan in the study"."""
    if len(mentions) < 2:
        return mentions
    first, last = mentions[0], mentions[-1]
    lead = next((piece for piece in first.pieces if not piece.has("the")), None)
    result = []
    for at, mention in enumerate(mentions):
        extra: tuple[Piece, ...] = ()
        later = next((m for m in mentions[at + 1 :] if m.has("name", "kind")), None)
        if not mention.has(*NOUNS, "it", "them"):
            earlier = next((m for m in reversed(mentions[:at]) if m.has(*NOUNS)), None)
            if later:
                extra = later.only("kind")
            elif earlier and not earlier.has("name"):
                extra = earlier.only(*NOUNS)
        elif not mention.has("name", "kind", "it", "them"):
            if later and later.pieces[0].has("part"):
                extra = later.only("kind")
        elif not mention.has(*SCOPES, "name"):
            if at and lead and lead.has(*SCOPES) and not mention.has("the"):
                extra = first.only(*SCOPES)
            elif last.pieces[-1].has("place", "here", "house") and last.has(*NOUNS):
                extra = last.only("place", "here", "house")
        result.append(Mention((*mention.pieces, *extra)))
    return result
