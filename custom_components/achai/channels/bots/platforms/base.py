"""The interface that every chat platform implements, and the messages that pass through it."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, NoReturn, Self

import aiohttp
from homeassistant.core import HomeAssistant
from homeassistant.helpers.aiohttp_client import async_get_clientsession

from ....language import TranslatedError, tables

COMMAND_WORDS = [found["commands"] for found in tables("bots").values() if "commands" in found]
"""The chat commands' words in each language, by command."""


class ChatAddress(NamedTuple):
    """A chat's kind, and its id at the platform."""

    kind: Literal["private", "group"]
    id: str


class NamedBytes(bytes):
    """A file's bytes with its name, for platforms that give the name only with the download."""

    name = ""


class IncomingFile(NamedTuple):
    """A picture or a file. Nothing is fetched for a sender who is not paired."""

    name: str
    fetch: Callable[[], Awaitable[bytes]]


@dataclass(frozen=True, slots=True)
class IncomingMessage:
    """One message from a person."""

    id: str
    """The same each time that it is delivered."""
    chat: ChatAddress
    sender: str
    text: str
    """Without the mention of the bot. An unsupported message has no text and no files."""
    sender_name: str = ""
    mentioned: bool = False
    sent: float | None = None
    """In Unix seconds, if the platform tells."""
    files: tuple[IncomingFile, ...] = ()
    token: str = field(default="", repr=False)
    """What else the platform needs in order to reply."""


class Setting(NamedTuple):
    """A field of the form. Its label is in the translations, under the platform's step."""

    key: str
    secret: bool = False
    choices: tuple[str, ...] = ()
    """If given, it is one of these, by default the first."""


class PlatformError(TranslatedError):
    """A connection or a message failed. `key` is in `bots.toml`, and no value holds a secret."""

    def __init__(
        self, key: str, /, *, permanent: bool = False, wait: float = 0, **values: object
    ) -> None:
        super().__init__("bots", key, **values)
        self.permanent = permanent
        """Reconnecting cannot help until a person has acted."""
        self.wait = wait
        """Seconds that the platform asks us to wait before trying again."""


class Reply(ABC):
    """The answer to one message. Its methods are called one at a time."""

    async def show(self, text: str) -> None:  # noqa: B027  Not every platform streams.
        """Show the whole text so far. Drafts that come while this waits are skipped."""

    @abstractmethod
    async def finish(self, text: str) -> None:
        """Deliver the final text, in as many messages as it takes."""


class PlatformClient(ABC):
    """One bot's client. Whatever fails is raised as `PlatformError`."""

    settings: ClassVar[tuple[Setting, ...]]
    """The fields of its form. The first identifies the bot at the platform."""

    def __init__(self, session: aiohttp.ClientSession, data: Mapping[str, Any]) -> None:
        """Make no request. `base_url` in `data` replaces the platform's own address."""
        self._session, self._data = session, data
        self.on_outage: Callable[[PlatformError], None] = lambda _: None
        """Called now and then during an outage that `listen` waits out instead of raising."""

    @classmethod
    def create(cls, hass: HomeAssistant, data: Mapping[str, Any]) -> Self:
        """Return the client for a bot's settings."""
        return cls(async_get_clientsession(hass), data)

    @abstractmethod
    async def check(self) -> None:
        """Try the credentials."""

    @abstractmethod
    async def listen(
        self, on_ready: Callable[[], None], on_message: Callable[[IncomingMessage], None]
    ) -> NoReturn:
        """Hold one connection, with its heartbeat and acknowledgements, until it is lost.

        `on_ready` is called once messages can arrive. Cancelling closes it, and leaves no task.
        """

    @abstractmethod
    def reply(self, to: IncomingMessage) -> Reply:
        """Begin the answer to a message."""

    @abstractmethod
    async def send(self, chat: ChatAddress, text: str) -> None:
        """Send a message that is not a reply, such as a reminder."""
