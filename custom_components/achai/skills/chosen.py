"""The skills that one agent has."""

from collections.abc import Sequence

from ..agent.reflex import Match
from ..agent.turn import Turn
from ..home.index import HomeIndex
from .library import SkillLibrary


class ChosenSkills:
    """A context source, and with `match`, a reflex."""

    def __init__(
        self, library: SkillLibrary, names: Sequence[str] | None, index: HomeIndex
    ) -> None:
        pass

    def fixed(self, turn: Turn) -> str:
        """List skills."""
        return ""

    async def notes(self, turn: Turn) -> str:
        """List more."""
        return ""

    async def match(self, turn: Turn) -> Match | None:
        """Match a phrase."""
        return None
