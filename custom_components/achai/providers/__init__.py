"""Language models behind their wire protocols."""

from collections.abc import Mapping
from typing import Any

import aiohttp

from ..agent.model import Model
from . import anthropic, chat_completions, gemini, ollama
from .settings import Settings

__all__ = ["PROTOCOLS", "create_model"]

PROTOCOLS = {
    "anthropic": anthropic.PROTOCOL,
    "chat_completions": chat_completions.PROTOCOL,
    "gemini": gemini.PROTOCOL,
    "ollama": ollama.PROTOCOL,
}


def create_model(session: aiohttp.ClientSession, settings: Mapping[str, Any]) -> Model:
    """Return the model that a `model` subentry's data describes. This makes no request."""
    read = Settings.read(settings)
    return PROTOCOLS[read.vendor.protocol].model(session, read)
