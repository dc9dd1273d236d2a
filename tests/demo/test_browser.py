"""A new user's first minutes, in a real browser."""

import re
import socket

import psutil
import pytest
from playwright.async_api import Page, expect

from demo import HOST
from tests.demo.browser import find_chromium, new_page, screenshot
from tests.demo.launch import Demo, recorded_states, say, started

expect.set_options(timeout=30_000)


async def log_in(page: Page, demo: Demo) -> None:
    """Use only what the demo printed."""
    printed = dict(re.findall(r"^  (\w+) +(\S+)$", demo.output, re.MULTILINE))
    await page.goto(printed["Address"])
    await page.locator("input[name=username]").fill(printed["Username"])
    await page.locator("input[name=password]").fill(printed["Password"])
    await page.get_by_role("button", name="Log in").click()
    await expect(page.get_by_role("button", name="Kitchen")).to_be_visible()
    await screenshot(page, "1-home")


async def add_achai(page: Page, demo: Demo) -> None:
    await page.goto(f"{demo.state.url}/config/integrations/dashboard")
    await page.get_by_role("button", name="Add integration").click()
    await page.locator("dialog-add-integration").get_by_role("textbox").fill("Achai")
    await page.locator("ha-integration-list-item", has_text="Achai").click()

    form = page.locator("dialog-data-entry-flow")
    await form.get_by_text("Another OpenAI-compatible server").click()
    await screenshot(page, "2-provider")
    await form.get_by_role("button", name="Next").click()

    await form.locator("input[name=base_url]").fill("ftp://nonsense")
    await form.get_by_role("button", name="Next").click()
    await expect(form.get_by_text("not an http or https address")).to_be_visible()
    await screenshot(page, "3-bad-address")
    await form.locator("input[name=base_url]").fill(f"http://{HOST}:{demo.state.mock_port}")
    await form.get_by_role("button", name="Next").click()

    await expect(form.get_by_text("scripted")).to_be_visible()
    await screenshot(page, "4-model")
    await form.get_by_role("button", name="Submit").click()

    await expect(form.get_by_text("Prefer handling commands locally")).to_be_visible()
    await screenshot(page, "5-done")
    await form.get_by_role("button", name=re.compile("finish", re.IGNORECASE)).click()
    await page.goto(f"{demo.state.url}/config/integrations/integration/achai")
    await expect(page.get_by_text("scripted").first).to_be_visible()
    await screenshot(page, "6-integration")


async def add_a_device(page: Page) -> None:
    await page.get_by_role("button", name="Configure", exact=True).first.click()
    form = page.locator("dialog-data-entry-flow")
    await form.get_by_text("MQTT devices").click()
    await expect(form.get_by_text("garden_pump")).to_be_visible()
    await screenshot(page, "6a-devices")
    await form.get_by_text("Add a device").click()
    await form.locator("input[name=name]").fill("Shed")
    await form.locator("input[name=topic]").fill("shed/#")
    await form.get_by_role("button", name="Submit").click()
    await expect(form.get_by_text("Nothing was saved")).to_be_visible()
    await screenshot(page, "6b-device")
    await form.locator("input[name=topic]").fill("shed")
    await form.get_by_role("button", name="Submit").click()
    await form.get_by_role("button", name=re.compile("finish", re.IGNORECASE)).click()
    await expect(page.get_by_text("12 entities").first).to_be_visible()
    # The closing dialog steps back in the history, which would undo a jump to another page.
    await page.wait_for_function("!history.state?.dialog")
    await page.wait_for_timeout(500)


async def choose_in_assist(page: Page, demo: Demo) -> None:
    await page.goto(f"{demo.state.url}/config/voice-assistants/assistants")
    await page.locator("assist-pref").get_by_role("listitem").first.click()
    dialog = page.locator("dialog-voice-assistant-pipeline-detail")
    await dialog.get_by_role("button", name="Conversation agent").click()
    await dialog.get_by_text("Achai", exact=True).click()
    await expect(dialog.get_by_role("switch", name="Prefer handling")).not_to_be_checked()
    await screenshot(page, "7-assist-settings")
    await dialog.get_by_role("button", name="Update").click()
    await expect(dialog.get_by_role("button", name="Update")).to_be_hidden()


async def converse(page: Page, demo: Demo) -> None:
    await page.goto(demo.state.url)
    await page.get_by_role("button", name="Assist (A)").click()
    chat = page.locator("ha-assist-chat")
    for number, (sentence, reply) in enumerate(
        [
            ("Turn off the kitchen lights", r"off"),
            ("Quick, Achai: what might 1234 times 5678 be?", r"scripted.*7006652"),
            ("Unlock the front door", r"Front Door.*\?"),
            ("Yes", r"[Uu]nlocked"),
        ],
        start=1,
    ):
        await chat.get_by_role("textbox").fill(sentence)
        await chat.get_by_role("button", name="Send text").click()
        # Assist's greeting is its first message.
        await expect(chat.locator(".message.hass").nth(number)).to_contain_text(re.compile(reply))
    await screenshot(page, "8-conversation")


@pytest.mark.timeout(300)
async def test_a_user_adds_achai_and_talks_to_it(tmp_path, socket_enabled):
    chromium = find_chromium()
    with (
        socket.create_server((HOST, 0)) as busy,
        started(tmp_path, "--no-achai", "--mock-model", f"--port={busy.getsockname()[1]}") as demo,
    ):
        assert "is not free" in demo.output
        async with new_page(chromium) as page:
            await log_in(page, demo)
            await add_achai(page, demo)
            await add_a_device(page)
            await choose_in_assist(page, demo)
            await converse(page, demo)

        assert "scripted" in say(tmp_path, "Tell me something odd")[0], "a second terminal joins in"
        sockets = psutil.Process(demo.process.pid).net_connections("inet")
        assert {found.laddr.ip for found in sockets} == {HOST}
        assert demo.press_ctrl_c().strip() == "Stopping…"
        assert demo.process.returncode == 0
    assert recorded_states(tmp_path, "light.kitchen_ceiling") == ["on", "off"]
    assert recorded_states(tmp_path, "lock.front_door") == ["locked", "unlocked"]
