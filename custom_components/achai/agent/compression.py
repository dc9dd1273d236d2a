"""Keeps a chat inside its window."""

from .background import Background
from .model import Model
from .records import Chats


class Compressor:
    """For one agent."""

    def __init__(
        self, chats: Chats, background: Background, model: Model | None, mode: str
    ) -> None:
        pass

    async def stop(self) -> None:
        """End the work in the background."""
