"""What one model accepts. Names do not tell, so it is learnt from what the model refuses."""

import re
from dataclasses import dataclass, field, replace
from typing import Self

from ...agent.encoding import Json
from ..refused_parts import RefusedParts
from ..settings import Settings

_ON: tuple[Json, ...] = (
    {"thinking": {"type": "adaptive", "display": "summarized"}},
    {"thinking": {"type": "enabled"}},
)
_OFF: tuple[Json, ...] = (
    {"thinking": {"type": "disabled"}},
    {"thinking": {"type": "between_tools"}},
    {"output_config": {"effort": "low"}},  # The model always thinks.
)
_REPLY_TOKENS = 8192

_CEILING = re.compile(r"max_tokens: \d+ > (\d{1,9})")
_ABOUT_BLOCKS = re.compile(r"signature|redacted_thinking|thinking`? blocks?")
_ABOUT_FORMAT = re.compile(r"format|schema|grammar|structured")


@dataclass(frozen=True, slots=True)
class Dialect:
    """The choices that go into a request."""

    switches: tuple[Json, ...]
    """Ways to switch thinking, of which the first is sent."""
    limit: int
    temperature: float | None
    refused: RefusedParts = field(default_factory=RefusedParts)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return what the current models take."""
        limit = settings.max_tokens or _REPLY_TOKENS * (2 if settings.thinking else 1)
        temperature = None if settings.temperature is None else min(settings.temperature, 1)
        return cls(_ON if settings.thinking else _OFF, limit, temperature)

    def takes(self, part: Json) -> bool:
        """Return whether a thinking block or a format has not been refused."""
        return part not in self.refused

    def corrected(self, complaint: str, body: Json) -> Self | None:
        """Return a dialect that answers the server's complaint about `body`, if there is one."""
        complaint = complaint.lower()
        if ceiling := _CEILING.search(complaint):
            return replace(self, limit=int(ceiling[1]))
        if "temperature" in body and "temperature" in complaint:
            return replace(self, temperature=None)
        if _ABOUT_BLOCKS.search(complaint):
            blocks = [block for message in body["messages"] for block in message["content"]]
            return self._without([block for block in blocks if is_thinking(block)])
        if (form := body.get("output_config", {}).get("format")) and _ABOUT_FORMAT.search(
            complaint
        ):
            return self._without([form])
        if self.switches and re.search(r"thinking|effort", complaint):
            return replace(self, switches=self.switches[1:])
        return None

    def _without(self, parts: list[Json]) -> Self:
        return replace(self, refused=self.refused.plus(parts))


def is_thinking(block: Json) -> bool:
    """Return whether a block holds thinking, readable or not."""
    return block.get("type") in ("thinking", "redacted_thinking")
