"""All that Achai hears and says, as data: a folder for each language, and a file for each topic."""

import re
import tomllib
from collections.abc import Container, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from .text import one_line

FALLBACK = "en"

# Read on import, which HA does off the event loop, and parsed only when first used.
_FILES = {
    (path.parent.name, path.stem): path.read_bytes()
    for path in sorted(Path(__file__).parent.glob("*/*.toml"))
}
LANGUAGES = [code for code, topic in _FILES if topic == "replies"]
"""The languages that Achai speaks. Other folders hold only word lists: see `tables`."""

_KEYWORDS = re.compile(rb"^\[keywords\](.*\n(?:[^\[\n].*\n?|\n)*)", re.MULTILINE)


def _parse(code: str, topic: str) -> dict[str, Any]:
    return tomllib.loads(_FILES.get((code, topic), b"").decode())


_parse_once = cache(_parse)


def code_of(language: str) -> str:
    """Return the spoken language that serves a language tag, such as `zh` for `zh-Hans`."""
    code = language.replace("_", "-").partition("-")[0].lower()
    return code if code in LANGUAGES else FALLBACK


def table(language: str, topic: str) -> dict[str, Any]:
    """Return one of a spoken language's files. It is shared, so do not change it."""
    return _parse_once(code_of(language), topic)


def tables(topic: str, only: Container[str] | None = None) -> dict[str, dict[str, Any]]:
    """Return a topic in every language that has it, spoken or not, by language code.

    Nothing is cached. Use it for what must be known in all languages at once, such as the words
    for a door. Anything else belongs in a `loading.Loaded`, so that unused languages cost nothing.
    """
    codes = (code for code, name in _FILES if name == topic and (only is None or code in only))
    return {code: _parse(code, topic) for code in codes}


@cache
def _keyword_tables(topic: str) -> list[dict[str, str]]:
    """Parse only that table, as tools ask for it in every language, and on the event loop."""
    found = (_KEYWORDS.search(data) for (_, name), data in _FILES.items() if name == topic)
    return [tomllib.loads(match[1].decode()) for match in found if match]


def keywords(topic: str, key: str) -> str:
    """Return an entry of a topic's `[keywords]` table, joined over all languages."""
    if found := [entries[key] for entries in _keyword_tables(topic) if key in entries]:
        return " ".join(found)
    raise KeyError(f"No language has keywords.{key} in {topic}.toml")


def translate(topic: str, key: str, language: str, /, **values: object) -> str:
    """Return a sentence with its blanks filled in. One that a language lacks comes in English."""
    sentence: str = table(language, topic).get(key) or table(FALLBACK, topic)[key]
    filled = {
        name: value.text(language) if isinstance(value, TranslatedError) else one_line(value)
        for name, value in values.items()
    }
    return sentence.format(**filled)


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

    def texts(self) -> dict[str, str]:
        """Return the message in every language, to be stored or sent to another process."""
        return {code: self.text(code) for code in LANGUAGES}


class StoredError(TranslatedError):
    """An error that was kept as its `texts`."""

    def __init__(self, texts: Mapping[str, str], key: str = "unread") -> None:
        self._texts = texts
        super().__init__("", key)

    def text(self, language: str) -> str:
        """Return the message in a language."""
        return self._texts.get(code_of(language)) or self._texts[FALLBACK]
