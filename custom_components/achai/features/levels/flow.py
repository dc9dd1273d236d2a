"""The limits on agents: approval levels, the shell, the receipts' age, the token budget."""

from typing import Any

import probatio
from homeassistant.config_entries import ConfigFlowResult
from homeassistant.data_entry_flow import section
from homeassistant.helpers.selector import (
    BooleanSelector,
    DeviceSelector,
    DeviceSelectorConfig,
    EntitySelector,
    EntitySelectorConfig,
)

from ...const import (
    CONF_ADMIN,
    CONF_ALLOW,
    CONF_CONFIRM,
    CONF_DAILY_TOKENS,
    CONF_RECEIPTS_KEEP_DAYS,
    CONF_SHELL,
    CONF_SHELL_UNCONFINED,
)
from ...language import TranslatedError
from ..base.flow import TEXTS, Answers, OptionSteps, filled_in, whole_number

_LEVELS = (CONF_CONFIRM, CONF_ADMIN, CONF_ALLOW)
_SUBJECTS: dict[str, Any] = {
    "entities": EntitySelector(EntitySelectorConfig(multiple=True)),
    "devices": DeviceSelector(DeviceSelectorConfig(multiple=True)),
    "tools": TEXTS,
}
_SAFETY = {
    CONF_RECEIPTS_KEEP_DAYS: whole_number(0, 36500),
    CONF_SHELL: BooleanSelector(),
    CONF_SHELL_UNCONFINED: BooleanSelector(),
}


class TrustSteps(OptionSteps):
    """Steps of the options flow."""

    subjects = ("levels", "safety", "budget")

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

    async def async_step_safety(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Switch the shell on or off, and set the retention."""
        if user_input is None:
            return self._form("safety", _SAFETY, self.config_entry.options)
        given = {key: None if (v := user_input.get(key)) is False else v for key in _SAFETY}
        # Switching the shell off also withdraws the acceptance of running it unconfined.
        return self._save(given if given[CONF_SHELL] else given | {CONF_SHELL_UNCONFINED: None})

    async def async_step_budget(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Set or lift the daily token budget."""
        if user_input is None:
            fields = {CONF_DAILY_TOKENS: whole_number(1, 10_000_000_000)}
            return self._form("budget", fields, self.config_entry.options)
        return self._save({CONF_DAILY_TOKENS: user_input.get(CONF_DAILY_TOKENS)})


def _clash(levels: dict[str, Answers]) -> TranslatedError | None:
    seen = set[str]()
    for given in levels.values():
        names = {name for subjects in given.values() for name in subjects}
        if both := seen & names:
            return TranslatedError("forms", "two_levels", name=min(both))
        seen |= names
    return None
