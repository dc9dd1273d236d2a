"""Embedders, and servers for them on loopback."""

from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from custom_components.achai.search.embedding import create_embedder


@pytest.fixture
async def embedder(hass):
    """Give a function from options to an embedder."""
    made = []

    def make(model=None, **options):
        entry = SimpleNamespace(options={"embedding_model": model} | options)
        made.append(create_embedder(SimpleNamespace(hass=hass, entry=entry)))
        return made[-1]

    yield make
    for one in filter(None, made):
        await one.close()


@pytest.fixture
async def serve(socket_enabled):
    """Give a function that serves a handler, and returns its address."""
    servers = []

    async def start(handler):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", handler)
        servers.append(TestServer(app, host="127.0.0.1"))
        await servers[-1].start_server()
        return str(servers[-1].make_url("")).rstrip("/")

    yield start
    for server in servers:
        await server.close()
