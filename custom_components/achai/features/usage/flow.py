"""The options form for the daily token budget."""

from homeassistant.config_entries import ConfigFlowResult

from ...const import CONF_DAILY_TOKENS
from ..base.flow import Answers, OptionSteps, whole_number


class BudgetSteps(OptionSteps):
    """The options flow's budget step."""

    subjects = ("budget",)

    async def async_step_budget(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Set or lift the daily token budget."""
        if user_input is None:
            fields = {CONF_DAILY_TOKENS: whole_number(1, 10_000_000_000)}
            return self._form("budget", fields, self.config_entry.options)
        return self._save({CONF_DAILY_TOKENS: user_input.get(CONF_DAILY_TOKENS)})
