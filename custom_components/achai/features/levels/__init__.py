"""Approval levels: where admins see and set which entities, devices and tools ask first."""

from ..base.feature import Feature
from .flow import LevelSteps
from .websocket import COMMANDS


class LevelsFeature(Feature):
    """The form and the panel's page. The gate itself reads the levels."""

    commands = COMMANDS
    option_steps = (LevelSteps,)
