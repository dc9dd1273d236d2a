"""To be written."""

from .handling import Command

COMMANDS: list[Command] = []
