"""Language models behind their wire protocols."""

from collections.abc import Mapping
from typing import Any

import aiohttp

from ..agent.model import Model
from .chat_completions import ChatCompletions
from .settings import Settings

__all__ = ["create_model"]


def create_model(session: aiohttp.ClientSession, settings: Mapping[str, Any]) -> Model:
    """Return the model that a `model` subentry's data describes. This makes no request."""
    return ChatCompletions(session, Settings.read(settings))
