"""The one interface behind which every chat platform stands."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, NoReturn

import aiohttp

from ...language import TranslatedError


class Address(NamedTuple):
    """A chat, as its platform names it."""

    kind: Literal["private", "group"]
    id: str


class Named(bytes):
    """What `fetch` may return, where only the download tells a file's name."""

    name = ""


class IncomingFile(NamedTuple):
    """A picture or a file. Nothing is fetched for a sender who is not paired."""

    name: str
    fetch: Callable[[], Awaitable[bytes]]


@dataclass(frozen=True, slots=True)
class Incoming:
    """One message from a person."""

    id: str
    """The same each time that it is delivered."""
    chat: Address
    sender: str
    text: str
    """Without the mention of the bot. Empty, with no enclosures, if its kind cannot be read."""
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


class PlatformError(Exception):
    """Something did not go through. The cause is for users, and never holds a secret."""

    def __init__(self, cause: TranslatedError, *, lasting: bool = False, wait: float = 0) -> None:
        super().__init__(str(cause))
        self.cause = cause
        self.lasting = lasting
        """Connecting again cannot help until a person has acted."""
        self.wait = wait
        """The least seconds before the next try, where the platform asks for some."""


class Reply(ABC):
    """The answer to one message. Its methods are called one at a time."""

    async def show(self, text: str) -> None:  # noqa: B027  Not every platform streams.
        """Show the whole text so far. It may wait for its turn, and is skipped while it does."""

    @abstractmethod
    async def finish(self, text: str) -> None:
        """Deliver the final text, in as many messages as it takes."""


class Platform(ABC):
    """One bot's client. Whatever fails is raised as `PlatformError`."""

    settings: ClassVar[tuple[Setting, ...]]
    """The first names the bot at its platform."""

    def __init__(self, session: aiohttp.ClientSession, data: Mapping[str, Any]) -> None:
        """Make no request. `base_url` in `data` replaces the platform's own address."""
        self._session, self._data = session, data

    @abstractmethod
    async def check(self) -> None:
        """Try the credentials."""

    @abstractmethod
    async def listen(
        self, ready: Callable[[], None], heard: Callable[[Incoming], None]
    ) -> NoReturn:
        """Hold one connection, with its heartbeat and acknowledgements, until it is lost.

        `ready` is called once messages can arrive. Cancelling closes it, and leaves no task.
        """

    @abstractmethod
    def reply(self, to: Incoming) -> Reply:
        """Begin the answer to a message."""

    @abstractmethod
    async def send(self, chat: Address, text: str) -> None:
        """Say something that was not asked for, such as a reminder."""
