"""What the agent needs from storage."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from .effects import Level
from .messages import Message
from .receipts import Receipt, ReceiptStatus
from .request import ChatKey, Redo
from .trace import Record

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
    """The id of the stored checkpoint that this is, or was made from."""
    method: Method = Method.DROP
    summary: str = ""
    summarised: int = 0
    """The summary covers the turns before this one."""
    first_turn: int = 0
    """Where the window starts. The turns from `summarised` to here still await their summary."""
    pruned: tuple[int, int] = (0, 0)
    """The numbers of a turn and of a message in it. Tool results before that are left out."""
    tokens_before: int = 0
    tokens_after: int = 0
    edits: int = 0
    """How often the chat's messages had been edited when it was loaded."""
    outside: bool = False
    """The summary was made from outside text."""


@dataclass(frozen=True, slots=True)
class Chat:
    """A chat as it is loaded at the start of a turn."""

    id: int
    turns: tuple[tuple[Message, ...], ...]
    """The whole turns that are still in the model's window."""
    updated: float
    waiting: tuple[Receipt, ...] = ()
    checkpoint: Checkpoint = Checkpoint()
    """Its `first_turn` is the number of the first of `turns`."""
    asked: float | None = None
    """When the turn of the newest waiting call was stored. Messages may have arrived since."""

    def asks(self, approval_id: str) -> bool:
        """Return whether this approval waits for the caller's own yes."""
        return any(r.approval_id == approval_id and r.level is Level.CONFIRM for r in self.waiting)


@dataclass(frozen=True, slots=True)
class Replaced:
    """What was done by the turns that a redo replaces."""

    receipts: tuple[Receipt, ...]
    edited: bool
    """The redo has other words than the turn that it replaces."""
    unrecorded: frozenset[str] = frozenset()
    """The tools that were called in turns so old that their receipts have been deleted."""


@dataclass(frozen=True, slots=True)
class Fork:
    """Where a new version of a turn branches off. Nothing has been changed in the store yet."""

    chat: Chat
    """The chat as it is up to that place."""
    parent: int | None
    """The message that the turn follows."""
    redo: Redo
    replaced: Replaced | None = None


class Branches(Protocol):
    """The versions of turns."""

    async def fork(self, chat_id: int, redo: Redo, request_id: str) -> Fork | None:
        """Return the place just before a turn, if the chat has that turn."""

    async def resume(self, asked: Receipt) -> Fork | None:
        """If an unfinished overwrite asked for this approval, return the place of the answer."""

    async def place(self, chat_id: int, fork: Fork, request_id: str, *, whole: bool) -> None:
        """Move the turn just stored to `fork`. It overwrites the old one only if `whole`."""

    async def carry_on(self, approved: Receipt, request_id: str) -> Replaced | None:
        """If it was a redo that asked, pass what it replaced on to the request that answers."""


class Chats(Protocol):
    """Append-only transcripts."""

    @property
    def versions(self) -> Branches:
        """Return the store of turns' versions."""

    async def open(self, key: ChatKey) -> Chat:
        """Load a chat, making it if need be."""

    async def find(self, chat_id: int) -> Chat | None:
        """Load a chat, unless it has been cleared."""

    async def turns(self, chat_id: int, start: int, end: int) -> Sequence[Sequence[Message]]:
        """Return the original turns with these numbers, `end` excluded."""

    async def append(
        self,
        chat_id: int,
        request_id: str,
        turns: Sequence[Sequence[Message]],
        *,
        trace: Record | None = None,
    ) -> None:
        """Add whole turns. The trace is the last one's."""

    async def save_draft(self, chat_id: int, request_id: str, turn: Sequence[Message]) -> None:
        """Keep a running turn as it is to be stored after a crash. `append` drops the draft."""

    async def add_checkpoint(self, chat_id: int, checkpoint: Checkpoint) -> bool:
        """Store a checkpoint and return True, unless what it was made from has changed."""


class Receipts(Protocol):
    """The store of receipts."""

    async def add(self, receipt: Receipt) -> None:
        """Commit a new receipt."""

    async def waiting(self, chat_id: int) -> Sequence[Receipt]:
        """Return the calls of a chat that wait for an approval."""

    async def update(self, receipt: Receipt, expected: ReceiptStatus) -> bool:
        """Commit a change, unless the stored status is no longer `expected`."""
