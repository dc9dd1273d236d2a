"""For reflexes whose sentences hold free text, and name a list or a calendar."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ...agent.messages import AssistantMessage, Message, UserMessage
from ...agent.turn import Match, Turn
from ...home.catalog import Entity
from ...home.index import Home
from ...language.text import fold
from ...reflex.last_turn import recent_history
from ...reflex.parser import LONGEST_SENTENCE

type Meaning = Callable[[str], frozenset[str]]
"""Returns the words of a name that tell it from others."""


@dataclass(frozen=True, slots=True)
class Said:
    """Text as it was written, and folded letter by letter, so that positions hold in both."""

    text: str
    folded: str

    @classmethod
    def of(cls, text: str) -> Said:
        """Fold a text, and make its spaces single."""
        text = " ".join(unicodedata.normalize("NFKC", text).split())
        folded = (low if len(low := fold(letter)) == 1 else letter for letter in text)
        return cls(text, "".join(folded).replace("’", "'"))

    def part(self, start: int, end: int | None = None) -> Said:
        """Return a slice, without spaces or commas at its ends."""
        folded = self.folded[start:end]
        start += len(folded) - len(folded.lstrip(" ,"))
        folded = folded.strip(" ,")
        return Said(self.text[start : start + len(folded)], folded)

    def group(self, match: re.Match[str], name: str) -> Said:
        """Return what a group matched in `folded`. It is empty if there is no such group."""
        return self.part(*match.span(name)) if match.groupdict().get(name) else Said("", "")

    def without(self, start: int, end: int) -> Said:
        """Cut a slice out."""
        before, after = self.part(0, start), self.part(end)
        space = " " if " " in (self.text[start - 1 : start], self.text[end : end + 1]) else ""
        text, folded = before.text + space + after.text, before.folded + space + after.folded
        return Said(text, folded).part(0)

    def trimmed(self, patterns: Sequence[re.Pattern[str]]) -> Said:
        """Cut out the first match of each pattern in turn."""
        said = self
        for pattern in patterns:
            if match := pattern.search(said.folded):
                said = said.without(*match.span())
        return said


def named(home: Home, domain: str, said: str, meaning: Meaning) -> list[Entity]:
    """Return the entities with just these words in a name, or else those that have them all."""
    catalog, wanted = home.catalog, meaning(said)
    exact, partly = [], []
    for entity in catalog.get(catalog.in_domain.get(domain, ())):
        area = catalog.area_of(entity)
        place = meaning(area.name) if area else frozenset()
        names = [meaning(name) for name in entity.names]
        if wanted and wanted in names:
            exact.append(entity)
        elif any(wanted <= name | place for name in names):
            partly.append(entity)
    return exact or partly


def last_turn(turn: Turn) -> Sequence[Message]:
    """Return the turn before this one, if a follow-up may still refer to it."""
    return history[-1] if (history := recent_history(turn)) else ()


def open_question(turn: Turn) -> tuple[str, str] | None:
    """Return the last sentence and our question, if that question was all that came of it."""
    match last_turn(turn):
        case (UserMessage(text=said), AssistantMessage(text=asked)) if asked.endswith(("?", "？")):
            return (said, asked) if len(said) <= LONGEST_SENTENCE else None
    return None


def unless_model(reply: str, *, understood: bool = True) -> Match:
    """Return a reply that is given only if there is no model to take the sentence."""
    return Match(
        reply=lambda _: reply, sure=False, failure=None if understood else "not_understood"
    )


def among(entities: Sequence[Entity], chosen: Collection[str]) -> list[Entity]:
    """Keep the entities that were chosen in answer to "Which one?", if any were."""
    return [entity for entity in entities if entity.id in chosen] or list(entities)
