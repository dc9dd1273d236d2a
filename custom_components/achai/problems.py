"""What did not load, and why, in the user's language and as a repair."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

from homeassistant.core import HomeAssistant
from homeassistant.helpers import issue_registry as ir

from .const import DOMAIN
from .language import TranslatedError
from .language.text import one_line

_LOGGER = logging.getLogger(__name__)

_MOST_SHOWN = 30


@dataclass(frozen=True, slots=True)
class Problem:
    """One file, device, server or skill that is not working."""

    subject: str
    cause: TranslatedError

    def text(self, language: str) -> str:
        """Return the name and the cause."""
        return f"{one_line(self.subject)}: {self.cause.text(language)}"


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
        """Replace the problems of one source, and update the repair."""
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
