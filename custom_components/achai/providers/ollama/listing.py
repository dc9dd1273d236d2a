"""What Ollama tells about its models."""

import re

from ...agent.encoding import plain
from ...agent.model import Fault
from ...const import DEFAULT_CONTEXT_TOKENS
from ..faults import RefusedError
from ..protocol import Traits
from ..settings import Settings
from ..transport import Transport
from ..wire import as_count, as_models, as_object, as_text, dump, load

_NOT_FOR_CHAT = re.compile(r"embed|rerank", re.IGNORECASE)
_NUM_CTX = re.compile(r"^num_ctx\s+(\d{1,9})$", re.MULTILINE)


async def list_models(transport: Transport, _settings: Settings) -> dict[str, Traits]:
    """Return the models that have been pulled."""
    tags = as_object(await transport.get("api/tags"))
    if "models" not in tags:
        raise RefusedError(Fault.UNREACHABLE, "the server is not Ollama", 200)
    names = (plain(as_text(model.get("name"))) for model in as_models(tags["models"]))
    return {name: Traits() for name in names if name and not _NOT_FOR_CHAT.search(name)}


async def describe(transport: Transport, settings: Settings) -> Traits:
    """Return the window to ask for, and whether the model can see."""
    body = dump({"model": settings.model})
    async with transport.open("api/show", body, transport.deadline()) as response:
        shown = as_object(load(await response.read_all()))
    info = as_object(shown.get("model_info"))
    trained = as_count(info.get(f"{info.get('general.architecture')}.context_length"))
    # Ollama sets memory aside for the whole window, so the trained length is only a ceiling.
    chosen = _NUM_CTX.search(as_text(shown.get("parameters")))
    window = (int(chosen[1]) if chosen else 0) or DEFAULT_CONTEXT_TOKENS
    capabilities = shown.get("capabilities")
    return Traits(
        min(window, trained or window),
        "vision" in capabilities if isinstance(capabilities, list) else None,
    )
