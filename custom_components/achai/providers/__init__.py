"""Language models behind their wire protocols.

A new vendor is a row in `vendors.py`. A new protocol is a `StreamedModel` and a row here.
"""

from collections.abc import Mapping
from typing import Any

import aiohttp

from ..agent.model import Model
from ..imported import Imported
from .model import StreamedModel
from .vendors import Settings

PROTOCOLS = Imported[type[StreamedModel[Any]]](
    __name__,
    anthropic="anthropic.Anthropic",
    chat_completions="chat_completions.ChatCompletions",
    gemini="gemini.Gemini",
    ollama="ollama.Ollama",
    responses="responses.Responses",
)


async def load_protocol(data: Mapping[str, Any]) -> None:
    """Import what `create_model` needs for this data, off the event loop."""
    await PROTOCOLS.load(Settings.read(data).vendor.protocol)


def create_model(session: aiohttp.ClientSession, data: Mapping[str, Any]) -> Model:
    """Return the model that a `model` subentry's data describes. This makes no request."""
    settings = Settings.read(data)
    return PROTOCOLS[settings.vendor.protocol](session, settings)
