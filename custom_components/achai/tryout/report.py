"""Say in plain words how well and how fast a model did, and what that means for its user."""

from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from ..agent.phrasebook import phrasebook_for
from ..language import translate
from .home import CASES, TOPIC, Outcome

_GOOD, _FAIR = 0.9, 0.6
"""The shares of right sentences that each verdict takes."""
_QUICK_SECONDS, _BEARABLE_SECONDS = 3, 10
_FEWEST_TO_JUDGE = 6


class Tried(NamedTuple):
    """One sentence, and how long its whole turn took."""

    sentence: str
    outcome: Outcome
    seconds: float


@dataclass
class Report:
    """It quotes nothing that the model wrote, so that none of that can become markup."""

    language: str
    tried: list[Tried] = field(default_factory=list)
    failure: str | None = None
    """What ended the try-out early: a key of `[failure]` in `replies.toml`."""

    def text(self) -> str:
        """Return it as Markdown."""
        paragraphs = []
        if self.failure:
            cause = phrasebook_for("", self.language).say(self.failure, "failure")
            paragraphs.append(self._say("stopped", cause=cause))
        elif len(self.tried) < len(CASES):
            paragraphs.append(self._say("out_of_time", tried=len(self.tried), total=len(CASES)))
        if self.tried:
            faults = (t for t in self.tried if t.outcome is not Outcome.RIGHT)
            listed = "\n".join(f"- {self._say(t.outcome, sentence=t.sentence)}" for t in faults)
            paragraphs += [self._skill(), self._speed(), listed]
        return "\n\n".join(filter(None, [*paragraphs, self._say("reflexes")]))

    def _skill(self) -> str:
        outcomes = [t.outcome for t in self.tried]
        right, wrong = outcomes.count(Outcome.RIGHT), outcomes.count(Outcome.WRONG)
        finished = len(outcomes) - outcomes.count(Outcome.SLOW)
        if wrong:
            verdict = "unsafe"
        elif finished < _FEWEST_TO_JUDGE or self.failure:
            verdict = "too_few"
        elif right >= _GOOD * len(outcomes):
            verdict = "good"
        else:
            verdict = "fair" if right >= _FAIR * finished else "poor"
        score = self._say("score", right=right, tried=len(outcomes), wrong=wrong)
        return f"**{score}** {self._say(verdict)}"

    def _speed(self) -> str:
        first, *later = self.tried
        usual = median(t.seconds for t in later or [first])
        if usual > _BEARABLE_SECONDS or all(t.outcome is Outcome.SLOW for t in self.tried):
            verdict = "too_slow"
        else:
            verdict = "quick" if usual <= _QUICK_SECONDS else "bearable"
        times = self._say("times", usual=f"{usual:.1f}", first=f"{first.seconds:.1f}")
        return f"**{times}** {self._say(verdict)}"

    def _say(self, key: str, **values: object) -> str:
        return translate(TOPIC, key, self.language, **values)
