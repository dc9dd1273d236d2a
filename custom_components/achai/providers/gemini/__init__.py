"""Google's Gemini API."""

from ..protocol import WireProtocol
from .listing import list_models
from .model import GenerateContent, connect

PROTOCOL = WireProtocol(GenerateContent, connect, list_models)
