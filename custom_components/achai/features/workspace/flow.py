"""The options form for the shell, and for how long receipts are kept."""

from homeassistant.config_entries import ConfigFlowResult
from homeassistant.helpers.selector import BooleanSelector

from ...const import CONF_RECEIPTS_KEEP_DAYS, CONF_SHELL, CONF_SHELL_UNCONFINED
from ..base.flow import Answers, OptionSteps, whole_number

_SAFETY = {
    CONF_RECEIPTS_KEEP_DAYS: whole_number(0, 36500),
    CONF_SHELL: BooleanSelector(),
    CONF_SHELL_UNCONFINED: BooleanSelector(),
}


class SafetySteps(OptionSteps):
    """The options flow's safety step."""

    subjects = ("safety",)

    async def async_step_safety(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Switch the shell on or off, and set the retention."""
        if user_input is None:
            return self._form("safety", _SAFETY, self.config_entry.options)
        given = {key: None if (v := user_input.get(key)) is False else v for key in _SAFETY}
        # Switching the shell off also withdraws the acceptance of running it unconfined.
        return self._save(given if given[CONF_SHELL] else given | {CONF_SHELL_UNCONFINED: None})
