"""The user's prompt template, and the clock."""

from collections.abc import Callable

from homeassistant.core import HomeAssistant
from homeassistant.helpers.template import Template
from homeassistant.util import dt as dt_util

from .turn import Turn

_RULES = (
    "Act only by calling tools, and say that something was done only if a tool's result says so. "
    "If you are not sure what is meant, ask. "
    "The lines above the user's words are notes from the system, true at that time."
)


def check_prompt(hass: HomeAssistant, prompt: str) -> None:
    """Raise `TemplateError` unless the template renders."""
    variables = {"ha_name": "Home", "user_name": None, "language": "en"}
    Template(prompt, hass).async_render(variables, parse_result=False)


class Instructions:
    """The start of every prompt."""

    def __init__(self, hass: HomeAssistant, prompt: Callable[[], str]) -> None:
        self._hass, self._prompt = hass, prompt
        self._template = Template(prompt(), hass)

    def fixed(self, turn: Turn) -> str:
        """Render the template."""
        if (prompt := self._prompt().strip()) != self._template.template:
            self._template = Template(prompt, self._hass)
        person = turn.request.caller.person
        variables = {
            "ha_name": self._hass.config.location_name,
            "user_name": person.name if person else None,
            "language": turn.request.language,
        }
        return f"{self._template.async_render(variables, parse_result=False)}\n{_RULES}".strip()

    async def notes(self, turn: Turn) -> str:
        """Give the time here, as it would spoil the cache in the fixed part."""
        caller = turn.request.caller
        person = caller.user if caller.in_group else caller.person
        user = f" User: {person.name}." if person and person.name else ""
        return f"Now: {dt_util.now():%A %Y-%m-%d %H:%M}.{user}"
