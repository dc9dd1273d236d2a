"""The panel's frame."""

from homeassistant.components import frontend
from playwright.async_api import expect

from tests.panel.visit import NARROW, WIDE, screenshots


async def test_a_member_has_four_pages_in_their_own_language(web, house, member, visit):
    page = await visit("activity", user=member, language="zh-Hans")
    tabs = page.get_by_role("navigation", name="Achai 的页面").get_by_role("link")
    await expect(tabs).to_have_text(["对话", "日程", "规则", "记忆"])
    await expect(tabs.first).to_have_attribute("aria-current", "page")
    await tabs.last.press("Enter")
    await expect(tabs.last).to_have_attribute("aria-current", "page")
    await screenshots(page, "shell")


async def test_long_names_of_pages_fit_a_laptop_and_a_phone(web, house, visit):
    page = await visit("chat", language="fr")
    tabs = page.get_by_role("navigation", name="Pages d’Achai").get_by_role("link")
    title = page.get_by_role("heading", name="Achai", exact=True)
    for size in (WIDE, NARROW):
        await page.set_viewport_size(size)
        await expect(tabs.last).to_be_in_viewport(ratio=0.99)
        await title.hover(position={"x": 45, "y": 10})  # No tab covers its last letter.
    await expect(tabs.last).to_have_accessible_name("Suggestions")
    await screenshots(page, "shell-long-names")


async def test_the_panel_outlasts_a_change_of_options_and_goes_with_the_entry(house):
    hass, removals = house.hass, []
    hass.bus.async_listen(frontend.EVENT_PANELS_UPDATED, removals.append)
    await house.change_agent(reflexes=False)
    assert frontend.async_panel_exists(hass, "achai")
    assert not removals
    await hass.config_entries.async_unload(house.entry.entry_id)
    assert not frontend.async_panel_exists(hass, "achai")
