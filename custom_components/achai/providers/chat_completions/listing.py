"""What a server tells about its models."""

import re
from collections.abc import Sequence

from ...agent.encoding import Json, plain
from ...agent.model import Fault, ModelError
from ..faults import RefusedError
from ..protocol import Traits
from ..settings import Settings
from ..transport import Transport
from ..wire import as_count, as_models, as_object, as_text

_WINDOW_FIELDS = (
    ("context_length",),  # OpenRouter
    ("max_model_len",),  # vLLM
    ("context_window",),
    ("max_context_length",),
    ("token_limits", "context_window"),  # Ark
    ("meta", "n_ctx"),  # Not `n_ctx_train`, which is more than llama.cpp was started with.
)
_INPUT_FIELDS = (
    ("architecture", "input_modalities"),  # OpenRouter
    ("modalities", "input_modalities"),  # Ark
)
_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|\btts\b|dall-e|moderation|transcribe")


async def list_models(transport: Transport, settings: Settings) -> dict[str, Traits]:
    """Return the models that can chat, or none if the server keeps no list."""
    models = await _listed(transport)
    if models is None:
        await _knock(transport)
    elif settings.vendor.key_path:
        await _check_key(transport, settings.vendor.key_path)
    return models or {}


async def describe(transport: Transport, settings: Settings) -> Traits:
    """Ask llama.cpp what one request may use, which can be a share of the whole window."""
    if settings.vendor.hosted:
        return Traits()
    props = await transport.get("../props" if "/v1" in settings.base_url else "props")
    vision = _at(props, ("modalities", "vision"))
    return Traits(
        as_count(_at(props, ("default_generation_settings", "n_ctx"))),
        vision if isinstance(vision, bool) else None,
    )


async def _listed(transport: Transport) -> dict[str, Traits] | None:
    try:
        listing = await transport.get("models")
    except ModelError as err:
        if isinstance(err, RefusedError) or err.fault is Fault.SERVER:
            return None  # Even a refused key may be one that is only allowed to chat.
        raise
    listing = listing if isinstance(listing, list) else as_object(listing).get("data")
    if not isinstance(listing, list):
        return None
    return {plain(model["id"]): _traits(model) for model in as_models(listing) if _can_chat(model)}


def _traits(model: Json) -> Traits:
    windows = (as_count(_at(model, path)) for path in _WINDOW_FIELDS)
    inputs = (_at(model, path) for path in _INPUT_FIELDS)
    return Traits(
        next(filter(None, windows), 0),
        next(("image" in kinds for kinds in inputs if isinstance(kinds, list)), None),
    )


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


def _at(value: object, path: Sequence[str]) -> object:
    for key in path:
        value = as_object(value).get(key)
    return value
