"""One server's connection, kept up by the one task that opens and closes it."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from homeassistant.helpers.importlib import async_import_module

from ...agent.encoding import Json
from ...agent.tool import Result
from ...const import DOMAIN
from ...environment import Environment
from ...language import TranslatedError
from .definition import Server
from .outcomes import CallError, NotSentError
from .redaction import Redactor
from .remote_tools import Listing, read_listing
from .results import read_result

if TYPE_CHECKING:
    from .wire.session import Session

_LOGGER = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 1.0
LAST_RETRY_SECONDS = 300.0
# Not every server can announce changes, and a dead one announces nothing. It is not a ping, as
# the least of servers ignore those.
RELIST_SECONDS = 300.0

_STEADY_SECONDS = 30
BETWEEN_LISTS_SECONDS = 0.2
_LONGEST_WAIT_OF_A_CALL = 10


class Connection:
    """Other tasks may call through it, but only its own enters and leaves the library's scopes."""

    def __init__(
        self,
        env: Environment,
        server: Server,
        changed: Callable[[Connection], Awaitable[None]] | None = None,
    ) -> None:
        self.server = server
        self.listing = Listing({})
        """The last one, kept while the server is away so that the prompt stays as it is."""
        self.cause: TranslatedError | None = None
        self.transport = server.transport
        self._env, self._changed = env, changed
        self._redactor = Redactor(server)
        self._listed: list[object] = []
        self._session: Session | None = None
        self._task: asyncio.Task[None] | None = None
        self._wake = asyncio.Event()
        self._tried = asyncio.Event()
        self._stopped = False

    @property
    def state(self) -> str:
        """Return a word for `achai.status`."""
        return "connected" if self._session else "failed" if self.cause else "connecting"

    def start(self) -> None:
        """Connect in the background."""
        self._task = self._env.hass.async_create_background_task(
            self._keep_up(), f"{DOMAIN} MCP {self.server.name}", eager_start=False
        )

    async def stop(self) -> None:
        """Return once the connection is closed and its processes are gone."""
        if self._task:
            if not self._stopped:  # A second cancellation would cut the closing short.
                self._stopped = True
                self._task.cancel()
            await asyncio.wait([self._task])
        self._tried.set()

    async def refresh(self) -> None:
        """List the tools again, or connect now, and return once that has been tried."""
        was_up = self._session is not None
        await self._next_try()
        if was_up and not self._session:  # It turned out to be lost, which is not yet a try.
            await self._next_try()

    async def _next_try(self) -> None:
        if not self._stopped:
            self._wake.set()
            await self._tried.wait()

    async def call(self, tool: str, arguments: Json, digest: str) -> Result:
        """Call a tool if it is still the one that the gate judged, or raise `CallError`."""
        try:
            raw = await self._send(tool, arguments, digest)
        except NotSentError:
            raw = await self._send(tool, arguments, digest)
        return await self._env.hass.async_add_executor_job(read_result, raw, self._redactor)

    async def _send(self, tool: str, arguments: Json, digest: str) -> Json:
        # Well within the call's deadline, at which it would be taken as perhaps having run.
        with suppress(TimeoutError):
            async with asyncio.timeout(min(_LONGEST_WAIT_OF_A_CALL, self.server.timeout / 3)):
                if not self._session or self._session.lost:
                    await self.refresh()
        if not self._session or self._session.lost:
            raise CallError(f"The server is not connected, so nothing ran. {self.cause or ''}")
        if (now := self.listing.tools.get(tool)) is None or now.digest != digest:
            raise CallError("The server has just changed or removed this tool, so nothing ran.")
        return await self._session.call(now, arguments)

    async def _keep_up(self) -> None:
        clock, delay = asyncio.get_running_loop().time, FIRST_RETRY_SECONDS
        while True:
            began = clock()
            try:
                await self._serve()
            except TranslatedError as cause:
                self.cause = cause
            except Exception as err:  # noqa: BLE001  # A traceback might quote a key.
                self.cause = TranslatedError("mcp", "failed", error=self._redactor.text(repr(err)))
            finally:
                was_up, self._session = self._session is not None, None
            if self._stopped:  # An error in closing has taken the cancellation's place.
                return
            _LOGGER.debug("The MCP server %s is away: %s", self.server.name, self.cause)
            if was_up and clock() - began > _STEADY_SECONDS:
                delay = FIRST_RETRY_SECONDS
            if was_up and delay == FIRST_RETRY_SECONDS:
                self.cause = None  # One restart is worth no repair, unless the next try fails.
            self._wake.clear()
            await self._announce()
            await self._rest(delay * random.uniform(0.8, 1.2))  # noqa: S311
            delay = min(2 * delay, LAST_RETRY_SECONDS)

    async def _serve(self) -> None:
        hass = self._env.hass
        try:
            # The package takes most of a second to import, which most homes never need.
            wire = await async_import_module(hass, f"{__package__}.wire.session")
        except ImportError as err:
            raise TranslatedError("mcp", "no_package", error=err) from None
        async with wire.connect(self.server, self._env.folder, self._wake.set) as session:
            self.transport = session.transport
            while True:
                self._wake.clear()
                if (listed := await session.list_tools()) != self._listed:
                    job = hass.async_add_executor_job(read_listing, listed, self._redactor)
                    self.listing, self._listed = await job, listed
                self._session, self.cause = session, None
                await self._announce()
                await asyncio.sleep(BETWEEN_LISTS_SECONDS)  # A server may announce in a loop.
                await self._rest(RELIST_SECONDS)

    async def _announce(self) -> None:
        if self._changed:
            await self._changed(self)
        self._tried.set()
        self._tried = asyncio.Event()

    async def _rest(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wake.wait()
