"""Servers for the tests."""

import socket
import subprocess
import sys

import pytest
import pytest_socket

from custom_components.achai.features.mcp import connection
from custom_components.achai.features.mcp.wire import stdio
from tests.features.mcp.rig import HERE


class WebServer:
    """The real server on a port that it keeps when it is restarted."""

    def __init__(self):
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self._start()

    def _start(self):
        number = self._socket.fileno()
        command = [sys.executable, HERE / "real_server.py", str(number)]
        self._process = subprocess.Popen(command, pass_fds=[number])

    def _kill(self):
        self._process.kill()
        self._process.wait()

    def restart(self):
        self._kill()
        self._start()

    def close(self):
        self._kill()
        self._socket.close()


@pytest.fixture(scope="module")
def web():
    pytest_socket.enable_socket()
    server = WebServer()
    yield server
    server.close()


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_RETRY_SECONDS", 0.02)
    monkeypatch.setattr(stdio, "GRACE_SECONDS", 0.05)
    monkeypatch.setattr(connection, "BETWEEN_LISTS_SECONDS", 0)


@pytest.fixture
async def home(unfurnished):
    """Give an empty home. Achai is unloaded after the test, so that leftovers would show."""
    yield unfurnished
    await unfurnished.hass.config_entries.async_unload(unfurnished.entry.entry_id)
