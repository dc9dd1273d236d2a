"""Rewrites the reading of a roundabout command as the plain command that it stands for."""

import re
from dataclasses import replace
from itertools import pairwise

from ..home.catalog import Catalog, Place
from ..home.kinds import KIND_NAMED
from ..language.grammar import GRAMMAR
from . import NoParseError
from .clauses import LINKS, NOUNS, TARGETS
from .lattice import Reading, Span, tags_of
from .lexicon import COMMA
from .targets import TargetResolver

_AND = Span(0, 0, {"and": ""})
_POSSESSIVE = re.compile(r"\w+['’]s\b")
_ACT_FOR_STATE = {"closed": "close", "locked": "lock"}  # "On" and "off" are acts already.
# What a remark on a state leads up to. "The window is open, turn it off" is about something else.
_ACTS_AGAINST = {
    "on": ("off", "close"),
    "off": ("on",),
    "open": ("close",),
    "closed": ("open",),
    "unlocked": ("lock",),
}


def reworded(targets: TargetResolver, reading: Reading, tags: set[str]) -> Reading:
    """Return the plain reading. `tags` are the reading's, so that a plain one pays nothing."""
    if "owner" in tags:
        reading = with_owner(targets.home.catalog, reading)
    if "ensure" in tags:
        reading = _as_orders(reading)
    if "resumes" in tags:
        reading = _listed(targets, reading)
    if "comma" in tags and not tags.isdisjoint(("complaint", "state")) and not GRAMMAR():
        reading = _without_remark(reading)
    return reading


def with_owner(catalog: Catalog, reading: Reading, place: Place | None = None) -> Reading:
    """Read "her" as "Mia's", if "Mia's Room" is the `place` or was spoken of just before."""
    spans, places = list(reading), [place] if place else []
    for at, span in enumerate(reading):
        if span.has(*NOUNS, "place") and span.key:
            with_word = catalog.places_with_word.get(span.key[0], ())
            places += (each for each in with_word if each.keys[0][0] == span.key[0])
        elif span.has("owner"):
            owners = {each.keys[0][:1] for each in places if _POSSESSIVE.match(each.name)}
            if len(owners) != 1 or not any(s.has(*NOUNS) for s in reading[at + 1 : at + 2]):
                raise NoParseError
            spans[at] = replace(span, tags={"part": ""}, key=owners.pop())
    return spans


def _as_orders(reading: Reading) -> Reading:
    """Read "make sure the door is locked" as a command. After a pause, "is" gives a reason."""
    spans, is_wish = list[Span](), False
    for span in reading:
        if span.has("ensure") or span.key == (COMMA,):
            is_wish = span.has("ensure")
        if is_wish and span.has("direction"):  # "Make sure the volume is down" is no step.
            raise NoParseError
        if is_wish and span.tags.keys() == {"state"} and span.tags["state"] in _ACT_FOR_STATE:
            spans.append(replace(span, tags={"act": _ACT_FOR_STATE[span.tags["state"]]}))
        elif not (is_wish and span.has("is") and len(span.key) == 1):
            spans.append(span)
    return spans


def _listed(targets: TargetResolver, reading: Reading) -> Reading:
    """Put the "and" into "前门后门都锁上", between names that end in the same kind.

    "空调插座" is one thing, and "主卧卫生间" one place.
    """
    spans = list(reading[:1])
    for last, span in pairwise(reading):
        if (
            last.has("name", "part")
            and span.has("name", "part")
            and last.key[-1:] == span.key[-1:] in KIND_NAMED()
            and targets.ids_of(last).isdisjoint(targets.ids_of(span))
        ):
            spans.append(_AND)
        spans.append(span)
    return spans


def _without_remark(reading: Reading) -> Reading:
    """Read "the lamp is too bright, turn it down" as "turn the lamp down"."""
    at = next(at for at, span in enumerate(reading) if span.has("comma"))
    remark = [span for span in reading[:at] if not span.has("prefix", "filler", "is", "aside")]
    command = list(reading[at + 1 :])
    named = [span for span in command if span.has(*TARGETS)]
    if not (remark and remark[-1].has("complaint", "state")) or reading[0].has("is"):
        return reading
    *thing, said = remark
    if (
        not any(span.has(*NOUNS) for span in thing)
        or not all(span.has(*TARGETS, *LINKS) for span in thing)
        or not all(span.has("it", "them") for span in named)
        or len(named) > 1
        or "and" in tags_of(command)
    ):
        return reading
    acts = {span.tags["act"] for span in command if span.has("act")}
    if said.has("state"):
        if not acts or not acts.issubset(_ACTS_AGAINST.get(said.tags["state"], ())):
            raise NoParseError
    elif acts:
        if said.tags["direction"] != "down" or not acts <= {"off", "close", "mute", "pause"}:
            raise NoParseError
    elif any(s.tags["direction"] != said.tags["direction"] for s in command if s.has("direction")):
        raise NoParseError
    elif said.has("setting"):
        thing.append(Span(0, 0, {"setting": said.tags["setting"]}))
    where = command.index(named[0]) if named else 0
    return [*command[:where], *thing, *command[where + len(named) :]]
