"""Output and input. All that is printed has control characters and the token removed."""

import json
import os
import re
import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TextIO

from . import Json
from .words import say

# C0 and C1 but for tab and newline; what reorders or breaks a line; halves of surrogate pairs.
_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_TOKEN_SHAPE = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")
_HIDDEN = "[token]"
_SHORTEST_TOKEN = 8


class Style(StrEnum):
    """An SGR parameter."""

    PLAIN = ""
    FAINT = "2"
    RED = "31"
    YELLOW = "33"


def escaped_json(value: object) -> str:
    """Return one line of JSON, with every unprintable character escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def one_line(text: object, most: int = 300) -> str:
    """Shorten text to one line, so that a name or a result cannot fake further output."""
    line = " ".join(str(text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def without_tokens(message: str) -> str:
    """Hide whatever looks like an access token, such as one given to the wrong flag."""
    return _TOKEN_SHAPE.sub(_HIDDEN, message)


class Screen:
    """Replies and data go to stdout, and all else to stderr."""

    def __init__(self, *, debug: bool = False) -> None:
        self.token = ""
        self._debug = debug
        self._unfinished: TextIO | None = None

    def write(self, text: str) -> None:
        """Print a piece of a reply."""
        self._print(sys.stdout, text, Style.PLAIN)

    def line(self, text: str) -> None:
        """Print a line of output."""
        self.end_line()
        self.write(f"{text}\n")

    def note(self, text: str, style: Style = Style.FAINT) -> None:
        """Print a line to stderr."""
        self.end_line()
        self._print(sys.stderr, f"{text}\n", style)

    def error(self, error: Exception) -> None:
        """Print what went wrong."""
        self.note(f"achai: {without_tokens(str(error))}", Style.RED)

    def trace(self, arrow: str, message: Json) -> None:
        """Print a raw message, if that was asked for."""
        if self._debug:
            self.note(f"{arrow} {escaped_json(message)}")

    def end_line(self) -> None:
        """Finish a line that streaming left open."""
        if self._unfinished:
            self._print(self._unfinished, "\n", Style.PLAIN)

    def _print(self, stream: TextIO, text: str, style: Style) -> None:
        if not (text := _CONTROLS.sub("", text)):
            return
        if len(self.token) >= _SHORTEST_TOKEN:
            text = text.replace(self.token, _HIDDEN)
        self._unfinished = None if text.endswith("\n") else stream
        if style and _takes_colour(stream):
            text = re.sub(r".+", rf"\033[{style}m\g<0>\033[0m", text)
        stream.write(text)
        stream.flush()


def _takes_colour(stream: TextIO) -> bool:
    refused = os.environ.get("NO_COLOR") or os.environ.get("TERM", "dumb") == "dumb"
    return stream.isatty() and not refused


try:
    import readline
    import termios
except ImportError:  # Windows, whose console edits lines itself.
    _EDITING = False
else:
    _EDITING = True

_MOST_LINES = 1000


def default_history() -> Path:
    """Return where the history is kept."""
    state = os.environ.get("XDG_STATE_HOME") or Path("~/.local/state").expanduser()
    return Path(state) / "achai/history"


def is_attended() -> bool:
    """Return whether somebody can see a question and answer it."""
    return sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()


def answer_to(question: str) -> str:
    """Ask, ignoring what was typed or pasted before the question could be read."""
    if _EDITING:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        readline.set_auto_history(False)
    return input(question).strip().casefold()


class Prompt:
    """Reads sentences. The history is a file of plain lines that only its owner can read."""

    def __init__(self, screen: Screen, history: Path) -> None:
        self._screen, self._last = screen, ""
        self._history = history if _EDITING and is_attended() else None
        if self._history:
            readline.set_auto_history(False)
            self._load(history)

    def read(self) -> str:
        """Return the next line. One that starts with a space is not remembered."""
        line = input("> " if is_attended() else "")
        # Bytes that are not text come as lone surrogates, which Home Assistant cannot parse.
        line = line.encode(errors="replace").decode()
        self._last = line if line[:1].strip() and self._screen.token not in line else ""
        if self._history and self._last:
            readline.add_history(line)
        return line.strip()

    def save(self) -> None:
        """Add the last line to the file, once it is known to hold no door code or PIN."""
        if self._history and self._last:
            with suppress(OSError), open(self._history, "ab", opener=_private) as file:
                file.write(f"{self._last}\n".encode())

    def _load(self, path: Path) -> None:
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(path, "a+b", opener=_private) as file:
                file.seek(0)
                lines = file.read().splitlines(keepends=True)
                if len(lines) > _MOST_LINES:
                    file.truncate(0)
                    file.writelines(lines := lines[-_MOST_LINES:])
        except OSError as err:
            self._screen.note(say("no_history", path=path, cause=err.strerror))
            return
        for line in lines:
            readline.add_history(line.decode(errors="replace").replace("\0", "").rstrip())


def _private(path: str, flags: int) -> int:
    descriptor = os.open(path, flags, 0o600)
    if Path(path).is_file():  # /dev/null is not ours to change.
        os.fchmod(descriptor, 0o600)
    return descriptor
