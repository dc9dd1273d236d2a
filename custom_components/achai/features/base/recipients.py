"""For reflexes whose sentences name a person or a room: finds whom they mean, or asks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from homeassistant.core import HomeAssistant

from ...agent.encoding import Json
from ...agent.pacing import paced
from ...agent.phrasebook import yes_or_no
from ...language import TranslatedError, translate
from ...language.patterns import patterns_of
from ...language.text import fold
from .messages import Recipient
from .protocols import Delivery
from .sentences import Said

PATTERNS = patterns_of("message_sentences", re.IGNORECASE)

_LONGEST_NAME = 40


@dataclass(frozen=True, slots=True)
class Addressee:
    """A name from a sentence, with whom it means or else the question about that."""

    name: str
    to: Recipient | None = None
    question: str = ""
    is_unknown: bool = False
    """Nothing has this name, so it may be no name at all."""
    likely: Recipient | None = None
    """Whom a yes to the question means."""


def name_ends(text: str) -> Iterator[tuple[int, int]]:
    """Yield where a name at the start of a text may end and the rest begin, the shortest first."""
    for end in range(1, min(len(text), _LONGEST_NAME)):
        if PATTERNS().matches("name", text[:end]) and not PATTERNS().search(
            "not_a_name", text[:end]
        ):
            gaps = (pattern.match(text, end) for pattern in PATTERNS()["after_name"])
            if gap := next(filter(None, gaps), None):
                yield end, gap.end()


async def addressee(
    hass: HomeAssistant, delivery: Delivery, names: Sequence[str], language: str
) -> Addressee | None:
    """Return the longest of these names that is known, or else the first that could be a name."""
    unknown = {}
    names = [
        name for name in dict.fromkeys(names) if not PATTERNS().search("not_a_name", fold(name))
    ]
    async for name in paced(sorted(names, key=len, reverse=True)):
        try:
            return Addressee(name, await delivery.find(name))
        except TranslatedError as err:
            if not err.key.startswith("unknown"):
                return Addressee(name, question=err.text(language))
            unknown[name] = err
    if any(_is_a_thing(hass, name) for name in names):
        return None
    name = next((name for name in names if len(name) > 1), "")
    return Addressee(name, None, unknown[name].text(language), is_unknown=True) if name else None


def checked(whom: Addressee, words: str, language: str, *, is_marked: bool = False) -> Addressee:
    """Return the addressee, or a question if the words may begin with the rest of the name.

    No list holds every surname or qualifier. So unless the sentence marks where the name ends,
    the words must begin in a way that no name goes on.
    """
    folded = Said.of(words).folded
    has_ended = (
        is_marked
        or PATTERNS().matches("whole_name", fold(whom.name))
        or PATTERNS().search("start_of_words", folded)
    )
    if whom.to is None or (has_ended and not PATTERNS().search("more_of_name", folded)):
        return whom
    name = whom.to.name or whom.name
    question = translate("delivery", "is_it_for", language, name=name, text=words)
    return Addressee(whom.name, question=question, likely=whom.to)


async def answered_recipient(delivery: Delivery, whom: Addressee, answer: str) -> Recipient | None:
    """Return whom an answer to the addressee's question names, if it is no more than that."""
    if whom.likely and yes_or_no(answer):
        return whom.likely
    for found in PATTERNS().fullmatches("answer", Said.of(answer).folded):
        with suppress(TranslatedError):
            return await delivery.find(found["name"])
    return None


def is_for_a_device(whom: Addressee, text: str) -> bool:
    """Return whether words for a room, or for an unknown name, are a command or a question."""
    if (whom.to and whom.to.kind == "person") or PATTERNS().search("people", fold(whom.name)):
        return False
    return bool(PATTERNS().search("not_for_a_room", text))


def is_relation(name: str) -> bool:
    """Return whether a name is one that a model may place, such as "my wife"."""
    return bool(PATTERNS().search("relation", name))


def recipient_arguments(to: Recipient) -> Json:
    """Return the arguments by which a tool is told of a recipient."""
    return {"area": to.id} if to.kind == "area" else {"person": to.id or to.kind}


def _is_a_thing(hass: HomeAssistant, name: str) -> bool:
    name = fold(name)
    names = {name, name.partition(" ")[2] or name}  # Also without an article.
    return bool(PATTERNS().search("thing", name)) or any(
        fold(state.name) in names
        for state in hass.states.async_all(("vacuum", "lawn_mower", "media_player"))
    )
