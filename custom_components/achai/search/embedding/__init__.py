"""Texts as vectors. Importing this package does not import numpy."""

from collections.abc import Mapping
from typing import Any

from homeassistant.core import HomeAssistant

from ...const import CONF_EMBEDDING
from ...environment import Environment
from .builtin import BuiltinEmbedder
from .embedder import Embedder, Vectors
from .endpoint import EndpointEmbedder

__all__ = ["Embedder", "Vectors", "check_embedding", "create_embedder"]


def create_embedder(env: Environment) -> Embedder | None:
    """Return the embedder that the options choose, or none. Nothing is loaded yet."""
    return _chosen(env.hass, env.entry.options)


async def check_embedding(hass: HomeAssistant, options: Mapping[str, Any]) -> None:
    """Raise `TranslatedError` if the options cannot work. Nothing is downloaded."""
    if embedder := _chosen(hass, options):
        try:
            await embedder.check()
        finally:
            await embedder.close()


def _chosen(
    hass: HomeAssistant, options: Mapping[str, Any]
) -> BuiltinEmbedder | EndpointEmbedder | None:
    match options.get(CONF_EMBEDDING):
        case "off":
            return None
        case "endpoint":
            return EndpointEmbedder(hass, options)
    return BuiltinEmbedder(hass, options)
