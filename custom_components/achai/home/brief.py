"""What a model is told of the home."""

from ..agent.turn import Turn
from .describe import label
from .index import HomeIndex

_BUDGET = 2600


class Brief:
    """A context source."""

    def __init__(self, index: HomeIndex) -> None:
        self._index = index

    def fixed(self, turn: Turn) -> str:
        """List as many entities as fit."""
        home = self._index.view(turn.request.caller)
        text = "Devices:"
        for entity in home.catalog.get(home.catalog.entities):
            if len(text) > _BUDGET:
                return text + "\nThere are more: look them up with homeassistant__GetLiveContext."
            text += f"\n{label(home, entity)}"
        return text

    async def notes(self, turn: Turn) -> str:
        """Say where the speaker is."""
        here = self._index.view(turn.request.caller).here
        return f"The user is in: {here.name}." if here else ""
