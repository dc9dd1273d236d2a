"""What the agent needs from storage."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from .messages import Message
from .receipts import Receipt, ReceiptStatus
from .request import ChatKey

MAX_TURNS = 100
"""The most turns of a chat that are loaded. Older ones stay in the database."""


class StoreError(Exception):
    """The database could not be read or written."""


class Method(StrEnum):
    """The last step of a compression."""

    PRUNE = "prune"
    DROP = "drop"
    FAST = "fast"
    ITERATIVE = "iterative"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """How a chat is compressed. Turns are numbered from 0, and the default changes nothing."""

    id: int = 0
    """Of the stored checkpoint that this is, or was made from."""
    method: Method = Method.DROP
    summary: str = ""
    summarised: int = 0
    """The summary tells of the turns before this one."""
    first_turn: int = 0
    """Where the window starts. The turns from `summarised` to here still await their summary."""
    pruned: tuple[int, int] = (0, 0)
    """A turn, and a message of it. The results before that are left out."""
    tokens_before: int = 0
    tokens_after: int = 0
    edits: int = 0
    """How often the chat's messages had been edited when it was loaded."""


@dataclass(frozen=True, slots=True)
class Chat:
    """A chat as a turn finds it."""

    id: int
    turns: tuple[tuple[Message, ...], ...]
    """The whole turns that are still in the model's window."""
    updated: float
    waiting: tuple[Receipt, ...] = ()
    checkpoint: Checkpoint = Checkpoint()
    """Its `first_turn` is the number of the first of `turns`."""


class Chats(Protocol):
    """Append-only transcripts."""

    async def open(self, key: ChatKey) -> Chat:
        """Load a chat, making it if need be."""

    async def find(self, chat_id: int) -> Chat | None:
        """Load a chat, unless it has been cleared."""

    async def turns(self, chat_id: int, start: int, end: int) -> Sequence[Sequence[Message]]:
        """Return the original turns with these numbers, `end` excluded."""

    async def append(
        self, chat_id: int, request_id: str, turns: Sequence[Sequence[Message]]
    ) -> None:
        """Add whole turns."""

    async def add_checkpoint(self, chat_id: int, checkpoint: Checkpoint) -> bool:
        """Put one in force, unless what it was made from has changed."""


class Receipts(Protocol):
    """The ledger of effects."""

    async def add(self, receipt: Receipt) -> None:
        """Commit a new receipt."""

    async def update(self, receipt: Receipt, expected: ReceiptStatus) -> bool:
        """Commit a change, unless the stored status is no longer `expected`."""
