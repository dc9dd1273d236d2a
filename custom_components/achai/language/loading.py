"""Which languages' words apply to a sentence, and the tables that are built from them.

A sentence is read with the words of the request's language, and of the languages whose script
tells them apart. So Chinese goes with any language, and German never mixes with English. English
is the partner of a language that has a script of its own, or only a few word lists.

The language is a context variable, which a turn sets with `hearing`. Elsewhere, threads included,
it is the home's. A language is loaded, off the event loop, when a request comes in it or a text
has its script, and stays. The start loads only what names and stored texts need.
"""

import asyncio
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from . import FALLBACK, LANGUAGES, folder_of, is_prepared, prepare, read_files, tables

type Files = dict[str, dict[str, Any]]
"""One topic's files, by language code. Any file, and any key in it, may be missing."""

SCRIPTS = {code: found["script"] for code, found in tables("agent").items() if "script" in found}
"""How to tell the languages that have a script of their own."""

NEVER = "(?!)"
"""The expression for what a language has no words for."""

_LETTERS = {code: re.compile(script["letters"]) for code, script in SCRIPTS.items()}
_HOME, _UNFINISHED = "<home>", "<unfinished>"


class Scope(Enum):
    """What a table is applied to, which decides the languages that it is built from."""

    SENTENCE = auto()
    STORED = auto()
    """Sentences and stored texts. Those may be in a script that no request has had yet."""
    NAMES = auto()
    """What devices and people are called. It has no language, so all that are in use apply."""


@dataclass(slots=True)
class _Tables:
    """All that is built for the requests in one language."""

    language: str
    in_use: frozenset[str]
    values: dict[Loaded[Any], Any] = field(default_factory=dict)
    parsed: dict[tuple[str, str], Files] = field(default_factory=dict)
    """By topic and language. Several values share a file, so it is kept until all are built."""
    is_whole: bool = False

    def files(self, topic: str, scope: Scope) -> Files:
        found: Files = {}
        for code in sorted(self.codes(scope)) if topic else ():
            if (parsed := self.parsed.get((topic, code))) is None:
                parsed = self.parsed[topic, code] = tables(topic, [code])
            found |= parsed
        return found

    def codes(self, scope: Scope) -> frozenset[str]:
        if scope is Scope.NAMES:
            return self.in_use.union(SCRIPTS, [FALLBACK])
        scripts = (code for code in SCRIPTS if scope is Scope.STORED or code in self.in_use)
        partner = self.language if self.language in LANGUAGES else FALLBACK
        return frozenset((self.language, partner, *scripts))


_language = ContextVar("achai_language", default=_HOME)
_asked_in = ContextVar("achai_asked_in", default="")
_tables = {_HOME: _Tables(FALLBACK, frozenset())}
_declared: list[Loaded[Any]] = []
_lock = threading.Lock()


def _current() -> _Tables:
    return _tables.get(_language.get()) or _tables[_HOME]


class Loaded[T]:
    """A value that is built from one topic's files. Declare it at the top level of a module.

    `build` runs in a thread, once for each language that requests come in. It may call others.
    """

    def __init__(
        self, topic: str, build: Callable[[Files], T], scope: Scope = Scope.SENTENCE
    ) -> None:
        self._topic, self._build, self.scope = topic, build, scope
        _declared.append(self)

    def __call__(self) -> T:
        """Return the value for the language that is heard. Do not keep it beyond the turn."""
        current = _current()
        try:
            value: T = current.values[self]
        except KeyError:
            files = current.files(self._topic, self.scope)
            value = current.values[self] = self._build(files)
        return value


def derived[T](build: Callable[[], T]) -> Loaded[T]:
    """Declare a value that is built from other `Loaded` values alone."""
    return Loaded("", lambda _: build())


def entries(files: Files, *path: str) -> list[Any]:
    """Return what each language has under a key, which may be in nested tables."""
    found: list[Any] = list(files.values())
    for key in path:
        found = [each[key] for each in found if key in each]
    return found


def any_of(sources: Iterable[str]) -> str:
    """Return an expression that matches any of these, and so nothing if there are none."""
    return "|".join(sources) or NEVER


def _heard_as(language: str) -> str:
    return FALLBACK if (code := folder_of(language)) in SCRIPTS else code


@contextmanager
def hearing(language: str) -> Iterator[None]:
    """Read sentences in a language, here and in the tasks that start here. Load it first."""
    with _language.set(_heard_as(language)), _asked_in.set(language):
        yield


def home_language() -> str:
    """Return the folder of the language that is heard outside a turn."""
    return _tables[_HOME].language


def language_heard() -> str:
    """Return the folder of the language that sentences are being read in."""
    return _current().language


def language_asked_in() -> str:
    """Return the request's own tag, even while its sentence is read as English, or ""."""
    return _asked_in.get()


def hear(language: str) -> None:
    """Change the language for the rest of a `hearing`."""
    _language.set(_heard_as(language))


def is_heard(language: str) -> bool:
    """Return whether sentences are being read as those of a request in this language are."""
    return language_heard() == _heard_as(language)


def languages_heard() -> list[str]:
    """Return the languages whose words apply to the sentence at hand."""
    return sorted(_current().codes(Scope.SENTENCE))


def load(*languages: str, sentences: bool = True) -> None:
    """Put languages in use, and build what is not built yet. On the loop, use `async_load`."""
    with _lock:
        home, codes = _tables[_HOME], set(map(folder_of, languages))
        for code in codes:
            read_files(code)
        for language in languages:
            prepare(language)
        in_use, built = home.in_use | codes, {}
        for heard in {*_tables, *map(_heard_as, codes)} - {_HOME}:
            old = _tables.get(heard)
            built[heard] = old if old and old.in_use == in_use else _Tables(heard, in_use)
            _tables[_UNFINISHED] = built[heard]
            is_whole = sentences or bool(old and old.is_whole)
            try:
                with _language.set(_UNFINISHED):
                    for each in tuple(_declared):
                        if is_whole or each.scope is not Scope.SENTENCE:
                            each()
                built[heard].is_whole = is_whole
            finally:
                _tables.pop(_UNFINISHED).parsed.clear()
        # In one step, so that the event loop never sees a language that is half loaded.
        _tables.update(built | {_HOME: built.get(home.language) or _Tables(home.language, in_use)})


async def async_load(language: str, text: object = "") -> None:
    """Put a language in use, and any whose script is in `text`. Usually that is so already."""
    wanted, in_use = {folder_of(language)}, _tables[_HOME].in_use
    if not in_use.issuperset(SCRIPTS) and not (written := str(text)).isascii():
        wanted.update(code for code, letters in _LETTERS.items() if letters.search(written))
    heard = _tables.get(_heard_as(language))
    if not (wanted <= in_use and heard and heard.is_whole and is_prepared(language)):
        await asyncio.get_running_loop().run_in_executor(None, load, language, *wanted)


async def async_load_home(language: str) -> None:
    """Choose the language that is heard outside a turn. Its sentences wait for `async_load`."""

    def load_home() -> None:
        load(language, sentences=False)
        with _lock:
            _tables[_HOME] = _tables[_heard_as(language)]

    await asyncio.get_running_loop().run_in_executor(None, load_home)
