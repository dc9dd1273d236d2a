"""The options: a menu of the features' forms."""

from homeassistant.config_entries import ConfigEntryState, ConfigFlowResult

from ..features.base.flow import Answers, OptionSteps
from ..runtime import FEATURES

_STEPS = tuple(steps for feature in reversed(FEATURES) for steps in feature.option_steps)


class AchaiOptionsFlow(*_STEPS, OptionSteps):  # type: ignore[misc]
    """A menu of subjects."""

    async def async_step_init(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Ask what to change."""
        if self.config_entry.state is not ConfigEntryState.LOADED:
            return self.async_abort(reason="not_loaded")
        subjects = [subject for steps in _STEPS for subject in steps.subjects]
        return self.async_show_menu(step_id="init", menu_options=subjects)
