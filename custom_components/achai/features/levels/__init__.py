"""Where admins see and set which entities, devices and tools ask first, and correct roles."""

from ...agent.policy import LEVELS
from ...home.levels import CONF_ROLES, corrected_roles
from ..base.feature import Feature, Shared
from .flow import LevelSteps
from .websocket import COMMANDS


class LevelsFeature(Feature):
    """The form and the panel's page. The gate itself reads the levels."""

    commands = COMMANDS
    option_steps = (LevelSteps,)
    live_settings = (*LEVELS, CONF_ROLES)

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        shared.index.set_corrections(corrected_roles(shared.entry))

    async def follow_settings(self) -> None:
        """Take in the corrected roles."""
        self.shared.index.set_corrections(corrected_roles(self.shared.entry))
