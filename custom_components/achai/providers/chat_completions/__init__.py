"""OpenAI's Chat Completions, which most servers speak."""

from ..protocol import WireProtocol
from ..transport import connect_with_bearer
from .listing import describe, list_models
from .model import ChatCompletions

PROTOCOL = WireProtocol(ChatCompletions, connect_with_bearer, list_models, describe)
