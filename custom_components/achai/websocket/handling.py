"""What every command's handler is wrapped in: the check of its caller, and its errors."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import probatio
from homeassistant.components.websocket_api.connection import ActiveConnection
from homeassistant.components.websocket_api.const import WebSocketCommandHandler
from homeassistant.components.websocket_api.decorators import async_response, websocket_command
from homeassistant.config_entries import ConfigEntryState
from homeassistant.core import Context, HomeAssistant
from homeassistant.exceptions import HomeAssistantError, Unauthorized

from ..agent.encoding import Json, plain
from ..agent.records import StoreError
from ..agent.request import Caller
from ..const import DOMAIN
from ..problems import CauseError, Causes
from ..runtime import AchaiConfigEntry, Runtime

_LOGGER = logging.getLogger(__name__)

CAUSES = Causes(__file__)

ID = probatio.All(str, probatio.Length(min=1, max=200))
NUMBER = probatio.All(int, probatio.Range(min=0, max=2**53))
QUERY = probatio.All(str, probatio.Length(max=500))
LIMIT = {probatio.Optional("limit", default=50): probatio.All(int, probatio.Range(min=1, max=200))}

type Command = WebSocketCommandHandler
type Fields = Mapping[Any, Any]


@dataclass(frozen=True, slots=True)
class Asked:
    """One message of a client."""

    hass: HomeAssistant
    entry: AchaiConfigEntry
    connection: ActiveConnection
    fields: Json

    @property
    def runtime(self) -> Runtime:
        """Return the loaded integration."""
        return self.entry.runtime_data

    @property
    def caller(self) -> Caller:
        """Return who is logged in."""
        return Caller(self.connection.user)

    @property
    def is_admin(self) -> bool:
        """Return whether that is an admin."""
        return self.connection.user.is_admin

    @property
    def context(self) -> Context:
        """Return a new context in their name."""
        return self.connection.context(self.fields)

    @property
    def language(self) -> str:
        """Return the client's language."""
        return _language(self.hass, self.fields)

    def send(self, event: Json) -> None:
        """Send an event of a subscription."""
        self.connection.send_event(self.fields["id"], plain(event))


def command(
    name: str, fields: Fields, *, admin: bool
) -> Callable[[Callable[[Asked], Awaitable[Json | None]]], Command]:
    """Make the command `achai/<name>` of a function that returns its result."""

    def decorate(handler: Callable[[Asked], Awaitable[Json | None]]) -> Command:
        async def handle(hass: HomeAssistant, connection: ActiveConnection, message: Json) -> None:
            _check(connection, admin)
            try:
                result = await handler(Asked(hass, await _entry(hass), connection, message))
            except (CauseError, StoreError) as err:
                connection.send_error(message["id"], *_worded(err, _language(hass, message)))
            else:
                connection.send_result(message["id"], plain(result))

        return _declared(name, fields, async_response(handle))

    return decorate


def subscription(
    name: str, fields: Fields, *, admin: bool
) -> Callable[[Callable[[Asked], Awaitable[None]]], Command]:
    """Make a command whose function sends events, and is cancelled when the client leaves.

    If the function fails, the last event is `{"type": "error", "code", "message"}`.
    """

    def decorate(handler: Callable[[Asked], Awaitable[None]]) -> Command:
        async def run(hass: HomeAssistant, connection: ActiveConnection, message: Json) -> None:
            try:
                await handler(Asked(hass, await _entry(hass), connection, message))
            except Exception as err:  # noqa: BLE001  The client must not wait for ever.
                code, text = _worded(err, _language(hass, message))
                event = {"type": "error", "code": code, "message": text}
                connection.send_event(message["id"], event)

        def handle(hass: HomeAssistant, connection: ActiveConnection, message: Json) -> None:
            _check(connection, admin)
            connection.send_result(message["id"])
            task = hass.async_create_background_task(run(hass, connection, message), name)
            connection.subscriptions[message["id"]] = task.cancel

        return _declared(name, fields, handle)

    return decorate


def _declared(name: str, fields: Fields, handle: Command) -> Command:
    schema = {"type": f"{DOMAIN}/{name}", probatio.Optional("language"): ID, **fields}
    return websocket_command(schema)(handle)


def _check(connection: ActiveConnection, admin: bool) -> None:
    if admin and not connection.user.is_admin:
        raise Unauthorized


async def _entry(hass: HomeAssistant) -> AchaiConfigEntry:
    for entry in hass.config_entries.async_entries(DOMAIN):
        await asyncio.sleep(0)  # A reload that was just scheduled takes the lock first.
        async with entry.setup_lock:
            if entry.state is ConfigEntryState.LOADED:
                return entry
    raise CAUSES("not_loaded")


def _language(hass: HomeAssistant, message: Json) -> str:
    return str(message.get("language") or hass.config.language)


def _worded(err: Exception, language: str) -> tuple[str, str]:
    if isinstance(err, HomeAssistantError):
        return err.translation_key or "home_assistant_error", str(err)
    if isinstance(err, StoreError):
        err = CAUSES("store_failed", error=err)
    if not isinstance(err, CauseError):
        _LOGGER.error("A command failed", exc_info=err)
        err = CAUSES("internal")
    return err.key, err.text(language)
