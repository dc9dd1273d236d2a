"""The options: one subject a form."""

from homeassistant.config_entries import ConfigEntryState, ConfigFlowResult

from .broker import BrokerSteps
from .devices import DeviceSteps
from .memory import MemorySteps
from .option_steps import Answers
from .servers import ServerSteps
from .skills import SkillSteps
from .trust import TrustSteps


class AchaiOptionsFlow(DeviceSteps, BrokerSteps, SkillSteps, ServerSteps, MemorySteps, TrustSteps):
    """A menu of subjects."""

    async def async_step_init(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Ask what to change."""
        if self.config_entry.state is not ConfigEntryState.LOADED:
            return self.async_abort(reason="not_loaded")
        subjects = ["devices", "broker", "skills", "skill_paste", "servers", "memory", "search"]
        subjects += ["levels", "safety", "budget"]
        return self.async_show_menu(step_id="init", menu_options=subjects)
