"""A turn's trace: its steps, timings and requests, for the panel's "Why?" view."""

import json
import re
import time
import zlib
from dataclasses import dataclass, field, replace

from .codes import hide_in_message
from .encoding import Json
from .messages import AssistantMessage, Message, UserMessage
from .model import Prompt

MOST_BODY_BYTES = 1_000_000
"""Of all the requests of one turn."""

_SKILL = re.compile(r"^([^\s:]+): ", re.MULTILINE)
_COMPACT = json.JSONEncoder(separators=(",", ":"))


@dataclass(slots=True)
class Span:
    """One step of a turn, on the monotonic clock."""

    type: str
    start: float
    facts: Json
    end: float | None = None

    def close(self, **facts: object) -> None:
        """End it now. One that never ends has failed."""
        self.end = time.monotonic()
        self.facts |= facts


@dataclass(frozen=True, slots=True)
class Record:
    """A finished trace, as it is stored with its turn."""

    summary: str
    """JSON with checksums instead of text, so forgetting a memory need not rewrite it."""
    bodies: list[bytes]
    """Each request as it was sent, or empty if it was too large to keep."""
    edits: int
    """How often the chat's messages had been edited when the turn read them."""


@dataclass(slots=True)
class Trace:
    """Collects a turn's steps. It begins once the turn holds its chat's lock."""

    began: float = field(default_factory=lambda: time.monotonic())  # noqa: PLW0108  Clocks get faked.
    reflex: str | None = None
    """What took the sentence: "approval", "call", or the name of a reflex."""
    spans: list[Span] = field(default_factory=list)
    shown: Json = field(default_factory=dict)
    bodies: list[bytes] = field(default_factory=list)

    def open(self, type_: str, **facts: object) -> Span:
        """Start a step."""
        self.spans.append(span := Span(type_, time.monotonic(), facts))
        return span

    def gathered(self, subject: str, fixed: str, notes: str) -> None:
        """Record which lines of the message's notes came from a source, by their checksums."""
        if subject == "skills":
            self.shown["skills"] = _SKILL.findall(f"{fixed}\n{notes}")
        if notes:
            checksums = self.shown.setdefault("lines", {}).setdefault(subject, [])
            checksums += map(checksum_of, notes.split("\n"))

    def sent(self, model: str, body: bytes) -> None:
        """Start a request. If the one before it has not ended, it was refused or got no reply."""
        if last := self.request:
            last.close(failed=True)
        fits = sum(map(len, self.bodies)) + len(body) <= MOST_BODY_BYTES
        self.bodies.append(body if fits else b"")
        self.open("request", number=len(self.bodies), model=model, bytes=len(body))

    @property
    def request(self) -> Span | None:
        """Return the request that is under way."""
        last = self.spans[-1] if self.spans else None
        return last if last and last.type == "request" and last.end is None else None

    def record(self, arrived: float, edits: int, **facts: object) -> Record:
        """Finish. Times become microseconds since the request arrived."""
        now = time.monotonic()
        origin = min(self.began, now - (time.time() - arrived))
        spans: list[tuple[object, ...]] = []
        for span in self.spans:
            took = (now if span.end is None else span.end) - span.start
            told = span.facts | {"failed": True} if span.end is None else span.facts
            spans.append((span.type, int((span.start - origin) * 1e6), int(took * 1e6), told))
        times = {"waited": int((self.began - origin) * 1e6), "took": int((now - origin) * 1e6)}
        summary = facts | times | self.shown | {"reflex": self.reflex, "spans": spans}
        return Record(_COMPACT.encode(summary), self.bodies, edits)


def checksum_of(line: str) -> int:
    """Return a 24-bit checksum: enough to recognise a line, too little to recover it."""
    return zlib.crc32(line.encode(errors="replace")) >> 8


def fit_to_keep(prompt: Prompt) -> Prompt:
    """Return the prompt without codes and pictures' bytes. With neither, it is the same object."""
    messages = [*map(_fit_to_keep, prompt.messages)]
    is_same = all(new is old for new, old in zip(messages, prompt.messages, strict=True))
    return prompt if is_same else replace(prompt, messages=messages)


def _fit_to_keep(message: Message) -> Message:
    if isinstance(message, UserMessage) and message.pictures:
        pictures = tuple(replace(picture, base64="[picture]") for picture in message.pictures)
        return replace(message, pictures=pictures)
    if isinstance(message, AssistantMessage) and (hidden := hide_in_message(message)) != message:
        assert isinstance(hidden, AssistantMessage)
        return replace(hidden, opaque={})  # It may repeat the calls.
    return message
