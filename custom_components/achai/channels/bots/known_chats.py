"""The chats that a bot may write to unasked."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Literal

from ...store.database import Database
from ...store.key_values import KeyValueStore
from .platform import Address

MOST_OF_A_BOT = 200


@dataclass(frozen=True, slots=True)
class KnownChat:
    """A private chat of a paired sender, or a group in which one has mentioned the bot."""

    bot_id: str
    kind: Literal["private", "group"]
    id: str
    sender: str
    """Who wrote there first."""
    name: str
    """Of that sender's user."""

    @property
    def address(self) -> Address:
        """Return it as its platform names it."""
        return Address(self.kind, self.id)

    @property
    def key(self) -> str:
        """Return what tells it from every other bot's chats too."""
        return _key(self.bot_id, self.address)


class KnownChats:
    """Kept in the database. `changed` is called when there is one more or one less."""

    def __init__(self, database: Database, changed: Callable[[], None]) -> None:
        self._marks, self._changed = KeyValueStore(database, "bot_chat"), changed
        self._chats: dict[str, KnownChat] = {}

    async def load(self) -> None:
        """Read them."""
        self._chats = {key: KnownChat(**chat) for key, chat in (await self._marks.load()).items()}

    def of(self, bot_id: str) -> list[KnownChat]:
        """Return one bot's."""
        return [chat for chat in self._chats.values() if chat.bot_id == bot_id]

    async def note(self, chat: KnownChat) -> None:
        """Add a chat, if it is new and there is room."""
        if chat.key not in self._chats and len(self.of(chat.bot_id)) < MOST_OF_A_BOT:
            await self._marks.save({chat.key: asdict(chat)}, may_wait=True)
            self._chats[chat.key] = chat
            self._changed()

    async def forget(self, which: Callable[[KnownChat], bool]) -> None:
        """Remove some."""
        if gone := [key for key, chat in self._chats.items() if which(chat)]:
            await self._marks.save(dict.fromkeys(gone))
            self._chats = {key: chat for key, chat in self._chats.items() if key not in gone}
            self._changed()


def _key(bot_id: str, address: Address) -> str:
    return f"{bot_id}:{address.kind}:{address.id}"
