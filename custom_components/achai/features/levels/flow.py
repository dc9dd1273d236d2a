"""The options form that sets approval levels."""

from typing import Any

import probatio
from homeassistant.config_entries import ConfigFlowResult
from homeassistant.data_entry_flow import section
from homeassistant.helpers.selector import (
    DeviceSelector,
    DeviceSelectorConfig,
    EntitySelector,
    EntitySelectorConfig,
)

from ...const import (
    CONF_ADMIN,
    CONF_ALLOW,
    CONF_CONFIRM,
)
from ...language import TranslatedError
from ..base.flow import TEXTS, Answers, OptionSteps, filled_in

_LEVELS = (CONF_CONFIRM, CONF_ADMIN, CONF_ALLOW)
_SUBJECTS: dict[str, Any] = {
    "entities": EntitySelector(EntitySelectorConfig(multiple=True)),
    "devices": DeviceSelector(DeviceSelectorConfig(multiple=True)),
    "tools": TEXTS,
}


class LevelSteps(OptionSteps):
    """The options flow's step for approval levels."""

    subjects = ("levels",)

    async def async_step_levels(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Set what entities, devices and tools need."""
        error = None
        if user_input is not None:
            levels = {level: filled_in(user_input.get(level, {})) for level in _LEVELS}
            for given in levels.values():
                if tools := [tool.strip() for tool in given.pop("tools", ()) if tool.strip()]:
                    given["tools"] = tools
            if (error := _clash(levels)) is None:
                return self._save(levels)
        schema = probatio.Schema({probatio.Optional(key): f for key, f in _SUBJECTS.items()})
        fields = {level: section(schema, {"collapsed": level != CONF_CONFIRM}) for level in _LEVELS}
        return self._form("levels", fields, user_input or self.config_entry.options, error)


def _clash(levels: dict[str, Answers]) -> TranslatedError | None:
    seen = set[str]()
    for given in levels.values():
        names = {name for subjects in given.values() for name in subjects}
        if both := seen & names:
            return TranslatedError("forms", "two_levels", name=min(both))
        seen |= names
    return None
