"""Home Assistant's real frontend, served on loopback to a real Chromium."""

import pytest
from aiohttp.test_utils import TestServer
from homeassistant.components.onboarding.const import STEPS
from homeassistant.setup import async_setup_component

from demo import HOST
from tests.demo.browser import find_chromium, new_browser
from tests.panel.visit import Visits


@pytest.fixture
async def web(core, hass_storage):
    """Ask for this before a fixture that starts Achai."""
    hass_storage["onboarding"] = {"version": 4, "data": {"done": list(STEPS)}}
    assert await async_setup_component(core, "frontend", {})
    assert await async_setup_component(core, "persistent_notification", {})
    # Home Assistant adds routes while it runs, and does the same to its own server.
    core.http.app._router.freeze = lambda: None  # noqa: SLF001
    async with TestServer(core.http.app, host=HOST) as server:
        yield str(server.make_url("")).rstrip("/")


@pytest.fixture
async def visit(web, core, hass_admin_user):
    """Give `visit(path, user=…)`, which opens the panel and returns Playwright's page.

    Ask for this after a fixture that starts Achai, so that the pages close first. Home Assistant's
    frontend can throw when an open panel is removed.
    """
    async with new_browser(find_chromium()) as browser:
        visits = Visits(core, web, browser, hass_admin_user)
        yield visits.open
        await visits.check()
