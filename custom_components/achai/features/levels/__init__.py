"""Where admins see and set which entities, devices and tools ask first, and correct roles."""

from ...home.levels import corrected_roles
from ..base.feature import Feature, Shared
from .flow import LevelSteps
from .websocket import COMMANDS


class LevelsFeature(Feature):
    """The form and the panel's page. The gate itself reads the levels."""

    commands = COMMANDS
    option_steps = (LevelSteps,)

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        shared.index.set_corrections(corrected_roles(shared.entry))
