"""What the platforms share whose connection belongs to one of Home Assistant's integrations."""

import asyncio
import logging
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack, suppress
from typing import Any, ClassVar, NoReturn, Self

from homeassistant.core import Event, EventOrigin, HomeAssistant, callback
from homeassistant.helpers.aiohttp_client import async_get_clientsession

from .base import IncomingMessage, PlatformClient, PlatformError, Reply

_LOGGER = logging.getLogger(__name__)

CHECK_SECONDS = 1.0
REQUEST_SECONDS = 30

_CHECKS_PER_REPORT = 15
_CHECKS_BEFORE_SENDING = 15
_MAX_QUEUED = 500


class NotRunningError(PlatformError):
    """The integration is set up but does not run, as during a start or a reload."""

    def __init__(self, name: str) -> None:
        super().__init__("integration_not_running", name=name)


class WholeReply(Reply):
    """An answer that is sent when it is complete."""

    def __init__(self, send: Callable[[str], Awaitable[None]]) -> None:
        self._send = send

    async def finish(self, text: str) -> None:
        """Send it."""
        await self._send(text)


class IntegrationClient(PlatformClient):
    """Hears an integration's events. `check` makes no request, and says whether it runs."""

    events: ClassVar[tuple[str, ...]]

    def __init__(self, hass: HomeAssistant, data: Mapping[str, Any]) -> None:
        super().__init__(async_get_clientsession(hass), data)
        self._hass = hass
        self._account: str = data[self.settings[0].key]

    @classmethod
    def create(cls, hass: HomeAssistant, data: Mapping[str, Any]) -> Self:
        """Return the client for a bot's settings."""
        return cls(hass, data)

    @classmethod
    @abstractmethod
    def accounts(cls, hass: HomeAssistant) -> dict[str, str]:
        """Return the name of each account that the integration has, by its id."""

    @abstractmethod
    def _is_ours(self, data: Mapping[str, Any]) -> bool:
        """Return whether an event is meant for this bot."""

    @abstractmethod
    async def _read(self, data: Mapping[str, Any]) -> IncomingMessage | None:
        """Return an event's message, unless it is to be ignored."""

    async def listen(
        self, on_ready: Callable[[], None], on_message: Callable[[IncomingMessage], None]
    ) -> NoReturn:
        """Listen even while the integration is down: its backlog comes before it has loaded."""
        queue = asyncio.Queue[Mapping[str, Any]](_MAX_QUEUED)

        @callback
        def heard(event: Event) -> None:
            if _is_from_integration(event) and self._is_ours(event.data) and not queue.full():
                queue.put_nowait(event.data)

        with ExitStack() as stack:
            for name in self.events:
                stack.callback(self._hass.bus.async_listen(name, heard))
            await self._wait_until_running()
            on_ready()
            while True:
                data = None
                with suppress(TimeoutError):
                    async with asyncio.timeout(5 * CHECK_SECONDS):
                        data = await queue.get()
                if await self._wait_until_running():
                    on_ready()
                try:
                    if data and (message := await self._read(data)):
                        on_message(message)
                except PlatformError as err:
                    _LOGGER.warning("A bot ignores a message: %s", err)

    async def _wait_until_running(self) -> bool:
        """Wait for as long as it takes, and return whether there was an outage."""
        failures = 0
        while True:
            try:
                await self.check()
            except PlatformError as err:
                if self._hass.is_running and failures % _CHECKS_PER_REPORT == 0:
                    self.on_outage(err)
                failures += 1
                await asyncio.sleep(CHECK_SECONDS)
            else:
                return failures > 0

    async def _wait_to_send(self) -> None:
        """Give the integration a moment to start, so that a reminder outlasts a restart."""
        for _ in range(_CHECKS_BEFORE_SENDING):
            with suppress(NotRunningError):
                return await self.check()
            await asyncio.sleep(CHECK_SECONDS)
        return await self.check()


def _is_from_integration(event: Event) -> bool:
    """Tell an integration's own event from a copy.

    Any member's phone can fire any event. Such an event is remote or names its user, and one
    that an automation passes on has a parent.
    """
    context = event.context
    return event.origin is EventOrigin.local and not context.user_id and not context.parent_id
