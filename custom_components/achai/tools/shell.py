"""ShellTools."""

from ..agent.request import Request
from ..agent.toolbox import Offer
from ..skills.chosen import ChosenSkills
from ..workspace.shell import Shell


class ShellTools:
    """A source of tools."""

    def __init__(self, shell: Shell, skills: ChosenSkills) -> None:
        pass

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        return Offer(())
