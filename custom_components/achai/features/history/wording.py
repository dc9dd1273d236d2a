"""Reads a question that is made only of a topic's words, a period and perhaps a name.

Under `[words]` in the topic's file, a key is a set of tags, and its value lists their phrases.
"""

import re
import time
from dataclasses import dataclass, replace

from ...agent.encoding import Json
from ...agent.messages import UserMessage
from ...agent.turn import Turn
from ...language.loading import Loaded, any_of, entries
from ...language.text import WORD, fold, has_han, words
from ...reflex.last_turn import RECENT_SECONDS
from .periods import PERIOD_WORDS

type Words = tuple[str, ...]

_LONGEST_SENTENCE = 200
_LONGEST_PHRASE = 6
_MOST_FOLLOW_UPS = 5
_FOLLOW_UP = Loaded("history", lambda files: re.compile(any_of(entries(files, "follow_up"))))


@dataclass(frozen=True, slots=True)
class Question:
    """What a sentence's words amount to."""

    tags: frozenset[str]
    period: str
    name: Words
    """The words that are neither the topic's nor a period's."""


class Vocabulary:
    """One topic's words, in the languages in use."""

    def __init__(self, files: dict[str, Json]) -> None:
        self._cue = re.compile(any_of(entries(files, "cue")))
        self._tags = {
            words(phrase): tags.split()
            for lists in entries(files, "words")
            for tags, phrases in lists.items()
            for phrase in phrases.split(",")
        }

    def asked_in(self, turn: Turn) -> Question | None:
        """Read the turn's sentence. "And tomorrow?" asks the last question of another period."""
        if not (period := self._follow_up(turn.request.text)):
            return self._on_topic(turn.request.text)
        if turn.request.earlier or time.time() - turn.chat.updated > RECENT_SECONDS:
            return None
        for said, *_ in reversed(turn.history[-_MOST_FOLLOW_UPS:]):
            if isinstance(said, UserMessage) and not self._follow_up(said.text):
                asked = self._on_topic(said.text)
                return asked and replace(asked, period=period)
        return None

    def _follow_up(self, text: str) -> str:
        if len(text) > _LONGEST_SENTENCE or not (
            found := _FOLLOW_UP().fullmatch(fold(text).strip(" ?.。"))
        ):
            return ""
        asked = self._read(next(filter(None, found.groups())))
        return asked.period if asked and not asked.name and asked.tags <= {"filler"} else ""

    def _on_topic(self, text: str) -> Question | None:
        """Read a sentence only if it has a cue, which few have."""
        if len(text) > _LONGEST_SENTENCE or not self._cue.search(fold(text)):
            return None
        return self._read(text)

    def _read(self, text: str) -> Question | None:
        said, written, at = words(text), WORD.findall(fold(text)), 0
        tags = {"asking"} if text.rstrip().endswith(("?", "？")) else set()
        periods = PERIOD_WORDS().phrases
        period: list[int] = []
        name: list[int] = []
        while at < len(said):
            keys = (said[at : at + size] for size in range(_LONGEST_PHRASE, 0, -1))
            key = next((k for k in keys if k in self._tags or k in periods), said[at : at + 1])
            if key in self._tags:
                tags.update(self._tags[key])
            else:
                is_period = key in periods or key[0].isdigit()
                (period if is_period else name).extend(range(at, at + len(key)))
            at += len(key)
        if any(run and run[-1] - run[0] >= len(run) for run in (period, name)):
            return None
        # "Today's" loses its "s", and "last 3 days" keeps it.
        when = [written[i] for i in period]
        spelled = PERIOD_WORDS().spelled
        if (phrase := " ".join(when)) in spelled:
            when = [spelled[phrase]]
        elif len(when) <= 2 and spelled.keys().isdisjoint(when):
            when = [said[i] for i in period]
        joint = "" if has_han("".join(when)) else " "
        return Question(frozenset(tags), joint.join(when), tuple(said[i] for i in name))
