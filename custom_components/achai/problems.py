"""What did not load, and why, in the user's language and as a repair."""

import logging
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from homeassistant.core import HomeAssistant
from homeassistant.helpers import issue_registry as ir

from .agent.shortening import shortened
from .const import DOMAIN

_LOGGER = logging.getLogger(__name__)

_MOST_SHOWN = 30
_LONGEST_VALUE = 300


class CauseError(Exception):
    """Something that a user wrote or runs is at fault. As a string, it is in English."""

    def __init__(self, key: str, texts: Mapping[str, str], values: Mapping[str, object]) -> None:
        self.key, self._texts, self._values = key, texts, values
        super().__init__(self.text("en"))

    def text(self, language: str) -> str:
        """Return the cause in a language."""
        values = {
            name: value.text(language) if isinstance(value, CauseError) else _one_line(value)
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


@dataclass(frozen=True, slots=True)
class Problem:
    """One file, device, server or skill that is not working."""

    subject: str
    cause: CauseError

    def text(self, language: str) -> str:
        """Return the name and the cause."""
        return f"{_one_line(self.subject)}: {self.cause.text(language)}"


class Problems:
    """Keeps one repair for all that did not load."""

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        self._by_source: dict[str, list[Problem]] = {}

    def texts(self) -> list[str]:
        """Return a line for each problem."""
        problems = (problem for found in self._by_source.values() for problem in found)
        return [problem.text(self._hass.config.language) for problem in problems]

    def report(self, source: str, problems: Iterable[Problem]) -> None:
        """Replace what one source has to say."""
        before = self.texts()
        self._by_source[source] = list(problems)
        if (texts := self.texts()) == before:
            return
        for text in set(texts).difference(before):
            _LOGGER.warning("Not loaded: %s", text)
        for text in set(before).difference(texts):
            _LOGGER.info("No longer so: %s", text)
        if not texts:
            self.clear()
            return
        lines = [f"- {code_span(text)}" for text in texts[:_MOST_SHOWN]]
        lines += ["- …"] * (len(texts) > _MOST_SHOWN)
        ir.async_create_issue(
            self._hass,
            DOMAIN,
            "not_loaded",
            is_fixable=False,
            severity=ir.IssueSeverity.WARNING,
            translation_key="not_loaded",
            translation_placeholders={"count": str(len(texts)), "problems": "\n".join(lines)},
        )

    def clear(self) -> None:
        """Withdraw the repair."""
        self._by_source.clear()
        ir.async_delete_issue(self._hass, DOMAIN, "not_loaded")


def code_span(text: str) -> str:
    """Keep text from files and servers from being read as Markdown."""
    return f"`{' '.join(text.split()).replace('`', "'")}`"


def _one_line(value: object) -> str:
    return shortened(" ".join(str(value).split()), _LONGEST_VALUE)
