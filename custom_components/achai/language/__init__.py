"""All that Achai hears and says, as data: a folder for each language, and a file for each topic."""

import asyncio
import tomllib
from collections.abc import Container, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from .basics import basic_dialect, basic_replies, states_in
from .formats import HOME, Style, respelled, styled
from .text import one_line

FALLBACK = "en"
_MOST_TAGS = 200

_FOLDERS = {path.name: path for path in sorted(Path(__file__).parent.glob("[a-z]*/"))}
LANGUAGES = [code for code, folder in _FOLDERS.items() if (folder / "replies.toml").exists()]
"""The languages that Achai speaks. Other folders hold only word lists."""

_GENERAL_FORMS = {"verbs": "did", "states": "is", "counts": "other"}
"""In these tables, a language's own general form is better than a more exact one in English."""

_files: dict[str, dict[str, bytes]] = {}
"""The files of the languages that a home has needed, by topic. Each is parsed on first use."""


def read_files(code: str) -> None:
    """Keep a language's files in memory. This blocks: on the event loop, use `async_read`."""
    if code not in _files:
        _files[code] = {path.stem: path.read_bytes() for path in _FOLDERS[code].glob("*.toml")}


_prepared: dict[str, str] = {}
"""The dialect of each tag that has been prepared for."""


def prepare(language: str) -> None:
    """Read all that is needed to say things in a language. This blocks."""
    read_files(code_of(language))
    table(dialect := dialect_of(language), "replies")
    if len(_prepared) < _MOST_TAGS:
        _prepared[language] = dialect


def is_prepared(language: str) -> bool:
    """Return whether speaking a language reads no more files."""
    return language in _prepared and code_of(language) in _files


async def async_read(*languages: str) -> None:
    """Prepare to say things in these languages. A turn does so for its own."""
    for language in languages:
        if not is_prepared(language):
            await asyncio.get_running_loop().run_in_executor(None, prepare, language)


def languages_read() -> list[str]:
    """Return the spoken languages that a home has needed so far, with their dialects."""
    dialects = (tag for tag in _prepared.values() if is_spoken(tag))
    return list(dict.fromkeys((*(code for code in LANGUAGES if code in _files), *dialects)))


def source(code: str, topic: str) -> str:
    """Return the text of a language's file, which is empty if there is no such file."""
    if code in _files:
        return _files[code].get(topic, b"").decode()
    path = _FOLDERS[code] / f"{topic}.toml"
    return path.read_text("utf-8") if path.exists() else ""


def _subtags(language: str) -> list[str]:
    subtags = language.replace("_", "-").lower().split("-")
    return ["de", "ch"] if subtags[0] == "gsw" else subtags  # HA's tag for Swiss German.


def folder_of(language: str) -> str:
    """Return the folder that serves a language tag, such as `zh` for `zh-Hans`."""
    return code if (code := _subtags(language)[0]) in _FOLDERS else FALLBACK


def is_spoken(language: str) -> bool:
    """Return whether a language has replies of its own, and not only the basics."""
    return _subtags(language)[0] in LANGUAGES


def dialect_of(language: str) -> str:
    """Return the tag under which a language's replies are kept: `de`, `de-CH`, `zh-Hant`, `pl`.

    The tag's own script or region decides, and then the home's country.
    """
    return _dialect(language, HOME.country)


@lru_cache(maxsize=_MOST_TAGS)
def _dialect(language: str, country: str) -> str:
    code, *subtags = _subtags(language)
    if code not in LANGUAGES:
        return basic_dialect(code, [*subtags, country.lower()]) or FALLBACK
    for subtag in subtags:
        for dialect, region in _regions(code).items():
            if (
                subtag
                in f"{region.get('subtags', '')} {region.get('countries', '')}".lower().split()
            ):
                return dialect
    own = (tag for tag, it in _regions(code).items() if country in it.get("countries", "").split())
    return next(own, code)


@cache
def _regions(code: str) -> dict[str, dict[str, Any]]:
    return tomllib.loads(source(code, "regions"))


def spelling_of(dialect: str) -> str:
    """Return how a dialect spells its language, as pairs for `formats.respelled`."""
    return str(_regions(code_of(dialect)).get(dialect, {}).get("spelling", ""))


def code_of(language: str) -> str:
    """Return the spoken language that serves a language tag."""
    return code if (code := folder_of(language)) in LANGUAGES else FALLBACK


def table(language: str, topic: str) -> dict[str, Any]:
    """Return what a language says on a topic, with English for each key that it lacks.

    It is shared, so do not change it.
    """
    return _table(dialect_of(language), topic, HOME.decimal)


@cache
def _table(dialect: str, topic: str, decimal: str) -> dict[str, Any]:
    found = _plain_table(dialect, topic)
    if dialect == FALLBACK and not decimal:
        return found
    say = _plain_table(dialect, "days")["say"]
    fixes = _plain_table(dialect, "replies").get("fixes", ())
    return styled(found, Style.of(decimal or say["decimal"], say["percent"], fixes))


@cache
def _plain_table(dialect: str, topic: str) -> dict[str, Any]:
    if dialect == FALLBACK:
        return tomllib.loads(source(FALLBACK, topic))
    if is_spoken(dialect):
        code = code_of(dialect)
        own = respelled(tomllib.loads(source(code, topic)), spelling_of(dialect))
        for section, changes in _regions(code).get(dialect, {}).get(topic, {}).items():
            own[section] = own.get(section, {}) | changes
        if topic == "replies" and code != FALLBACK:
            own["states"] = states_in(dialect) | own.get("states", {})
    else:
        own = basic_replies(dialect) if topic == "replies" else {}
    return _filled(own, _plain_table(FALLBACK, topic))


def _filled(own: dict[str, Any], english: dict[str, Any], general: str = "") -> dict[str, Any]:
    for key, value in english.items():
        if key not in own and (general not in own or key == "do"):
            own[key] = value
        elif isinstance(value, dict) and isinstance(own.get(key), dict):
            _filled(own[key], value, _GENERAL_FORMS.get(key, general))
    return own


def tables(topic: str, only: Container[str] | None = None) -> dict[str, dict[str, Any]]:
    """Return a topic as each language has it, spoken or not, by language code.

    This reads files and caches nothing. Use it for what must be known in all languages at once,
    such as the words for a door. Other words that are listened for belong in a `loading.Loaded`.
    """
    texts = ((code, source(code, topic)) for code in _FOLDERS if only is None or code in only)
    return {code: tomllib.loads(text) for code, text in texts if text}


def topics() -> list[str]:
    """Return the names of the English files."""
    return [topic for topic in _files[FALLBACK] if topic != "regions"]


def keywords(topic: str, key: str) -> str:
    """Refer to an entry of a topic's `[keywords]`, for `Tool.keywords`. See `tool_words.py`."""
    return f"{{{topic}.{key}}}"


def translate(topic: str, key: str, language: str, /, **values: object) -> str:
    """Return a sentence with its blanks filled in."""
    sentence: str = table(language, topic)[key] or table(FALLBACK, topic)[key]
    filled = {
        name: value.text(language) if isinstance(value, TranslatedError) else one_line(value)
        for name, value in values.items()
    }
    return sentence.format(**filled)


prepare(FALLBACK)  # HA imports an integration off the event loop.


class TranslatedError(Exception):
    """A fault in something that a user wrote or runs.

    It is worded late, as it may reach a model in English and a person in another language.
    """

    def __init__(self, topic: str, key: str, /, **values: object) -> None:
        self.topic, self.key, self._values = topic, key, values
        super().__init__(self.text(FALLBACK))

    def text(self, language: str) -> str:
        """Return the message in a language."""
        return translate(self.topic, self.key, language, **self._values)

    def texts(self, codes: Sequence[str] = ()) -> dict[str, str]:
        """Return the message in these languages, or else the home's, to be stored or sent."""
        return {code: self.text(code) for code in codes or languages_read()}


class StoredError(TranslatedError):
    """An error that was kept as its `texts`."""

    def __init__(self, texts: Mapping[str, str], key: str = "unread") -> None:
        self._texts = texts
        super().__init__("", key)

    def text(self, language: str) -> str:
        """Return the message in a language."""
        own = self._texts.get(dialect_of(language)) or self._texts.get(code_of(language))
        return own or self._texts[FALLBACK]
