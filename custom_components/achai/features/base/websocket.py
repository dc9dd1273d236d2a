"""What every command's handler is wrapped in: the check of its caller, and its errors."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import Any

import probatio
from homeassistant.components.file_upload import process_uploaded_file
from homeassistant.components.websocket_api.connection import ActiveConnection
from homeassistant.components.websocket_api.const import WebSocketCommandHandler
from homeassistant.components.websocket_api.decorators import async_response, websocket_command
from homeassistant.config_entries import SIGNAL_CONFIG_ENTRY_CHANGED, ConfigEntry, ConfigEntryState
from homeassistant.core import Context, HomeAssistant, callback
from homeassistant.exceptions import HomeAssistantError, Unauthorized
from homeassistant.helpers.dispatcher import async_dispatcher_connect
from homeassistant.util import dt as dt_util

from ...agent.agent import Agent
from ...agent.answer import Answer, Status
from ...agent.encoding import Json, plain
from ...agent.entities import entity_of
from ...agent.request import Caller, Request
from ...agent.storage import StoreError
from ...const import DOMAIN
from ...language import TranslatedError, async_read
from ...language.loading import async_load
from .feature import AgentSettings, Shared, shared_of

_LOGGER = logging.getLogger(__name__)


ID = probatio.All(str, probatio.Length(min=1, max=200))
NUMBER = probatio.All(int, probatio.Range(min=0, max=2**53))
QUERY = probatio.All(str, probatio.Length(max=500))
LIMIT = {probatio.Optional("limit", default=50): probatio.All(int, probatio.Range(min=1, max=200))}

_LOOK_SECONDS = 60

type Command = WebSocketCommandHandler
type Fields = Mapping[Any, Any]


@dataclass(frozen=True, slots=True)
class CommandCall:
    """One message of a client."""

    hass: HomeAssistant
    shared: Shared
    connection: ActiveConnection
    fields: Json

    @property
    def entry(self) -> ConfigEntry:
        """Return Achai's entry."""
        return self.shared.entry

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
) -> Callable[[Callable[[CommandCall], Awaitable[Json | None]]], Command]:
    """Make the command `achai/<name>` of a function that returns its result."""

    def decorate(handler: Callable[[CommandCall], Awaitable[Json | None]]) -> Command:
        async def handle(hass: HomeAssistant, connection: ActiveConnection, message: Json) -> None:
            _check(connection, admin)
            await _load_languages(hass, message)
            try:
                result = await handler(
                    CommandCall(hass, shared_of(await _entry(hass)), connection, message)
                )
            except (TranslatedError, StoreError) as err:
                connection.send_error(
                    message["id"], *_code_and_message(err, _language(hass, message))
                )
            else:
                connection.send_result(message["id"], plain(result))

        return _declared(name, fields, async_response(handle))

    return decorate


def subscription(
    name: str, fields: Fields, *, admin: bool
) -> Callable[[Callable[[CommandCall], Awaitable[None]]], Command]:
    """Make a command whose function sends events, and is cancelled when the client leaves.

    If the function fails, the last event is `{"type": "error", "code", "message"}`.
    """

    def decorate(handler: Callable[[CommandCall], Awaitable[None]]) -> Command:
        async def run(hass: HomeAssistant, connection: ActiveConnection, message: Json) -> None:
            await _load_languages(hass, message)
            try:
                await handler(CommandCall(hass, shared_of(await _entry(hass)), connection, message))
            except Exception as err:  # noqa: BLE001  The client must not wait for ever.
                code, text = _code_and_message(err, _language(hass, message))
                event = {"type": "error", "code": code, "message": text}
                connection.send_event(message["id"], event)

        def handle(hass: HomeAssistant, connection: ActiveConnection, message: Json) -> None:
            _check(connection, admin)
            connection.send_result(message["id"])
            task = hass.async_create_background_task(run(hass, connection, message), name)
            connection.subscriptions[message["id"]] = task.cancel

        return _declared(name, fields, handle)

    return decorate


async def send_changes(
    call: CommandCall, signal: str, read: Callable[[CommandCall], Awaitable[list[Json]]]
) -> None:
    """Send an `items` event now, and whenever what `read` returns has changed.

    It reads again on the dispatcher's `signal`, after a reload, and once a minute.
    """
    hass, stale, sent = call.hass, asyncio.Event(), None

    @callback
    def wake(*_: object) -> None:
        stale.set()

    with ExitStack() as listening:
        listening.callback(async_dispatcher_connect(hass, signal, wake))
        listening.callback(async_dispatcher_connect(hass, SIGNAL_CONFIG_ENTRY_CHANGED, wake))
        while True:
            shared = shared_of(await _entry(hass))
            stale.clear()
            if (items := await read(replace(call, shared=shared))) != sent:
                call.send({"type": "items", "items": items, "now": dt_util.utcnow().isoformat()})
                sent = items
            with suppress(TimeoutError):
                await asyncio.wait_for(stale.wait(), _LOOK_SECONDS)


async def run_in_chat(
    call: CommandCall,
    chat: tuple[str, str],
    text: str,
    agent_id: str,
    ask: Callable[[Agent, Request], Awaitable[Answer]],
) -> Json:
    """Make a change to a schedule or a rule as a member's turn, in a chat where it can be undone.

    `chat` is its conversation id and title, and `agent_id` the subentry to prefer. The result is
    the response of `achai.ask`, with `chat_id`.
    """
    shared, chats = call.shared, call.shared.chats.listed
    fields = {
        "text": text,
        "agent_id": _scheduling_agent(call, agent_id),
        "conversation_id": chat[0],
    }
    agent, request = await shared.asking.request("panel", call.context, fields)
    is_new = await chats.id_of(request.chat_key(agent.id)) is None
    answer = await ask(agent, replace(request, language=call.language))
    chat_id = await chats.id_of(request.chat_key(agent.id))
    if is_new and chat_id:
        await chats.rename(chat_id, chat[1])
    response = answer.as_dict() | {"chat_id": chat_id}
    if answer.status is Status.FAILED and answer.results and not answer.results[0].speech:
        response["speech"] = answer.results[0].data.get("error", answer.speech)
    return response


def _scheduling_agent(call: CommandCall, preferred: str) -> str:
    for id_ in sorted(call.shared.agents, key=lambda id_: id_ != preferred):
        subentry, entity_id = call.entry.subentries.get(id_), entity_of(call.hass, id_)
        if (
            subentry
            and entity_id
            and call.hass.states.get(entity_id)
            and AgentSettings(id=id_, data=subentry.data).has_tools("schedules")
        ):
            return entity_id
    raise TranslatedError("panel", "no_schedule_agent")


def _declared(name: str, fields: Fields, handle: Command) -> Command:
    schema = {"type": f"{DOMAIN}/{name}", probatio.Optional("language"): ID, **fields}
    return websocket_command(schema)(handle)


def _check(connection: ActiveConnection, admin: bool) -> None:
    if admin and not connection.user.is_admin:
        raise Unauthorized


async def _entry(hass: HomeAssistant) -> ConfigEntry:
    for entry in hass.config_entries.async_entries(DOMAIN):
        await asyncio.sleep(0)  # A reload that was just scheduled takes the lock first.
        async with entry.setup_lock:
            if entry.state is ConfigEntryState.LOADED:
                return entry
    raise TranslatedError("panel", "not_loaded")


async def _load_languages(hass: HomeAssistant, message: Json) -> None:
    await async_load(hass.config.language)
    await async_read(_language(hass, message))


def _language(hass: HomeAssistant, message: Json) -> str:
    return str(message.get("language") or hass.config.language)


def _code_and_message(err: Exception, language: str) -> tuple[str, str]:
    if isinstance(err, HomeAssistantError):
        return err.translation_key or "home_assistant_error", str(err)
    if isinstance(err, StoreError):
        err = TranslatedError("panel", "store_failed", error=err)
    if not isinstance(err, TranslatedError):
        _LOGGER.error("A command failed", exc_info=err)
        err = TranslatedError("panel", "internal")
    return err.key, err.text(language)


async def take_upload(hass: HomeAssistant, file_id: str, most_bytes: int) -> tuple[str, bytes]:
    """Return the file's name and content, and delete it."""

    def take() -> tuple[str, bytes]:
        with process_uploaded_file(hass, file_id) as path:
            if path.stat().st_size > most_bytes:
                raise TranslatedError(
                    "panel", "upload_too_large", name=path.name, limit=most_bytes // 1_000_000
                )
            return path.name, path.read_bytes()

    try:
        return await hass.async_add_executor_job(take)
    except (ValueError, OSError) as err:
        raise TranslatedError("panel", "upload_gone") from err
