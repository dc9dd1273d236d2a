"""Who at a platform is which user of Home Assistant."""

import secrets
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass
from time import monotonic

from homeassistant.auth.models import User

from ...agent.encoding import Json, iso, plain
from ...agent.phrasebook import phrasebook_for
from ...environment import Environment
from ...language import TranslatedError
from ...store.key_values import KeyValueStore
from .platform import Address, Incoming

CODE_SECONDS = 600

_LEAST_LEFT_SECONDS = 120
_SENDER_SECONDS = 60
_BOT_SECONDS = 60
_MOST_OF_A_BOT = 10
_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # Without those that look alike.
_LENGTH = 8
_LONGEST_NAME = 80


@dataclass(frozen=True, slots=True)
class Paired:
    """A sender who has a user's rights."""

    bot_id: str
    sender: str
    name: str
    user_id: str
    time: float


@dataclass(frozen=True, slots=True)
class Offer:
    """A stranger's code. In a group it is not said, and only admins see it."""

    code: str
    bot_id: str
    sender: str
    name: str
    chat: Address
    said: str
    """The start of their newest message, by which an admin knows them in a group."""
    language: str
    until: float
    told: float

    @property
    def minutes(self) -> int:
        """Return how long it had left when it was last told."""
        return int((self.until - self.told + 1) // 60)


class Pairing:
    """Gives strangers codes, and keeps what admins have bound."""

    def __init__(self, env: Environment) -> None:
        self._hass = env.hass
        self._marks = KeyValueStore(env.database, "bot_pairing")
        self._paired: dict[str, Paired] = {}
        # Both are bounded by the bot's rate.
        self._offers: dict[str, Offer] = env.kept.setdefault("bot_offers", {})
        self._told: dict[tuple[str, str], deque[float]] = {}

    async def load(self) -> None:
        """Read the pairings."""
        self._paired = {key: Paired(**value) for key, value in (await self._marks.load()).items()}

    async def listing(self) -> Json:
        """Return the pairings, and the strangers who have lately mentioned a bot in a group."""
        oldest_first = sorted(self._paired.values(), key=lambda paired: paired.time)
        now = monotonic()
        return {
            "pairings": [await self.described(paired) for paired in oldest_first],
            "strangers": [
                {
                    "bot_id": o.bot_id,
                    "code": o.code,
                    "name": o.name,
                    "group": o.chat.id,
                    "said": o.said,
                }
                for o in self._offers.values()
                if o.chat.kind == "group" and o.until > now
            ],
        }

    async def described(self, paired: Paired) -> Json:
        """Return a pairing as admins see it."""
        user = await self._hass.auth.async_get_user(paired.user_id)
        since = iso(paired.time)
        return asdict(paired) | {"user_name": user.name if user else None, "time": since}

    async def user_of(self, bot_id: str, sender: str) -> User | None:
        """Return the active user that a sender is paired with."""
        paired = self._paired.get(_key(bot_id, sender))
        user = await self._hass.auth.async_get_user(paired.user_id) if paired else None
        return user if user and user.is_active else None

    def offer_for(self, bot_id: str, message: Incoming) -> Offer | None:
        """Return a stranger's code, or None if it is too soon to say it or it is a group."""
        now, chat = monotonic(), message.chat
        self._drop_offers(lambda offer: offer.until <= now)
        offer = self._offers.get(key := _key(bot_id, f"{chat.kind}:{message.sender}"))
        told = self._told.setdefault((bot_id, chat.kind), deque(maxlen=_MOST_OF_A_BOT))
        if offer and now - offer.told < _SENDER_SECONDS:
            return None
        if len(told) == told.maxlen and now - told[0] < _BOT_SECONDS:
            return None
        told.append(now)
        if offer and offer.until - now >= _LEAST_LEFT_SECONDS:
            code, until = offer.code, offer.until
        else:
            code = "".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH))
            until = now + CODE_SECONDS
        name, said = _short(message.sender_name), _short(message.text)
        language = phrasebook_for(said, self._hass.config.language).language
        offer = Offer(code, bot_id, message.sender, name, chat, said, language, until, now)
        self._offers[key] = offer
        return offer if chat.kind == "private" else None

    def take(self, code: str) -> Offer:
        """Use a code up, however it was typed."""
        typed = "".join(filter(str.isalnum, code)).upper()
        for key, offer in self._offers.items():
            if offer.code == typed and offer.until > monotonic():
                return self._offers.pop(key)
        raise TranslatedError("bots", "unknown_code")

    async def bind(self, offer: Offer, user: User) -> Paired:
        """Give an offer's sender the rights of `user`."""
        key = _key(offer.bot_id, offer.sender)
        paired = Paired(offer.bot_id, offer.sender, offer.name, user.id, time.time())
        await self._marks.save({key: asdict(paired)})
        self._paired[key] = paired
        self._drop_offers(lambda other: _key(other.bot_id, other.sender) == key)
        return paired

    async def revoke(self, which: Callable[[Paired], bool]) -> list[Paired]:
        """End some pairings, and return them."""
        gone = {key: paired for key, paired in self._paired.items() if which(paired)}
        if gone:
            await self._marks.save(dict.fromkeys(gone))
            self._paired = {key: p for key, p in self._paired.items() if key not in gone}
        return list(gone.values())

    def _drop_offers(self, which: Callable[[Offer], bool]) -> None:
        for key in [key for key, offer in self._offers.items() if which(offer)]:
            del self._offers[key]


def _key(bot_id: str, sender: str) -> str:
    return f"{bot_id}:{sender}"


def _short(text: str) -> str:
    return " ".join(plain(text[:1000]).split())[:_LONGEST_NAME]
