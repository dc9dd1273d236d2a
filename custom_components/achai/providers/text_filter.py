"""Keep two things out of a spoken reply: thinking, and tool calls that were written as text."""

import re
from collections.abc import Collection, Iterable
from enum import Enum, auto

from ..agent.encoding import plain
from ..agent.model import Text, Thinking
from .request import FILLER
from .wire import too_large

MAX_CHARACTERS = 2**18
"""Of text and thinking together: some 65,000 tokens of English."""

# A small model copies the filler from its history, and has then said nothing.
_LEAD_IN = re.compile(rf"^[\s{FILLER}]+")

_NAMES = ("think", "thinking", "thought", "reasoning", "seed:think")
_OPENING = (*(f"<{name}>" for name in _NAMES), "[think]", "<|channel>thought")
_CLOSING = (*(f"</{name}>" for name in _NAMES), "[/think]", "<channel|>")
_TAGS = _OPENING + _CLOSING
_TAG = re.compile("|".join(map(re.escape, _TAGS)), re.IGNORECASE | re.ASCII)
_STARTS = frozenset(tag[:end] for tag in _TAGS for end in range(1, len(tag)))
_LONGEST = max(map(len, _TAGS))

_MARKERS = (
    "<tool_call",
    "</tool_call",
    "<toolcall",
    "<tool_use",
    "<tool_code",
    "<tools>",
    "<function=",
    "<function name",
    "<function_call",
    "<functioncall",
    "<invoke name",
    "<start_function_call",
    "<seed:tool_call",
    "<minimax:tool_call",
    "<|tool_call",
    "<|python_tag",
    "<|functioncall",
    "<|channel|>commentary to=",
    "<｜tool",
    "<｜dsml",
    "[tool_call",
    "[tool_request",
    "```tool_",
    "```homeassistant",
)
_MARKER_STARTS = frozenset(marker[:end] for marker in _MARKERS for end in range(1, len(marker)))
_LONGEST_MARKER = max(map(len, _MARKERS))
_LONGEST_OBJECT = 2000
"""An object that shows no sign of being a call within this many characters is text."""

_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,127}")
_CANDIDATE = re.compile(rf"[<\[{{`]|{_WORD.pattern}")
_WRAPPER = re.compile(r"<|(?:```(?:[A-Za-z]{1,12}(?![\w.(-]))?|``?)?\s{0,20}\[?\s{0,20}")
_NAMESPACED = re.compile(r"[A-Za-z0-9]__[A-Za-z]")
_DISTINCTIVE = re.compile(r"_|[a-z][A-Z]")
_ARGUMENTS = re.compile(r"\(|[\s:`]{0,6}\{|\[ARGS\]| \w{1,30}=")
_ARGUMENTS_START = re.compile(r"[\s:`]{0,6}|\[A?R?G?S?| \w{1,30}")
_OBJECT = re.compile(r"""\{\s{0,40}(?:["']|(?:name|tool|function)\s?:)""")
_OBJECT_START = re.compile(r"\{\s{0,40}(?:[ntf][a-z]{0,7}\s?)?")
_BRACE_OR_STRING = re.compile(r'[{}]|"(?:[^"\\]|\\.?)*"?', re.DOTALL)
_KEY = re.compile(r"""([\w.-]{1,128})["']?\s?:\s*["']?(?=([\w.-]*))""")
_NAME_KEYS = frozenset({"name", "tool", "tool_name", "function", "action", "recipient_name"})
_ARGUMENT_KEYS = frozenset({"arguments", "parameters", "args", "params", "action_input"})
_CALL_KEYS = frozenset({"tool_call", "tool_calls", "function_call"})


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
    def dropped(self) -> int:
        """Return how many characters have followed the start of such a call."""
        return self._calls.dropped

    @property
    def unopened(self) -> bool:
        """Return whether the reply began as thinking with no tag to say so."""
        return self._tags.unopened

    def think(self, chunk: str) -> list[Thinking | Text]:
        """Take thinking that the server itself kept apart."""
        return self._route([Thinking(self._counted(chunk))]) if chunk else []

    def feed(self, chunk: str) -> list[Thinking | Text]:
        """Take content, and return the pieces that are now certain."""
        return self._route(self._tags.feed(self._counted(chunk))) if chunk else []

    def finish(self) -> list[Thinking | Text]:
        """Return the text that was held back but turned out to be no tag and no call."""
        return self._route(self._tags.finish()) + self._say(self._calls.feed("", last=True))

    def _counted(self, chunk: str) -> str:
        self._size += len(chunk)
        if self._size > MAX_CHARACTERS:
            raise too_large()
        return str(plain(chunk))

    def _route(self, pieces: Iterable[Thinking | Text | None]) -> list[Thinking | Text]:
        passed: list[Thinking | Text] = []
        for piece in pieces:
            if isinstance(piece, Text):
                passed += self._say(piece.text if self._verbatim else self._calls.feed(piece.text))
            elif piece:
                self._thinking.append(piece.text)
                passed.append(piece)
            else:  # It was all thinking. It has been streamed, but stays out of the stored text.
                self._thinking[:0] = [*self._text, self._calls.feed("", last=True)]
                self._text.clear()
                self._calls = WrittenCalls(self._tools)
        return passed

    def _say(self, text: str) -> list[Thinking | Text]:
        if not (text := text if self._text else _LEAD_IN.sub("", text)):
            return []
        self._text.append(text)
        return [Text(text)]


class ThinkTags:
    """Splits thinking from text at tags such as <think>, even if a chunk ends within a tag.

    With `expect_unopened`, text is held back until the first tag, which may be a closing one.
    """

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


class _Outcome(Enum):
    CALL = auto()
    WAIT = auto()


class WrittenCalls:
    """Passes text on until a call written as text begins.

    All that follows is dropped too, as it would claim that the call had run.
    """

    def __init__(self, tools: Iterable[str]) -> None:
        # Models drop the namespace too, but a bare verb such as "set" is just a word.
        self._names = {
            name
            for tool in tools
            for name in (tool, tool.rpartition("__")[2], f"functions.{tool}")
            if _DISTINCTIVE.search(name)
        }
        self._listed = "".join(f"\n{name}" for name in self._names)
        self._rest = ""
        self._passed = 0  # How much of `_rest`, a word that may yet grow, has been passed on.
        self._checked_until = 0  # Objects that open before this lie within one that was no call.
        self.found = False
        self.dropped = 0

    def feed(self, chunk: str, *, last: bool = False) -> str:
        """Return the text that is now known to be no call."""
        if self.found:
            self.dropped += len(chunk)
            return ""
        text = self._rest + chunk
        keep = end = len(text)
        at = self._checked_until = 0
        while candidate := _CANDIDATE.search(text, at):
            outcome = self._classify(text, candidate.start(), last)
            if isinstance(outcome, _Outcome):
                self.found = outcome is _Outcome.CALL
                keep = end = candidate.start()
                break
            at = outcome
            if candidate.end() == len(text) and _WORD.match(candidate[0]):
                keep = candidate.start()
        passed = text[self._passed : end]
        self._rest, self._passed = text[keep:], max(end, self._passed) - keep
        return passed

    def _classify(self, text: str, at: int, last: bool) -> _Outcome | int:
        """Classify what starts at `at`. For plain text, return where to look next."""
        if text[at] == "{":
            return self._classify_object(text, at, last)
        if word := _WORD.match(text, at):
            return self._classify_word(text, word, last)
        head = text[at : at + _LONGEST_MARKER].lower()
        if head.startswith(_MARKERS):
            return _Outcome.CALL
        wrapper = _WRAPPER.match(text, at)
        inner = max(wrapper.end() if wrapper else 0, at + 1)
        if not last and (inner == len(text) or head in _MARKER_STARTS):
            return _Outcome.WAIT
        # A fence or a bracket goes with what it holds.
        if text.startswith("{", inner) or _WORD.match(text, inner):
            return self._classify(text, inner, last)
        return at + 1

    def _classify_word(self, text: str, word: re.Match[str], last: bool) -> _Outcome | int:
        if self._is_tool(word[0]):
            if _ARGUMENTS.match(text, word.end()):
                return _Outcome.CALL
            if not last and _ARGUMENTS_START.fullmatch(text, word.end()):
                return _Outcome.WAIT
        elif not last and word.end() == len(text) and f"\n{word[0]}" in self._listed:
            return _Outcome.WAIT
        return word.end()

    def _classify_object(self, text: str, at: int, last: bool) -> _Outcome | int:
        if at < self._checked_until:
            return at + 1
        if not _OBJECT.match(text, at):
            return _Outcome.WAIT if not last and _OBJECT_START.fullmatch(text, at) else at + 1
        end = closed = _end_of_object(text, at)
        if end is None:
            if not last and len(text) < at + _LONGEST_OBJECT:
                return _Outcome.WAIT
            end = min(len(text), at + _LONGEST_OBJECT)
        pairs = _KEY.findall(text, at, end)
        keys = {key for key, _ in pairs}
        if (
            keys & _CALL_KEYS
            or (keys & _NAME_KEYS and keys & _ARGUMENT_KEYS)
            or any(self._is_tool(value if key in _NAME_KEYS else key) for key, value in pairs)
        ):
            return _Outcome.CALL
        if closed or end - at == _LONGEST_OBJECT:
            self._checked_until = closed or at + _LONGEST_OBJECT // 2
        return at + 1

    def _is_tool(self, word: str) -> bool:
        return word in self._names or bool(_NAMESPACED.search(word))


def _end_of_object(text: str, start: int) -> int | None:
    depth = 0
    for token in _BRACE_OR_STRING.finditer(text, start, start + _LONGEST_OBJECT):
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            return token.end()
    return None
