"""The Activity page."""

from playwright.async_api import expect

from tests.panel.visit import MARKUP, screenshots


async def test_an_admin_approves_settles_cancels_and_searches(web, house, member, visit):
    await house.hass.auth.async_update_user(house.owner, name="Alex")
    await house.hass.auth.async_update_user(member, name="Mei")
    await house.say("close the lounge curtains")
    house.sql("UPDATE receipts SET status = 'unknown'")
    await house.say("set a pasta timer for 10 minutes", user=member, chat="theirs")
    await house.say("remember that the bins go out on Monday")
    await house.say("turn off the kitchen lights", user=member, chat="theirs")
    await house.say("set the desk lamp to 40%")
    page = await visit("activity")
    approvals, unknown, schedules, receipts = (
        page.get_by_role("region", name=name)
        for name in ("Waiting for approval", "Unknown outcomes", "Timers and schedules", "Receipts")
    )
    await expect(approvals).to_contain_text("Nothing waits")
    await house.act("ask", False, text="unlock the front door")
    await expect(approvals).to_contain_text("An automation asked")
    await expect(approvals.get_by_role("heading", name="Unlock Front Door")).to_be_visible()
    await expect(approvals.get_by_text("intent__HassTurnOff")).to_be_hidden()
    await approvals.get_by_text("Exact call").click()
    await expect(approvals.get_by_text("intent__HassTurnOff")).to_be_visible()
    await expect(schedules).to_contain_text("Mei")
    await screenshots(page, "activity")

    await approvals.get_by_role("button", name="Approve").press("Enter")
    await expect(receipts).to_contain_text("Unlocked the Front Door")
    await expect(receipts).to_contain_text("Approved by Alex")
    assert house.state("lock.front") == "unlocked"
    await unknown.get_by_role("button", name="It didn't").click()
    await expect(unknown).to_be_hidden()
    await schedules.get_by_role("button", name="Cancel Timer").click()
    await page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    await expect(schedules).to_contain_text("Nothing is set")
    await screenshots(page, "activity-receipts")
    await receipts.get_by_label("Status").select_option("failed")
    await expect(receipts.get_by_role("listitem")).to_contain_text(["Close Lounge Curtains"])
    await expect(receipts.get_by_role("listitem")).to_have_count(1)
    link = receipts.get_by_role("link", name="Open the chat")
    await expect(link).to_have_attribute("href", "/achai/chat/1")
    await receipts.get_by_role("button", name="Details").click()
    await expect(page.get_by_role("dialog")).to_contain_text("cover.lounge")
    await screenshots(page, "activity-details")
    await page.keyboard.press("Escape")
    await receipts.get_by_label("Status").select_option("")

    await house.add("lock.odd", MARKUP, "study", "locked")
    await house.call("time__set_timer", seconds=600, label=MARKUP)
    house.server.script = [[("intent__HassTurnOff", {"name": MARKUP})]]
    await house.act("ask", False, text="let the plumber in")
    for region in (approvals, schedules):
        await expect(region).to_contain_text(MARKUP)
    house.sql("UPDATE receipts SET error = ?", MARKUP)
    await approvals.get_by_role("button", name="Deny").click()
    await receipts.get_by_role("searchbox").fill("lock.odd")
    await expect(receipts.get_by_role("listitem")).to_have_count(1)
    await expect(receipts.get_by_role("listitem")).to_contain_text("Denied")
    await receipts.get_by_role("button", name="Details").click()
    await expect(page.get_by_role("dialog").get_by_text(MARKUP, exact=True).first).to_be_visible()
    assert house.state("lock.odd") == "locked"
