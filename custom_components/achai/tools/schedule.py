"""ScheduleTools."""

from ..agent.request import Request
from ..agent.toolbox import Offer
from ..schedule.scheduler import Scheduler


class ScheduleTools:
    """A source of tools."""

    def __init__(self, scheduler: Scheduler) -> None:
        pass

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        return Offer(())
