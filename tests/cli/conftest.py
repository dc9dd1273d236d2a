"""A real Home Assistant's API on loopback, and the client to talk to it."""

import os

import pytest
from aiohttp.test_utils import TestServer
from homeassistant.setup import async_setup_component

from demo import HOST
from tests.cli.terminal import Achai


@pytest.fixture
async def served(core):
    """Ask for this before a fixture that starts Achai."""
    for domain in ("websocket_api", "file_upload"):
        assert await async_setup_component(core, domain, {})
    # Home Assistant adds routes while it runs, and does the same to its own server.
    core.http.app._router.freeze = lambda: None  # noqa: SLF001
    async with TestServer(core.http.app, host=HOST) as server:
        yield server


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Work in an empty folder, in English, with none of the developer's settings."""
    (folder := tmp_path / "client").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    for name in [name for name in os.environ if name.startswith("ACHAI_")]:
        monkeypatch.delenv(name)
    return folder


@pytest.fixture
async def token_of(core):
    async def make(user):
        refresh_token = await core.auth.async_create_refresh_token(user, "http://127.0.0.1/")
        return core.auth.async_create_access_token(refresh_token)

    return make


@pytest.fixture
async def achai(served, folder, token_of, hass_admin_user):
    return Achai(folder, str(served.make_url("")), await token_of(hass_admin_user))


@pytest.fixture
def cut(served):
    """Give a function that breaks every connection."""

    def cut():
        for connection in served.runner.server.connections:
            if connection.transport:
                connection.transport.abort()

    return cut
