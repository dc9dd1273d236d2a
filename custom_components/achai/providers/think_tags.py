"""Tell thinking from text, where a server leaves both in one stream."""

import re

from ..agent.model import Text, Thinking

_NAMES = ("think", "thinking", "thought", "reasoning", "seed:think")
_OPENING = (*(f"<{name}>" for name in _NAMES), "[think]", "<|channel>thought")
_CLOSING = (*(f"</{name}>" for name in _NAMES), "[/think]", "<channel|>")
_TAGS = _OPENING + _CLOSING
_TAG = re.compile("|".join(map(re.escape, _TAGS)), re.IGNORECASE | re.ASCII)
_STARTS = frozenset(tag[:end] for tag in _TAGS for end in range(1, len(tag)))
_LONGEST = max(map(len, _TAGS))


class ThinkTags:
    """Splits at tags, even if a chunk ends within one. An unclosed tag lasts to the end."""

    def __init__(self, *, expect_unopened: bool = False) -> None:
        self._held = ""
        self._inside = False
        self._saw_tag = False
        self._hold_until_tag = expect_unopened
        self.unopened = False
        """The first tag was a closing one: the chat template had opened it in the prompt."""

    def feed(self, chunk: str) -> list[Thinking | Text | None]:
        """Return the pieces that are now certain. None says that all before it was thinking."""
        searched = max(len(self._held) - _LONGEST, 0)
        text = self._held + chunk
        pieces: list[Thinking | Text | None] = []
        start = 0
        for tag in _TAG.finditer(text, searched):
            opens = tag[0].lower() in _OPENING
            unopened = not opens and not self._saw_tag
            self.unopened |= unopened
            self._inside |= unopened
            pieces += self._piece(text[start : tag.start()])
            if unopened:
                pieces.append(None)
            self._inside, self._saw_tag, self._hold_until_tag = opens, True, False
            start = tag.end()
        end = start if self._hold_until_tag else _start_of_tag(text, start)
        self._held = text[end:]
        return [*pieces, *self._piece(text[start:end])]

    def finish(self) -> list[Thinking | Text]:
        """Return what was held back and turned out to be no tag."""
        held, self._held = self._held, ""
        return self._piece(held)

    def _piece(self, text: str) -> list[Thinking | Text]:
        return [Thinking(text) if self._inside else Text(text)] if text else []


def _start_of_tag(text: str, start: int) -> int:
    """Return where an unfinished tag may begin, or else the end."""
    for at in range(max(start, len(text) - _LONGEST), len(text)):
        if text[at] in "<[" and text[at:].lower() in _STARTS:
            return at
    return len(text)
