"""Language models behind their wire protocols.

A new vendor is a row in `vendors.py`. A new protocol is a `StreamedModel` and a row here.
"""

from collections.abc import Mapping
from typing import Any

import aiohttp

from ..agent.model import Model
from .anthropic import Anthropic
from .chat_completions import ChatCompletions
from .gemini import Gemini
from .model import StreamedModel
from .ollama import Ollama
from .responses import Responses
from .vendors import Settings

PROTOCOLS: dict[str, type[StreamedModel[Any]]] = {
    "anthropic": Anthropic,
    "chat_completions": ChatCompletions,
    "gemini": Gemini,
    "ollama": Ollama,
    "responses": Responses,
}


def create_model(session: aiohttp.ClientSession, data: Mapping[str, Any]) -> Model:
    """Return the model that a `model` subentry's data describes. This makes no request."""
    settings = Settings.read(data)
    return PROTOCOLS[settings.vendor.protocol](session, settings)
