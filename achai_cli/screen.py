"""All that is printed passes here, where control characters and the token are taken out."""

import json
import os
import re
import sys
from enum import StrEnum
from typing import TextIO

from . import Json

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


def exact(value: object) -> str:
    """Return one line of JSON, in which whatever would not show is an escape."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def one_line(text: object, most: int = 300) -> str:
    """Keep a name or a result from posing as further lines."""
    line = " ".join(str(text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def without_tokens(message: str) -> str:
    """Hide a token that was typed in the wrong place, and so is not known to be one."""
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
        """Print a line beside the output."""
        self.end_line()
        self._print(sys.stderr, f"{text}\n", style)

    def error(self, error: Exception) -> None:
        """Print what went wrong."""
        self.note(f"achai: {without_tokens(str(error))}", Style.RED)

    def trace(self, arrow: str, message: Json) -> None:
        """Print a raw message, if that was asked for."""
        if self._debug:
            self.note(f"{arrow} {exact(message)}")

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
