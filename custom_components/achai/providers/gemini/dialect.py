"""What one model accepts: what its name suggests at first, corrected by what it refuses."""

import re
from dataclasses import dataclass, field, replace
from typing import Self

from ...agent.encoding import Json
from ..refused_parts import RefusedParts
from ..settings import Settings

_SHOWN: Json = {"includeThoughts": True}
_BUDGET_ON = (_SHOWN | {"thinkingBudget": -1},)
_BUDGET_OFF = ({"thinkingBudget": 0}, {"thinkingBudget": 128})  # Pro takes no less.
_LEVEL_ON = tuple(_SHOWN | {"thinkingLevel": level} for level in ("MEDIUM", "HIGH"))
_LEVEL_OFF = ({"thinkingLevel": "MINIMAL"}, {"thinkingLevel": "LOW"})


@dataclass(frozen=True, slots=True)
class Dialect:
    """The choices that go into a request."""

    switches: tuple[Json, ...]
    """Ways to switch thinking, of which the first is sent."""
    temperature: float | None
    refused: RefusedParts = field(default_factory=RefusedParts)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return what Google documents. An alias may stand for an older model than it seems."""
        budgets: tuple[Json, ...] = _BUDGET_ON if settings.thinking else _BUDGET_OFF
        levels: tuple[Json, ...] = _LEVEL_ON if settings.thinking else _LEVEL_OFF
        older = settings.model.startswith("gemini-2")
        return cls(budgets if older else levels + budgets, settings.temperature)

    def takes(self, part: Json | str) -> bool:
        """Return whether a signature or a schema has not been refused."""
        return part not in self.refused

    def corrected(self, complaint: str, body: Json) -> Self | None:
        """Return a dialect that answers the server's complaint about `body`, if there is one."""
        complaint = complaint.lower()
        config = body["generationConfig"]
        if re.search(r"thought.?signature", complaint):
            parts = [part for content in body["contents"] for part in content["parts"]]
            return self._without([part.get("thoughtSignature") for part in parts])
        if "temperature" in config and "temperature" in complaint:
            return replace(self, temperature=None)
        if "responseJsonSchema" in config and re.search(r"schema|json mode|mime", complaint):
            return self._without([config["responseJsonSchema"]])
        if self.switches and re.search(r"thinking|budget", complaint):
            return replace(self, switches=self.switches[1:])
        return None

    def _without(self, parts: list[object]) -> Self:
        return replace(self, refused=self.refused.plus(parts))
