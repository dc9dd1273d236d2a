"""The card of bots on the Extensions page."""

from playwright.async_api import expect

from tests.channels.bots.conftest import CODE, hurried, idle, platform, rig  # noqa: F401
from tests.panel.visit import MARKUP, assert_no_markup, screenshots


async def test_an_admin_pairs_unpairs_and_stops_a_bot(web, rig, member, visit):  # noqa: F811
    code = CODE.search(await rig.ask("bob", "hello"))[0]
    await rig.server.say("eve", MARKUP, group="family")
    page = await visit("extensions")
    card, dialog = page.get_by_role("region", name="Chat bots"), page.locator("main dialog")
    await expect(card).to_contain_text(MARKUP[:40])
    await expect(card.locator(".chip")).to_have_text("Connected")
    await card.scroll_into_view_if_needed()
    await screenshots(page, "bots")

    await card.get_by_role("button", name="Pair", exact=True).first.click()
    await dialog.get_by_label("User").select_option(label="Member")
    for typed in ("WRONG", code):
        await dialog.get_by_label("Pairing code").fill(typed)
        await dialog.get_by_role("button", name="Pair").click()
        if typed != code:
            await expect(dialog.get_by_role("alert")).to_contain_text("No such pairing code")
            await screenshots(page, "pairing")
    await card.get_by_role("button", name="Unpair Member").click()
    assert len((await rig.house.act("list_pairings"))["pairings"]) == 2
    await dialog.get_by_role("button", name="Unpair").click()
    await expect(card).not_to_contain_text("Member")

    await card.get_by_role("switch", name="Run Bot").click()
    await expect(card.locator(".chip")).to_have_text("Stopped")
    assert rig.sensor.state == "stopped"
    await assert_no_markup(page)
