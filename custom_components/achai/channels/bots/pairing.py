"""Which platform account is which HA user, and which chats a bot may send to.

An unknown sender gets a short-lived code. An admin pairs that code with a user, and from then on
the sender has that user's rights.
"""

import secrets
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass
from time import monotonic
from typing import Literal

from homeassistant.auth.models import User

from ...agent.encoding import Json, iso, plain
from ...agent.phrasebook import phrasebook_for
from ...environment import Environment
from ...language import TranslatedError
from ...store.database import Database
from ...store.key_values import KeyValueStore
from .platforms.base import ChatAddress, IncomingMessage

CODE_SECONDS = 600

_MIN_LEFT_SECONDS = 120  # A code with less time left is replaced instead of sent again.
# Codes are sent at most once a minute to a sender, and ten times a minute by a bot.
_SENDER_SECONDS = 60
_BOT_SECONDS = 60
_MAX_CODES_PER_BOT = 10
_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # Without characters that look alike.
_LENGTH = 8
_LONGEST_NAME = 80

_MAX_CHATS_PER_BOT = 200


@dataclass(frozen=True, slots=True)
class Pairing:
    """A sender who has a user's rights."""

    bot_id: str
    sender: str
    name: str
    user_id: str
    time: float


@dataclass(frozen=True, slots=True)
class PairingCode:
    """An unpaired sender's code. It is never sent to a group: there, only admins see it."""

    code: str
    bot_id: str
    sender: str
    name: str
    chat: ChatAddress
    said: str
    """The start of their newest message, by which an admin knows them in a group."""
    language: str
    until: float
    sent: float

    @property
    def minutes(self) -> int:
        """Return how long it was still valid when it was last sent."""
        return int((self.until - self.sent + 1) // 60)


class Pairings:
    """Issues codes to unpaired senders, and stores the pairings that admins make."""

    def __init__(self, env: Environment) -> None:
        self._hass = env.hass
        self._store = KeyValueStore(env.database, "bot_pairing")
        self._pairings: dict[str, Pairing] = {}
        # The rate limit on codes keeps both of these small.
        self._codes: dict[str, PairingCode] = env.kept.setdefault("bot_offers", {})
        self._sent: dict[tuple[str, str], deque[float]] = {}

    async def load(self) -> None:
        """Read the pairings."""
        self._pairings = {
            key: Pairing(**value) for key, value in (await self._store.load()).items()
        }

    async def overview(self) -> Json:
        """Return the pairings, and the strangers who have lately mentioned a bot in a group."""
        oldest_first = sorted(self._pairings.values(), key=lambda pairing: pairing.time)
        now = monotonic()
        return {
            "pairings": [await self.describe(pairing) for pairing in oldest_first],
            "strangers": [
                {
                    "bot_id": o.bot_id,
                    "code": o.code,
                    "name": o.name,
                    "group": o.chat.id,
                    "said": o.said,
                }
                for o in self._codes.values()
                if o.chat.kind == "group" and o.until > now
            ],
        }

    async def describe(self, pairing: Pairing) -> Json:
        """Return a pairing as admins see it."""
        user = await self._hass.auth.async_get_user(pairing.user_id)
        since = iso(pairing.time)
        return asdict(pairing) | {"user_name": user.name if user else None, "time": since}

    async def user_of(self, bot_id: str, sender: str) -> User | None:
        """Return the active user that a sender is paired with."""
        pairing = self._pairings.get(_key(bot_id, sender))
        user = await self._hass.auth.async_get_user(pairing.user_id) if pairing else None
        return user if user and user.is_active else None

    def code_for(self, bot_id: str, message: IncomingMessage) -> PairingCode | None:
        """Issue a code, and return it if it may be sent: in private, and within the rate limits."""
        now, chat = monotonic(), message.chat
        self._drop_codes(lambda issued: issued.until <= now)
        issued = self._codes.get(key := _key(bot_id, f"{chat.kind}:{message.sender}"))
        sent = self._sent.setdefault((bot_id, chat.kind), deque(maxlen=_MAX_CODES_PER_BOT))
        if issued and now - issued.sent < _SENDER_SECONDS:
            return None
        if len(sent) == sent.maxlen and now - sent[0] < _BOT_SECONDS:
            return None
        sent.append(now)
        if issued and issued.until - now >= _MIN_LEFT_SECONDS:
            code, until = issued.code, issued.until
        else:
            code = "".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH))
            until = now + CODE_SECONDS
        name, said = _short(message.sender_name), _short(message.text)
        language = phrasebook_for(said, self._hass.config.language).language
        issued = PairingCode(code, bot_id, message.sender, name, chat, said, language, until, now)
        self._codes[key] = issued
        return issued if chat.kind == "private" else None

    def take(self, code: str) -> PairingCode:
        """Use a code up, however it was typed."""
        typed = "".join(filter(str.isalnum, code)).upper()
        for key, issued in self._codes.items():
            if issued.code == typed and issued.until > monotonic():
                return self._codes.pop(key)
        raise TranslatedError("bots", "unknown_code")

    async def bind(self, issued: PairingCode, user: User) -> Pairing:
        """Give a code's sender the rights of `user`."""
        key = _key(issued.bot_id, issued.sender)
        pairing = Pairing(issued.bot_id, issued.sender, issued.name, user.id, time.time())
        await self._store.save({key: asdict(pairing)})
        self._pairings[key] = pairing
        self._drop_codes(lambda other: _key(other.bot_id, other.sender) == key)
        return pairing

    async def revoke(self, which: Callable[[Pairing], bool]) -> list[Pairing]:
        """End some pairings, and return them."""
        gone = {key: pairing for key, pairing in self._pairings.items() if which(pairing)}
        if gone:
            await self._store.save(dict.fromkeys(gone))
            self._pairings = {key: p for key, p in self._pairings.items() if key not in gone}
        return list(gone.values())

    def _drop_codes(self, which: Callable[[PairingCode], bool]) -> None:
        for key in [key for key, issued in self._codes.items() if which(issued)]:
            del self._codes[key]


def _key(bot_id: str, sender: str) -> str:
    return f"{bot_id}:{sender}"


def _short(text: str) -> str:
    return " ".join(plain(text[:1000]).split())[:_LONGEST_NAME]


@dataclass(frozen=True, slots=True)
class KnownChat:
    """A private chat of a paired sender, or a group in which one has mentioned the bot."""

    bot_id: str
    kind: Literal["private", "group"]
    id: str
    sender: str
    """Who wrote there first."""
    name: str
    """The name of that sender's HA user."""

    @property
    def address(self) -> ChatAddress:
        """Return the chat's kind and id."""
        return ChatAddress(self.kind, self.id)

    @property
    def key(self) -> str:
        """Return an id that is unique among the chats of all bots."""
        return f"{self.bot_id}:{self.kind}:{self.id}"


class KnownChats:
    """The chats that bots may send to. `changed` is called when one is added or removed."""

    def __init__(self, database: Database, changed: Callable[[], None]) -> None:
        self._store, self._changed = KeyValueStore(database, "bot_chat"), changed
        self._chats: dict[str, KnownChat] = {}

    async def load(self) -> None:
        """Read the chats from the database."""
        self._chats = {key: KnownChat(**chat) for key, chat in (await self._store.load()).items()}

    def of(self, bot_id: str) -> list[KnownChat]:
        """Return one bot's chats."""
        return [chat for chat in self._chats.values() if chat.bot_id == bot_id]

    async def add(self, chat: KnownChat) -> None:
        """Add a chat, if it is new and the bot is below its limit."""
        if chat.key not in self._chats and len(self.of(chat.bot_id)) < _MAX_CHATS_PER_BOT:
            await self._store.save({chat.key: asdict(chat)}, may_wait=True)
            self._chats[chat.key] = chat
            self._changed()

    async def forget(self, which: Callable[[KnownChat], bool]) -> None:
        """Remove the chats that match."""
        if gone := [key for key, chat in self._chats.items() if which(chat)]:
            await self._store.save(dict.fromkeys(gone))
            self._chats = {key: chat for key, chat in self._chats.items() if key not in gone}
            self._changed()
