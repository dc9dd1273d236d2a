"""Checks for the set-up forms: find a server from a typed address, list its models, try one."""

import re
from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import Any

import aiohttp
from homeassistant.util.network import is_ip_address
from yarl import URL

from ..agent.messages import UserMessage
from ..agent.model import Fault, ModelError, Prompt, ToolSpec
from . import PROTOCOLS, create_model, load_protocol
from .faults import RefusedError
from .model import ModelInfo, StreamedModel
from .vendors import Settings, Vendor

_LOOKUP_SECONDS = 20
_GREETING = Prompt(
    "Reply with one word.",
    [UserMessage("Hello")],
    # A server that cannot take tools should say so now, and not at the first command.
    [ToolSpec("time__now", "Tell the time.", {})],
)

_ENDPOINT = re.compile(r"/(chat/completions?|completions|responses|models)$")
_OLLAMA_ENDPOINT = re.compile(r"/(v1|api(/chat|/tags|/generate)?)$")
_VERSION = re.compile(r"/v\d\w*(/|$)")
_LOCAL_SUFFIXES = (".local", ".lan", ".internal", ".home.arpa")


@dataclass(frozen=True, slots=True)
class Server:
    """A server that answered."""

    base_url: str
    models: Mapping[str, ModelInfo]


async def find_server(
    session: aiohttp.ClientSession, data: Mapping[str, Any], base_urls: Sequence[str]
) -> Server:
    """Return the first of `base_urls` that is a server and takes the key, or raise `ModelError`."""
    await load_protocol(data)
    settings = Settings.read(data)
    refusals = []
    for base_url in base_urls:
        client = _lookup_client(session, replace(settings, base_url=base_url))
        try:
            models = await client.list_models()
        except RefusedError as err:
            refusals.append(err)
        else:
            return Server(base_url, models)
    # Prefer any other error to "not found", which may only mean that we guessed the path wrong.
    raise min(refusals, key=lambda err: err.fault is Fault.UNREACHABLE)


async def try_model(session: aiohttp.ClientSession, data: Mapping[str, Any]) -> None:
    """Raise `ModelError` unless the model begins to answer."""
    await load_protocol(data)
    async with aclosing(create_model(session, data).stream(_GREETING)) as pieces:
        await anext(pieces)


async def reported_info(
    session: aiohttp.ClientSession, data: Mapping[str, Any], server: Server
) -> ModelInfo:
    """Return the chosen model's window and vision, as the server reports them."""
    await load_protocol(data)
    settings = Settings.read(data)
    listed = server.models.get(settings.model, ModelInfo())
    details = ModelInfo()
    with suppress(ModelError):
        details = await _lookup_client(session, settings).describe()
    vision = listed.vision if details.vision is None else details.vision
    return ModelInfo(details.window or listed.window, vision)


def _lookup_client(session: aiohttp.ClientSession, settings: Settings) -> StreamedModel[Any]:
    timeouts = replace(settings.timeouts, stall=_LOOKUP_SECONDS, total=_LOOKUP_SECONDS)
    return PROTOCOLS[settings.vendor.protocol](session, replace(settings, timeouts=timeouts))


def base_urls(typed: str, vendor: Vendor) -> list[str]:
    """Return the base URLs that a typed or pasted address may mean, likeliest first."""
    typed = typed.strip()
    try:
        if "://" not in typed:
            typed = f"{'http' if _is_local(URL(f'//{typed}')) else 'https'}://{typed}"
        url = URL(typed)
        if url.scheme not in ("http", "https") or not url.host or " " in url.host:
            return []
    except ValueError:
        return []
    path, pasted = _ENDPOINT.subn("", url.path.rstrip("/"))
    if vendor.protocol == "ollama":
        paths = [_OLLAMA_ENDPOINT.sub("", path)]
    elif pasted and not _VERSION.search(path):
        paths = [path, f"{path}/v1"]
    elif not path:
        paths = [URL(vendor.base_url).path or "/v1", "/v1", ""]
    else:
        paths = [path] if _VERSION.search(path) else [path, f"{path}/v1"]
    return [str(url.with_path(path, keep_query=True)) for path in dict.fromkeys(paths)]


def without_credentials(address: str) -> str:
    """Return `address` with no login and no query, where a key may be."""
    try:
        return str(URL(address).with_user(None).with_query(None).with_fragment(None))
    except ValueError:
        return ""


def _is_local(url: URL) -> bool:
    host = url.host or ""
    return is_ip_address(host) or "." not in host or host.endswith(_LOCAL_SUFFIXES)
