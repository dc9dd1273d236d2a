"""Builds patterns and word tables for the languages that a home uses, and for no others.

English is always in use, and the home's language from the start. Another joins when a request
comes in it or a text has its script, and stays. Each `Loaded` is then built anew, off the loop.
"""

import asyncio
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from . import FALLBACK, LANGUAGES, code_of, tables

SCRIPTS = {code: found["script"] for code, found in tables("agent").items() if "script" in found}
"""How to tell the languages that have a script of their own."""

_LETTERS = {code: re.compile(script["letters"]) for code, script in SCRIPTS.items()}


@dataclass(frozen=True, slots=True)
class _InUse:
    """It is replaced whole, so the event loop never sees a language that is half loaded."""

    codes: frozenset[str] = frozenset()
    values: dict[Loaded[Any], Any] = field(default_factory=dict)


_in_use = _InUse()
_declared: list[Loaded[Any]] = []
_lock = threading.Lock()


class Loaded[T]:
    """A value that is built from one topic's files. Declare it at the top level of a module.

    `build` gets the files of the languages in use, by language code. It runs in a thread.
    """

    def __init__(self, topic: str, build: Callable[[dict[str, dict[str, Any]]], T]) -> None:
        self._topic, self._build = topic, build
        _declared.append(self)

    def __call__(self) -> T:
        """Return the value. Do not keep it, as a further language replaces it."""
        in_use = _in_use
        try:
            value: T = in_use.values[self]
        except KeyError:  # Its module was imported after the last language was loaded.
            value = in_use.values[self] = self.built_for(in_use.codes)
        return value

    def built_for(self, codes: frozenset[str]) -> T:
        """Build the value for these languages and English."""
        return self._build(tables(self._topic, codes | {FALLBACK}))


def load(*languages: str) -> None:
    """Put languages in use. This blocks: on the event loop, use `async_load`."""
    global _in_use  # noqa: PLW0603
    with _lock:
        codes = _in_use.codes.union({FALLBACK}, map(code_of, languages))
        if codes != _in_use.codes:
            _in_use = _InUse(codes, {each: each.built_for(codes) for each in tuple(_declared)})


async def async_load(language: str = FALLBACK, text: object = "") -> None:
    """Put a language in use, and any whose script is in `text`. Usually that is so already."""
    in_use = _in_use.codes
    if len(in_use) == len(LANGUAGES):
        return
    written = str(text)
    wanted = {code_of(language)}
    if not written.isascii():
        wanted.update(code for code, letters in _LETTERS.items() if letters.search(written))
    if not wanted <= in_use:
        await asyncio.get_running_loop().run_in_executor(None, load, *wanted)
