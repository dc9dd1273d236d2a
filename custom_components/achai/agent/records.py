"""What the agent needs from storage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from .messages import Message
from .receipts import Receipt, ReceiptStatus
from .request import ChatKey

MAX_TURNS = 100
"""The most turns of a chat that are loaded. Older ones stay in the database."""


class StoreError(Exception):
    """The database could not be read or written."""


@dataclass(frozen=True, slots=True)
class Chat:
    """A chat as a turn finds it."""

    id: int
    turns: tuple[tuple[Message, ...], ...]
    """The whole turns that are still in the model's window."""
    updated: float
    waiting: tuple[Receipt, ...] = ()


class Chats(Protocol):
    """Append-only transcripts."""

    async def open(self, key: ChatKey) -> Chat:
        """Load a chat, making it if need be."""

    async def append(
        self, chat_id: int, request_id: str, turns: Sequence[Sequence[Message]], keep: int | None
    ) -> None:
        """Add whole turns. With `keep`, only that many of the newest stay in the window."""


class Receipts(Protocol):
    """The ledger of effects."""

    async def add(self, receipt: Receipt) -> None:
        """Commit a new receipt."""

    async def update(self, receipt: Receipt, expected: ReceiptStatus) -> bool:
        """Commit a change, unless the stored status is no longer `expected`."""
