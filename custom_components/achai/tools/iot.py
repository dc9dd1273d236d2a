"""Read and set MQTT devices."""

from ..agent.request import Request
from ..agent.toolbox import Offer
from ..home.index import HomeIndex
from ..iot.hub import IotHub


class IotTools:
    """A source of tools."""

    def __init__(self, hub: IotHub, index: HomeIndex) -> None:
        pass

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        return Offer(())
