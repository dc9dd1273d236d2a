"""Hold back a tool call that a model wrote as text, so that it is never spoken."""

import re
from collections.abc import Iterable
from enum import Enum, auto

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


class _Verdict(Enum):
    CALL = auto()
    WAIT = auto()


class WrittenCalls:
    """Passes text on until a call begins. What follows one only claims that it ran."""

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
        self._judged = 0  # Objects that open before this lie within one that was no call.
        self.found = False

    def feed(self, chunk: str, *, last: bool = False) -> str:
        """Return the text that is now known to be no call."""
        if self.found:
            return ""
        text = self._rest + chunk
        keep = end = len(text)
        at = self._judged = 0
        while candidate := _CANDIDATE.search(text, at):
            verdict = self._judge(text, candidate.start(), last)
            if isinstance(verdict, _Verdict):
                self.found = verdict is _Verdict.CALL
                keep = end = candidate.start()
                break
            at = verdict
            if candidate.end() == len(text) and _WORD.match(candidate[0]):
                keep = candidate.start()
        passed = text[self._passed : end]
        self._rest, self._passed = text[keep:], max(end, self._passed) - keep
        return passed

    def _judge(self, text: str, at: int, last: bool) -> _Verdict | int:
        """Judge what starts at `at`. For plain text, return where to look next."""
        if text[at] == "{":
            return self._judge_object(text, at, last)
        if word := _WORD.match(text, at):
            return self._judge_word(text, word, last)
        head = text[at : at + _LONGEST_MARKER].lower()
        if head.startswith(_MARKERS):
            return _Verdict.CALL
        wrapper = _WRAPPER.match(text, at)
        inner = max(wrapper.end() if wrapper else 0, at + 1)
        if not last and (inner == len(text) or head in _MARKER_STARTS):
            return _Verdict.WAIT
        # A fence or a bracket goes with what it holds.
        if text.startswith("{", inner) or _WORD.match(text, inner):
            return self._judge(text, inner, last)
        return at + 1

    def _judge_word(self, text: str, word: re.Match[str], last: bool) -> _Verdict | int:
        if self._is_tool(word[0]):
            if _ARGUMENTS.match(text, word.end()):
                return _Verdict.CALL
            if not last and _ARGUMENTS_START.fullmatch(text, word.end()):
                return _Verdict.WAIT
        elif not last and word.end() == len(text) and f"\n{word[0]}" in self._listed:
            return _Verdict.WAIT
        return word.end()

    def _judge_object(self, text: str, at: int, last: bool) -> _Verdict | int:
        if at < self._judged:
            return at + 1
        if not _OBJECT.match(text, at):
            return _Verdict.WAIT if not last and _OBJECT_START.fullmatch(text, at) else at + 1
        end = closed = _end_of_object(text, at)
        if end is None:
            if not last and len(text) < at + _LONGEST_OBJECT:
                return _Verdict.WAIT
            end = min(len(text), at + _LONGEST_OBJECT)
        pairs = _KEY.findall(text, at, end)
        keys = {key for key, _ in pairs}
        if (
            keys & _CALL_KEYS
            or (keys & _NAME_KEYS and keys & _ARGUMENT_KEYS)
            or any(self._is_tool(value if key in _NAME_KEYS else key) for key, value in pairs)
        ):
            return _Verdict.CALL
        if closed or end - at == _LONGEST_OBJECT:
            self._judged = closed or at + _LONGEST_OBJECT // 2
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
