"""Lines that are typed, with editing and a history where Python has readline."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from .screen import Screen
from .words import say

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
        """Add the last line to the file, now that it is known to hold no code."""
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
