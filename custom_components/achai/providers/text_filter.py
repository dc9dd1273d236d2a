"""Sort what a model writes into thinking, text that may be spoken, and written calls."""

import re
from collections.abc import Collection, Iterable

from ..agent.encoding import plain
from ..agent.model import Text, Thinking
from .history import FILLER
from .think_tags import ThinkTags
from .wire import too_large
from .written_calls import WrittenCalls

MAX_CHARACTERS = 2**18
"""Of text and thinking together: some 65,000 tokens of English."""

# A small model copies the filler from its history, and has then said nothing.
_LEAD_IN = re.compile(rf"^[\s{FILLER}]+")


class TextFilter:
    """Filters one reply, and keeps what it let through."""

    def __init__(
        self, tools: Collection[str], *, expect_unopened: bool = False, verbatim: bool = False
    ) -> None:
        self._tools = tools
        self._verbatim = verbatim  # Data that was asked for may well look like a call.
        self._tags = ThinkTags(expect_unopened=expect_unopened)
        self._calls = WrittenCalls(tools)
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._size = 0

    @property
    def text(self) -> str:
        """Return the reply."""
        return "".join(self._text).rstrip()

    @property
    def thinking(self) -> str:
        """Return the thinking."""
        return "".join(self._thinking)

    @property
    def wrote_call(self) -> bool:
        """Return whether a call was held back."""
        return self._calls.found

    @property
    def unopened(self) -> bool:
        """Return whether the reply began as thinking with no tag to say so."""
        return self._tags.unopened

    def think(self, chunk: str) -> list[Thinking | Text]:
        """Take thinking that the server itself kept apart."""
        return self._sort([Thinking(self._counted(chunk))]) if chunk else []

    def feed(self, chunk: str) -> list[Thinking | Text]:
        """Take content, and return the pieces that are now certain."""
        return self._sort(self._tags.feed(self._counted(chunk))) if chunk else []

    def finish(self) -> list[Thinking | Text]:
        """Return the pieces that were held back in vain."""
        return self._sort(self._tags.finish()) + self._say(self._calls.feed("", last=True))

    def _counted(self, chunk: str) -> str:
        self._size += len(chunk)
        if self._size > MAX_CHARACTERS:
            raise too_large()
        return str(plain(chunk))

    def _sort(self, pieces: Iterable[Thinking | Text | None]) -> list[Thinking | Text]:
        passed: list[Thinking | Text] = []
        for piece in pieces:
            if isinstance(piece, Text):
                passed += self._say(piece.text if self._verbatim else self._calls.feed(piece.text))
            elif piece:
                self._thinking.append(piece.text)
                passed.append(piece)
            else:  # What has streamed cannot be unsaid, but it is kept out of the message.
                self._thinking[:0] = [*self._text, self._calls.feed("", last=True)]
                self._text.clear()
                self._calls = WrittenCalls(self._tools)
        return passed

    def _say(self, text: str) -> list[Thinking | Text]:
        if not (text := text if self._text else _LEAD_IN.sub("", text)):
            return []
        self._text.append(text)
        return [Text(text)]
