"""Keep one server connected, and send calls to it."""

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
from .definition import Redactor, Server
from .messages import CallError, NotSentError, ToolList, read_result, read_tool_list

if TYPE_CHECKING:
    from .wire.session import Session

_LOGGER = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 1.0
LAST_RETRY_SECONDS = 300.0
# Tools are listed again this often, to notice dead servers and changes that were not announced.
# A ping would not do, as minimal servers ignore it.
RELIST_SECONDS = 300.0

_STEADY_SECONDS = 30
BETWEEN_LISTS_SECONDS = 0.2
_MAX_RECONNECT_WAIT = 10


class Connection:
    """One server's connection, which reconnects with a growing delay.

    Any task may call tools, but one background task opens and closes the session, as anyio
    requires its scopes to be left by the task that entered them.
    """

    def __init__(
        self,
        env: Environment,
        server: Server,
        changed: Callable[[Connection], Awaitable[None]] | None = None,
    ) -> None:
        self.server = server
        self.tool_list = ToolList({})
        """Kept while the server is down, so that the prompt does not change."""
        self.error: TranslatedError | None = None
        self.transport = server.transport
        self._env, self._changed = env, changed
        self._redactor = Redactor(server)
        self._listed: list[object] = []
        self._session: Session | None = None
        self._task: asyncio.Task[None] | None = None
        self._wake = asyncio.Event()  # Set to make the task reconnect or list the tools now.
        self._tried = asyncio.Event()  # Set, and replaced, each time that it has done so.
        self._stopped = False

    @property
    def state(self) -> str:
        """Return a word for `achai.status`."""
        return "connected" if self._session else "failed" if self.error else "connecting"

    def start(self) -> None:
        """Connect in the background."""
        self._task = self._env.hass.async_create_background_task(
            self._reconnect_forever(), f"{DOMAIN} MCP {self.server.name}", eager_start=False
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
        if was_up and not self._session:  # That found the session dead, so now connect anew.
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
        # Give up well before the call's deadline, after which its outcome would count as unknown.
        with suppress(TimeoutError):
            async with asyncio.timeout(min(_MAX_RECONNECT_WAIT, self.server.timeout / 3)):
                if not self._session or self._session.lost:
                    await self.refresh()
        if not self._session or self._session.lost:
            raise CallError(f"The server is not connected, so nothing ran. {self.error or ''}")
        if (now := self.tool_list.tools.get(tool)) is None or now.digest != digest:
            raise CallError("The server has just changed or removed this tool, so nothing ran.")
        return await self._session.call(now, arguments)

    async def _reconnect_forever(self) -> None:
        clock, delay = asyncio.get_running_loop().time, FIRST_RETRY_SECONDS
        while True:
            began = clock()
            try:
                await self._serve()
            except TranslatedError as error:
                self.error = error
            except Exception as err:  # noqa: BLE001  # A traceback might quote a key.
                self.error = TranslatedError("mcp", "failed", error=self._redactor.text(repr(err)))
            finally:
                was_up, self._session = self._session is not None, None
            if self._stopped:  # An error while closing replaced the `CancelledError`.
                return
            _LOGGER.debug("The MCP server %s is down: %s", self.server.name, self.error)
            if was_up and clock() - began > _STEADY_SECONDS:
                delay = FIRST_RETRY_SECONDS
            if was_up and delay == FIRST_RETRY_SECONDS:
                self.error = None  # Raise no repair unless reconnecting fails too.
            self._wake.clear()
            await self._notify()
            await self._sleep(delay * random.uniform(0.8, 1.2))  # noqa: S311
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
                    job = hass.async_add_executor_job(read_tool_list, listed, self._redactor)
                    self.tool_list, self._listed = await job, listed
                self._session, self.error = session, None
                await self._notify()
                await asyncio.sleep(BETWEEN_LISTS_SECONDS)  # In case it announces nonstop.
                await self._sleep(RELIST_SECONDS)

    async def _notify(self) -> None:
        if self._changed:
            await self._changed(self)
        self._tried.set()
        self._tried = asyncio.Event()

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wake.wait()
