"""A real Chromium that talks only to the demo."""

import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from playwright.async_api import Browser, Page, async_playwright

from demo import HOST

PROGRAMS = (
    "chromium",
    "google-chrome",
    "chromium-browser",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
FLAGS = ["--disable-quic", f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"]


def find_chromium() -> str:
    # Ubuntu's `chromium` may be a snap, which cannot reach Playwright's temporary profile.
    found = [path for program in PROGRAMS if (path := shutil.which(program))]
    if found:
        return min(found, key=lambda path: path.startswith("/snap/"))
    reason = "Neither chromium nor google-chrome is on PATH."
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@asynccontextmanager
async def new_browser(chromium: str) -> AsyncIterator[Browser]:
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=chromium, args=FLAGS) as browser,
    ):
        yield browser


@asynccontextmanager
async def new_page(chromium: str) -> AsyncIterator[Page]:
    async with new_browser(chromium) as browser:
        page = await browser.new_page(
            viewport={"width": 1280, "height": 900}, locale="en-GB", service_workers="block"
        )
        try:
            yield page
        except Exception:
            await screenshot(page, "failure")
            raise


async def screenshot(page: Page, name: str) -> None:
    if folder := os.environ.get("ACHAI_SCREENSHOTS"):
        await page.wait_for_timeout(600)  # Dialogs slide in.
        await page.screenshot(path=Path(folder, f"{name}.png"))
