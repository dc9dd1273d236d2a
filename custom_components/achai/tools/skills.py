"""Load a skill and its files."""

from ..agent.request import Request
from ..agent.toolbox import Offer
from ..skills.chosen import ChosenSkills


class SkillTools:
    """A source of tools."""

    def __init__(self, skills: ChosenSkills) -> None:
        pass

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        return Offer(())
