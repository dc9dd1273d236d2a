"""Open the panel as a user, and check that nothing in it ran as markup."""

import json
import os
from pathlib import Path

from playwright.async_api import expect

expect.set_options(timeout=20_000)

MARKUP = "<img src=x onerror=window.injected=1><b id=injected>bold</b>"
"""Put it wherever a model, document or device can write, and expect to read it as it stands."""

WIDE, NARROW = {"width": 1360, "height": 860}, {"width": 390, "height": 800}


class Visits:
    def __init__(self, hass, url, browser, admin):
        self._hass, self._url, self._browser, self._admin = hass, url, browser, admin
        self._pages, self._faults = [], []

    async def open(self, path="", user=None, language="en"):
        auth = self._hass.auth
        refresh = await auth.async_create_refresh_token(user or self._admin, f"{self._url}/")
        tokens = {
            "hassUrl": self._url,
            "clientId": f"{self._url}/",
            "access_token": auth.async_create_access_token(refresh),
            "refresh_token": refresh.token,
            "expires": 2**50,
            "expires_in": 1800,
        }
        stored = {"hassTokens": json.dumps(tokens), "selectedLanguage": json.dumps(language)}
        page = await self._browser.new_page()
        self._pages.append(page)
        await page.set_viewport_size(WIDE)
        await page.add_init_script("delete Navigator.prototype.serviceWorker")
        page.set_default_timeout(20_000)
        await page.add_init_script(f"Object.assign(localStorage, {json.dumps(stored)})")
        page.on("pageerror", self._on_error)
        page.on("request", self._on_request)
        await page.goto(f"{self._url}/achai/{path}", wait_until="commit")
        await page.locator("achai-panel main > *").first.wait_for(timeout=60_000)
        return page

    async def check(self):
        for page in self._pages:
            if not page.is_closed():
                try:
                    await assert_no_markup(page)
                    await page.evaluate("localStorage.clear()")
                finally:
                    await page.close()
        assert not self._faults, "\n".join(self._faults)

    def _on_error(self, error):
        if "achai_frontend" in (error.stack or ""):
            self._faults.append(error.stack)

    def _on_request(self, request):
        if not request.url.startswith((self._url, "data:", "blob:")):
            self._faults.append(f"A request left Home Assistant: {request.url}")
        elif request.url.endswith("/x"):
            self._faults.append("Markup was read as an image.")


async def assert_no_markup(page):
    assert not await page.evaluate("window.injected")
    assert not await page.locator("#injected").count()


async def screenshots(page, name):
    """With ACHAI_SCREENSHOTS set to a folder, save the page wide and narrow, light and dark."""
    await assert_no_markup(page)
    if not (folder := os.environ.get("ACHAI_SCREENSHOTS")):
        return
    for width, size in (("narrow", NARROW), ("wide", WIDE)):
        await page.set_viewport_size(size)
        for scheme in ("dark", "light"):
            await page.emulate_media(color_scheme=scheme)
            await page.wait_for_timeout(500)
            await page.screenshot(path=Path(folder, f"{name}-{width}-{scheme}.png"))
