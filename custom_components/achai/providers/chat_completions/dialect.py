"""What one model accepts: its vendor's row at first, corrected by what it refuses."""

import re
from dataclasses import dataclass, replace
from typing import Self

from ...agent.encoding import Json
from ..settings import Settings

_ABOUT_THINKING = re.compile(r"thinking|reasoning(?!_content|_details)|chat_template")
_NO_SUCH_FIELD = re.compile(
    r"(unknown|unrecognized|unexpected|extra|additional) (request )?(field|param|arg|input|propert)"
    r"|one or more parameters"
)
_ABOUT_FORMAT = re.compile(r"response.?format|json.?(schema|object|mode)|structured.output|grammar")
_NEEDS_CONTENT = re.compile(r"(?<![a-z_])content\b")
_MISSING = re.compile(r"missing|empty|required|null|must be")


@dataclass(frozen=True, slots=True)
class Dialect:
    """The choices that go into a request."""

    switches: tuple[Json, ...]
    """Ways to switch thinking, of which the first is sent."""
    limit_field: str
    replays_thinking: bool | None
    asks_usage: bool = True
    fills_content: bool = False
    signs_calls: bool = False
    formats: tuple[str, ...] = ("json_schema", "json_object")
    """Ways to ask for a structured reply, of which the first is sent."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return what the vendor documents."""
        vendor = settings.vendor
        switches = vendor.thinking_on if settings.thinking else vendor.thinking_off
        return cls(switches, vendor.limit_field, vendor.replays_thinking)

    def corrected(self, complaint: str, body: Json) -> Self | None:
        """Return a dialect that answers the server's complaint about `body`, if there is one."""
        complaint = complaint.lower()
        if (
            self.limit_field in body
            and self.limit_field in complaint
            and re.search(r"unsupported|not supported|unknown|unrecognized|extra", complaint)
        ):
            other = {"max_tokens": "max_completion_tokens"}.get(self.limit_field, "max_tokens")
            return replace(self, limit_field=other)
        if "response_format" in body and _ABOUT_FORMAT.search(complaint):
            return replace(self, formats=self.formats[1:])
        if "reasoning_content" in complaint:
            sent = any("reasoning_content" in message for message in body["messages"])
            return replace(self, replays_thinking=not sent)
        if re.search(r"thought.?signature", complaint):
            return replace(self, signs_calls=True)
        if self.asks_usage and "stream_options" in complaint:
            return replace(self, asks_usage=False)
        if self.switches and _ABOUT_THINKING.search(complaint):
            switches = self.switches[1:]
            if _NO_SUCH_FIELD.search(complaint):  # Another value would fare no better.
                switches = tuple(s for s in switches if s.keys() != self.switches[0].keys())
            return replace(self, switches=switches)
        if _NEEDS_CONTENT.search(complaint) and _MISSING.search(complaint):
            return replace(self, fills_content=True)
        if _NO_SUCH_FIELD.search(complaint):  # It does not say which, so all that can go, goes.
            formats = () if "response_format" in body else self.formats
            return replace(self, switches=(), asks_usage=False, formats=formats)
        return None
