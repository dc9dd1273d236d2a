"""Google's Gemini API."""

from ..protocol import WireProtocol
from .listing import list_models
from .model import GenerateContent
from .transport import GeminiTransport

PROTOCOL = WireProtocol(GenerateContent, GeminiTransport, list_models)
