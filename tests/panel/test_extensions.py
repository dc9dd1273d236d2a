"""The Extensions page."""

import math
import time

from playwright.async_api import expect

from custom_components.achai.features.mqtt.store import Reading
from tests.features.mcp.rig import MINIMAL, calls, tool, write
from tests.features.mqtt.conftest import FAN, PUMP, TEMP, broker, site  # noqa: F401
from tests.features.skills.writing import library, put, text_of
from tests.panel.visit import MARKUP, assert_no_markup, screenshots

SIGN = {"name": "door_sign", "topic": "t/sign", "type": "string"}
QUERY = {"query": {"type": "string", "description": "Words to look for"}, "n": {"type": "integer"}}
TOOLS = [
    tool("find_note", description="Search the notes.", inputSchema={"properties": QUERY}),
    tool("delete_note", description="Delete a note.", annotations={"destructiveHint": True}),
]


async def test_an_admin_uses_skills_servers_and_devices(web, site, visit):  # noqa: F811
    house = site.house
    write(house, "tools.json", TOOLS)
    write(house, "mcp_config.json", {"mcpServers": {"notes": MINIMAL}})
    await site.start(TEMP, FAN | {"min": 0, "approval": "admin"}, PUMP, SIGN)
    for n in range(288):
        value = 21 + 2 * math.sin(n / 46) + 0.2 * math.sin(n * 1.7)
        site.hub.history.add(Reading("living_room_temp", time.time() - 300 * (288 - n), value))
    await site.peer.subscribe("t/fan")
    page = await visit("extensions")
    dialog = page.locator("main dialog")
    skills, servers, devices = (
        page.get_by_role("region", name=name) for name in ("Skills", "MCP servers", "MQTT devices")
    )

    async def press(name, within=page):
        await within.get_by_role("button", name=name, exact=True).click()

    for topic, payload in (("t/temp", "21.5"), ("t/pump", "ON"), ("t/sign", "Back at five")):
        await site.peer.publish(topic, payload)
    await servers.get_by_text("notes", exact=True).click()
    await expect(devices).to_contain_text("21.5 °C")
    await expect(devices).to_contain_text("Back at five")
    site.hub.devices["living_room_temp"].time -= 6 * 86400
    await expect(devices).to_contain_text("last reported 6 days ago")
    await screenshots(page, "extensions")
    await press("History of Living room temp")
    await expect(dialog.get_by_role("img", name="highest 23.")).to_be_visible()
    await screenshots(page, "history")
    await press("Close", dialog)
    await screenshots(page, "devices")

    await devices.get_by_label("New value for Fan speed").fill("900")
    await page.keyboard.press("Enter")
    await press("Approve", dialog)
    assert await site.peer.hear() == ["900"]
    await expect(dialog.locator(".chip")).to_have_text("Done")
    await press("Close", dialog)
    await site.peer.publish("t/sign", MARKUP)
    await expect(devices).to_contain_text(MARKUP)
    await press("History of Door sign")
    await expect(dialog.get_by_role("img", name=MARKUP)).to_be_visible()
    await press("Close", dialog)

    await press("Try find_note")
    await dialog.get_by_label("query").fill(MARKUP)
    await dialog.get_by_role("spinbutton").fill("3")
    await press("Run", dialog)
    await expect(dialog.get_by_role("status")).to_contain_text(MARKUP)
    await press("Close", dialog)
    await press("Try delete_note")
    for answer, outcome in (("Deny", "Not run"), ("Approve", "Done")):
        await press("Run", dialog)
        await expect(dialog).to_contain_text("Needs approval")
        assert calls(house) == ["find_note"]
        await press(answer, dialog)
        await expect(dialog.locator(".chip")).to_have_text(outcome)
    assert calls(house) == ["find_note", "delete_note"]
    await screenshots(page, "trial")
    await press("Close", dialog)
    write(house, "tools.json", [tool(MARKUP, description=MARKUP)])
    await press("Reload and reconnect")
    await expect(servers.locator(".tools .grow")).to_have_text([MARKUP * 2])

    put(house, "<b id=injected>.md", "---\nname: broken\n")
    await press("Write")
    await dialog.get_by_role("textbox").fill(text_of("tea", MARKUP, MARKUP))
    await press("Save", dialog)
    await expect(skills).to_contain_text(MARKUP)
    await expect(skills).to_contain_text("<b id=injected>.md: The front matter")
    data = text_of("tea", "泡茶的方法", MARKUP).encode("utf-16")
    await skills.locator("[type=file]").set_input_files(
        {"name": "SKILL.md", "mimeType": "text/markdown", "buffer": data}
    )
    await press("Replace", dialog)
    await expect(skills).to_contain_text("泡茶的方法")
    await press("tea")
    await expect(dialog).to_contain_text(MARKUP)
    await press("Close", dialog)
    await skills.get_by_role("switch", name="Use good-night").press("Space")
    await press("Delete tea")
    await press("Delete", dialog)
    await expect(skills).not_to_contain_text("泡茶的方法")
    assert not {"tea", "good-night"} & library(house).enabled.skills.keys()
    await assert_no_markup(page)
    await page.close()  # Home Assistant's frontend throws if `site` unloads an open panel.
