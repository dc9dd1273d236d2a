"""Anthropic's Messages API."""

from ..protocol import WireProtocol
from .listing import describe, list_models
from .model import Messages, connect

PROTOCOL = WireProtocol(Messages, connect, list_models, describe)
