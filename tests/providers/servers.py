"""A server for each wire protocol."""

from custom_components.achai.providers import create_model
from tests.vendor_server import VendorServer

from .anthropic_server import AnthropicServer
from .gemini_server import GeminiServer
from .ollama_server import OllamaServer
from .responses_server import ResponsesServer

KEY = "the-right-key"
SERVERS = {
    s.provider: s
    for s in (VendorServer, OllamaServer, AnthropicServer, GeminiServer, ResponsesServer)
}


def settings_for(server, **settings):
    connection = {"provider": server.provider, "base_url": server.url, "api_key": KEY}
    return connection | {"model": "test-model"} | settings


def model_at(session, server, **settings):
    return create_model(session, settings_for(server, **settings))
