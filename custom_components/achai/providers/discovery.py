"""Find out, for the forms, where a server is, what it offers and whether a model works."""

import re
from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import Any

import aiohttp

from ..agent.encoding import Json, plain
from ..agent.messages import UserMessage
from ..agent.model import Fault, ModelError, Prompt, ToolSpec
from . import create_model
from .chat_completions import connect
from .faults import RefusedError
from .settings import Settings
from .transport import Transport
from .wire import as_count, as_object, as_objects, as_text

_LOOKUP_SECONDS = 20
_WINDOW_FIELDS = (
    ("context_length",),  # OpenRouter
    ("max_model_len",),  # vLLM
    ("context_window",),
    ("max_context_length",),
    ("token_limits", "context_window"),  # Ark
    ("meta", "n_ctx"),  # Not `n_ctx_train`, which is more than llama.cpp was started with.
)
_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|\btts\b|dall-e|moderation|transcribe")
_GREETING = Prompt(
    "Reply with one word.",
    [UserMessage("Hello")],
    # A server that cannot take tools should say so now, and not at the first command.
    [ToolSpec("time__now", "Tell the time.", {})],
)


@dataclass(frozen=True, slots=True)
class Server:
    """A server that answered."""

    base_url: str
    models: Mapping[str, int]
    """The models that it lists, each with its window, or 0 if it does not tell."""


async def find_server(
    session: aiohttp.ClientSession, data: Mapping[str, Any], base_urls: Sequence[str]
) -> Server:
    """Return the first of `base_urls` that is a server and takes the key, or raise `ModelError`."""
    settings = Settings.read(data)
    refusals = []
    for base_url in base_urls:
        transport = _connect(session, replace(settings, base_url=base_url))
        try:
            models = await _list_models(transport)
            if models is None:
                await _knock(transport)
            elif settings.vendor.key_path:
                await _check_key(transport, settings.vendor.key_path)
        except RefusedError as err:
            refusals.append(err)
        else:
            return Server(base_url, models or {})
    # "Not found" at a path that we guessed says the least.
    raise min(refusals, key=lambda err: err.fault is Fault.UNREACHABLE)


async def try_model(session: aiohttp.ClientSession, data: Mapping[str, Any]) -> None:
    """Raise `ModelError` unless the model begins to answer."""
    async with aclosing(create_model(session, data).stream(_GREETING)) as pieces:
        await anext(pieces)


async def reported_window(
    session: aiohttp.ClientSession, data: Mapping[str, Any], server: Server
) -> int:
    """Return the chosen model's window, or 0 if the server does not tell."""
    settings = Settings.read(data)
    window = 0
    if not settings.vendor.hosted:
        # llama.cpp tells here what one request may use, which can be a share of the whole.
        transport = _connect(session, settings)
        with suppress(ModelError):
            props = await transport.get("../props" if "/v1" in server.base_url else "props")
            window = _count_at(props, ("default_generation_settings", "n_ctx"))
    return window or server.models.get(settings.model, 0)


def _connect(session: aiohttp.ClientSession, settings: Settings) -> Transport:
    timeouts = replace(settings.timeouts, stall=_LOOKUP_SECONDS, total=_LOOKUP_SECONDS)
    return connect(session, replace(settings, timeouts=timeouts))


async def _list_models(transport: Transport) -> dict[str, int] | None:
    try:
        listing = await transport.get("models")
    except ModelError as err:
        if isinstance(err, RefusedError) or err.fault is Fault.SERVER:
            return None  # Even a refused key may be one that is only allowed to chat.
        raise
    listing = listing if isinstance(listing, list) else as_object(listing).get("data")
    if not isinstance(listing, list):
        return None
    return {
        plain(model["id"]): next(filter(None, (_count_at(model, at) for at in _WINDOW_FIELDS)), 0)
        for model in as_objects(listing)
        if _can_chat(model)
    }


def _can_chat(model: Json) -> bool:
    name = as_text(model.get("id"))
    parameters = model.get("supported_parameters")
    return bool(
        name
        and not _NOT_FOR_CHAT.search(name.lower())
        and model.get("status") != "Shutdown"
        and (not isinstance(parameters, list) or "tools" in parameters)
    )


async def _knock(transport: Transport) -> None:
    """Send an empty request, which costs nothing. How it is refused tells what is there."""
    try:
        async with transport.open("chat/completions", b"{}", transport.deadline()):
            return
    except RefusedError as err:
        if err.fault in (Fault.AUTH, Fault.UNREACHABLE) or err.status > 500:
            raise


async def _check_key(transport: Transport, path: str) -> None:
    try:
        await transport.get(path)
    except ModelError as err:
        if err.fault is Fault.AUTH:  # A proxy may lack the page. Trying the model settles it.
            raise


def _count_at(value: object, path: Sequence[str]) -> int:
    for key in path:
        value = as_object(value).get(key)
    return as_count(value)
