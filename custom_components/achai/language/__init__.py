"""All that Achai hears and says, as data: a folder for each language, and a file for each topic."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .text import one_line

FALLBACK = "en"

# Read on import, which HA does off the event loop.
_TABLES = {
    (path.parent.name, path.stem): tomllib.loads(path.read_text("utf-8"))
    for path in Path(__file__).parent.glob("*/*.toml")
}
LANGUAGES = sorted({code for code, _ in _TABLES})


def code_of(language: str) -> str:
    """Return the folder that serves a language tag, such as `zh` for `zh-Hans`."""
    code = language.replace("_", "-").partition("-")[0].lower()
    return code if code in LANGUAGES else FALLBACK


def table(language: str, topic: str) -> dict[str, Any]:
    """Return one of a language's files. It is shared, so do not change it."""
    return _TABLES.get((code_of(language), topic), {})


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
