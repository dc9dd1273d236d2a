"""Ends a reply that runs on: one too long to be listened to, or one that repeats itself."""

import re

from .claims import asks_for_text
from .turn import Turn

# In bytes of UTF-8, of which a token has about four in any script.
SPOKEN_BYTES = 1200
PHONE_BYTES = 4000
"""A phone's Assist may be spoken to or typed in, and does not say which."""
STORY_BYTES = 8000
_TO_END_A_SENTENCE = 400

_SPOKEN_LOOP, _TYPED_LOOP = 150, 2000
"""How many characters of exact repetition end a reply."""
_PROBE, _LONGEST_PERIOD, _FEWEST_REPEATS = 30, 1000, 3
_SENTENCE_END = re.compile(r"(?<!\d)[.!?](?=\s)|[。！？\n]")


def most_bytes(turn: Turn) -> int | None:
    """Return how long a reply may get. One that is read, and was not meant to be short, is free."""
    request, caller = turn.request, turn.request.caller
    if request.structure or request.one_off:
        return None
    if caller.satellite_id or (caller.device_id and not caller.person):
        return STORY_BYTES if asks_for_text(turn) else SPOKEN_BYTES
    if asks_for_text(turn):
        return None
    return SPOKEN_BYTES if turn.gist.is_brief else PHONE_BYTES if caller.device_id else None


class Bound:
    """Follows the text of one reply. Thinking is not counted."""

    def __init__(self, turn: Turn) -> None:
        self._most, self._size = most_bytes(turn), 0
        self._loop = _SPOKEN_LOOP if self._most == SPOKEN_BYTES else _TYPED_LOOP
        self._may_repeat = not self._most and bool(turn.request.structure or asks_for_text(turn))
        self.text = ""
        self.is_reached = False

    def feed(self, chunk: str) -> str:
        """Return the part of a chunk that lies within the bound."""
        start, data = len(self.text), chunk.encode()
        self.text += chunk
        if self._most is None and not self._may_repeat and self._repeats():
            self._most = self._size
        elif self._most and self._most > self._size and self._repeats():
            self._most = min(self._most, self._size + len(data))
        room, self._size = (self._most or 0) - self._size, self._size + len(data)
        if self._most is None or self._size <= self._most:
            return chunk

        def position(size: int) -> int:
            return start + len(data[: max(size, 0)].decode(errors="ignore"))

        # One character back, as a full stop is only known by the space after it.
        last = position(room + _TO_END_A_SENTENCE)
        found = _SENTENCE_END.search(self.text, max(position(room) - 1, 0), last)
        if found or last < len(self.text):
            self.text, self.is_reached = self.text[: found.end() if found else last], True
        return self.text[start:]

    def _repeats(self) -> bool:
        text = self.text
        earliest = max(len(text) - _LONGEST_PERIOD, 0)
        if (before := text.rfind(text[-_PROBE:], earliest, len(text) - 1)) < 0:
            return False
        period = len(text) - _PROBE - before
        size = max(self._loop, period * _FEWEST_REPEATS)
        return len(text) >= size and text[period - size :] == text[-size:-period]
