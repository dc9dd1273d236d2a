"""Errors that are worded late, in the reader's language. Child processes import this too."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from .shortening import shortened

_LONGEST_VALUE = 300


class CauseError(Exception):
    """Something that a user wrote or runs is at fault. As a string, it is in English."""

    def __init__(self, key: str, texts: Mapping[str, str], values: Mapping[str, object]) -> None:
        self.key, self._texts, self._values = key, texts, values
        super().__init__(self.text("en"))

    def text(self, language: str) -> str:
        """Return the cause in a language."""
        values = {
            name: value.text(language) if isinstance(value, CauseError) else one_line(value)
            for name, value in self._values.items()
        }
        return self._texts["zh" if language.startswith("zh") else "en"].format(**values)


class Causes:
    """A folder's `causes.toml`, with an `en` and a `zh` text in each table. Load it on import."""

    def __init__(self, beside: str) -> None:
        self._texts = tomllib.loads(Path(beside).with_name("causes.toml").read_text("utf-8"))

    def __call__(self, key: str, /, **values: object) -> CauseError:
        """Return an error to raise or report."""
        return CauseError(key, self._texts[key], values)


def one_line(value: object) -> str:
    """Return a value as it is quoted in an error."""
    return shortened(" ".join(str(value).split()), _LONGEST_VALUE)
