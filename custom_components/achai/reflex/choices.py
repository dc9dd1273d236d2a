"""Ask "Which fan?", and read the answer."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from ..agent.phrasebook import Phrasebook
from ..home.catalog import Entity
from ..home.index import Home
from ..home.steps import spoken_name
from .mentions import GLUE, NOUNS, TARGETS, without_courtesy
from .outcomes import UnreadError
from .pieces import Lattice, Piece
from .targets import Targets
from .tokens import tokens_of

_MOST_OPTIONS = 4
_MOST_READINGS = 30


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
    for _, reading in islice(readings, _MOST_READINGS):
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
