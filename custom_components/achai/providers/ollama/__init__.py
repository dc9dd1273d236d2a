"""Ollama's own API, the only one through which its window can be set."""

from ..protocol import WireProtocol
from ..transport import connect_with_bearer
from .listing import describe, list_models
from .model import Ollama

PROTOCOL = WireProtocol(Ollama, connect_with_bearer, list_models, describe)
