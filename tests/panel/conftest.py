"""Home Assistant's real frontend, served on loopback to a real Chromium."""

import socket
import subprocess

import pytest
import pytest_socket
from aiohttp.test_utils import TestServer
from homeassistant.components.onboarding.const import STEPS
from homeassistant.setup import async_setup_component
from playwright.async_api import async_playwright

from demo import HOST
from tests.demo.browser import FLAGS, find_chromium
from tests.panel.visit import Visits

HEADLESS = (
    "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --remote-debugging-port=0"
    " --no-first-run --disable-background-networking --disable-component-update"
    " --disable-extensions --disable-background-timer-throttling --disable-renderer-backgrounding"
    " --disable-backgrounding-occluded-windows --hide-scrollbars --accept-lang=en-GB"
).split()


@pytest.fixture(scope="package")
def listener():
    """Keep one address for all tests, so that the browser can cache the compiled frontend."""
    pytest_socket.enable_socket()
    with socket.create_server((HOST, 0)) as listening:
        yield listening


@pytest.fixture(scope="package")
def chromium(tmp_path_factory):
    """Start one Chromium for all tests, and give the address to control it at."""
    command = [
        find_chromium(),
        *FLAGS,
        *HEADLESS,
        f"--user-data-dir={tmp_path_factory.mktemp('b')}",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = next(line for line in process.stderr if "ws://" in line)
            process.stderr.close()
            yield said.split()[-1]
        finally:
            process.terminate()


@pytest.fixture
async def web(core, hass_storage, listener):
    """Ask for this before a fixture that starts Achai."""
    hass_storage["onboarding"] = {"version": 4, "data": {"done": list(STEPS)}}
    assert await async_setup_component(core, "frontend", {})
    assert await async_setup_component(core, "persistent_notification", {})
    # Home Assistant adds routes while it runs, and does the same to its own server.
    core.http.app._router.freeze = lambda: None  # noqa: SLF001
    async with TestServer(
        core.http.app, host=HOST, socket_factory=lambda *_: listener.dup()
    ) as server:
        yield str(server.make_url("")).rstrip("/")


@pytest.fixture
async def visit(web, core, hass_admin_user, chromium):
    """Give `visit(path, user=…)`, which opens the panel and returns Playwright's page.

    Ask for this after a fixture that starts Achai, so that the pages close first. Home Assistant's
    frontend can throw when an open panel is removed.
    """
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium)
        visits = Visits(core, web, browser.contexts[0], hass_admin_user)
        yield visits.open
        await visits.check()
