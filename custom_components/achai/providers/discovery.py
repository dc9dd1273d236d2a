"""Find out, for the forms, where a server is, what it offers and whether a model works."""

from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import Any

import aiohttp

from ..agent.messages import UserMessage
from ..agent.model import Fault, ModelError, Prompt, ToolSpec
from . import PROTOCOLS, create_model
from .faults import RefusedError
from .protocol import Traits
from .settings import Settings
from .transport import Transport

_LOOKUP_SECONDS = 20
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
    models: Mapping[str, Traits]


async def find_server(
    session: aiohttp.ClientSession, data: Mapping[str, Any], base_urls: Sequence[str]
) -> Server:
    """Return the first of `base_urls` that is a server and takes the key, or raise `ModelError`."""
    settings = Settings.read(data)
    refusals = []
    for base_url in base_urls:
        transport = _connect(session, replace(settings, base_url=base_url))
        try:
            models = await PROTOCOLS[settings.vendor.protocol].list_models(transport, settings)
        except RefusedError as err:
            refusals.append(err)
        else:
            return Server(base_url, models)
    # "Not found" at a path that we guessed says the least.
    raise min(refusals, key=lambda err: err.fault is Fault.UNREACHABLE)


async def try_model(session: aiohttp.ClientSession, data: Mapping[str, Any]) -> None:
    """Raise `ModelError` unless the model begins to answer."""
    async with aclosing(create_model(session, data).stream(_GREETING)) as pieces:
        await anext(pieces)


async def reported_traits(
    session: aiohttp.ClientSession, data: Mapping[str, Any], server: Server
) -> Traits:
    """Return what the server tells about the chosen model."""
    settings = Settings.read(data)
    listed = server.models.get(settings.model, Traits())
    told = Traits()
    if describe := PROTOCOLS[settings.vendor.protocol].describe:
        with suppress(ModelError):
            told = await describe(_connect(session, settings), settings)
    vision = listed.vision if told.vision is None else told.vision
    return Traits(told.window or listed.window, vision)


def _connect(session: aiohttp.ClientSession, settings: Settings) -> Transport:
    timeouts = replace(settings.timeouts, stall=_LOOKUP_SECONDS, total=_LOOKUP_SECONDS)
    connect = PROTOCOLS[settings.vendor.protocol].connect
    return connect(session, replace(settings, timeouts=timeouts))
