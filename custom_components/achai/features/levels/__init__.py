"""What admins set about which calls ask first."""

from ..base.feature import Feature
from .flow import LevelSteps
from .websocket import COMMANDS


class LevelsFeature(Feature):
    """The form and the panel's page. The gate itself reads the levels."""

    commands = COMMANDS
    option_steps = (LevelSteps,)
