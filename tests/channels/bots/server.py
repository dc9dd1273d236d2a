"""What each platform's loopback server offers, so that one suite can run against all."""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Self

from aiohttp import web
from aiohttp.test_utils import TestServer

HOST = "127.0.0.1"


@dataclass
class Shown:
    """A message of the bot, as a person sees it."""

    chat: str
    text: str
    finished: bool = True
    drafts: list[str] = field(default_factory=list)
    """What it read while it streamed."""


async def until(condition, seconds=10):
    """Wait for something that happens in the background, and return it."""
    async with asyncio.timeout(seconds):
        while not (found := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return found


class PlatformServer(ABC):
    """Use as `async with`. It refuses what its platform refuses, and notes that in `rejections`."""

    platform: ClassVar[str]
    streams: ClassVar[bool]
    has_tokens: ClassVar[bool]
    has_files: ClassVar[bool] = True

    def __init__(self) -> None:
        self.url = ""
        self.shown: list[Shown] = []
        self.rejections: list[str] = []
        """How the client broke the protocol or a limit. A wrong or expired key is no such break."""
        self.sockets: list[web.WebSocketResponse] = []
        """The connections that are open and logged in, the newest last."""
        self.logins = self.heartbeats = self.tokens_issued = 0
        """A resumed session counts as a login."""
        self.down = False
        """While set, every request and handshake gets a 503."""
        self.deaf = False
        """While set, heartbeats get no answer."""

    @property
    @abstractmethod
    def data(self) -> dict[str, str]:
        """Return a `bot` subentry's `platform`, credentials and `base_url`."""

    @abstractmethod
    def routes(self, app: web.Application) -> None:
        """Add the platform's API and WebSocket."""

    def hasten(self, monkeypatch) -> None:
        """Make heartbeats come about every 0.1 s, and a missed one be noticed as soon."""
        raise NotImplementedError

    async def set_up(self, hass, monkeypatch) -> None:  # noqa: B027
        """Start Home Assistant's integration, if the platform is reached through one."""

    async def tear_down(self) -> None:  # noqa: B027
        """Stop that integration."""

    @abstractmethod
    async def say(self, sender, text, *, group=None, mention=True, picture=None, id_=None) -> str:
        """Deliver a message, and return its id. With `id_`, deliver that one again.

        A private chat's `Shown.chat` is `sender`, and a group's is `group`. A message that the
        platform would not deliver, such as one with no mention, is not sent.
        """

    def expire_tokens(self) -> None:
        """Refuse every access token that has been issued."""
        raise NotImplementedError

    def texts(self, chat: str) -> list[str]:
        return [shown.text for shown in self.shown if shown.chat == chat and shown.finished]

    async def drop(self) -> None:
        for socket in list(self.sockets):
            await socket.close(code=1011)

    async def __aenter__(self) -> Self:
        @web.middleware
        async def outage(request, handler):
            return web.Response(status=503) if self.down else await handler(request)

        app = web.Application(middlewares=[outage])
        self.routes(app)
        self._server = TestServer(app, host=HOST)
        await self._server.start_server()
        self.url = f"http://{HOST}:{self._server.port}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.tear_down()
        await self.drop()
        await self._server.close()
