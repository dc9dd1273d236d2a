"""The words of a clause that say which devices are meant."""

from dataclasses import dataclass, field
from itertools import pairwise

from ..home.kinds import KIND_NAMED
from .lexicon import MEANINGS
from .outcomes import UnreadError
from .pieces import Piece, Reading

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
