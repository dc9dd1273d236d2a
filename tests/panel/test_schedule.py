"""The Schedule page, and messages that arrive while the panel is open."""

import re

from playwright.async_api import expect

from tests.features.delivery.conftest import NO_QUIET_HOURS, phone_of  # noqa: F401
from tests.panel.visit import MARKUP, screenshots


async def test_a_member_manages_their_schedule_and_messages(
    web,
    phone_of,  # noqa: F811
    furnished,
    member,
    visit,
):
    phone = await phone_of(member, "Pixel")
    house = await furnished.start(model=False, options=NO_QUIET_HOURS)
    await house.say("remind me to buy a present in 2 hours")
    await house.say("wake me at 7 every weekday", user=member, chat="alarm")
    await house.speak("set a pasta timer for 10 minutes")
    page = await visit("schedule", user=member)
    own, shared, reach, messages = (
        page.get_by_role("region", name=name)
        for name in ("Your schedule", "The household's", "How Achai reaches you", "Your messages")
    )
    await expect(own.get_by_role("listitem")).to_have_count(1)
    clock = shared.get_by_role("timer")
    await expect(clock).not_to_have_text(await clock.inner_text())
    await shared.get_by_role("button", name="Pause pasta").click()
    await expect(shared).to_contain_text("Paused")

    await own.get_by_role("button", name="Change Alarm").click()
    await own.get_by_label("Label").fill(MARKUP)
    await own.get_by_label("Time", exact=True).fill("06:45")
    await own.get_by_label("Fri").uncheck()
    await house.say("remind me to feed the cat in 90 minutes", user=member, chat="cat")
    await expect(own.get_by_role("listitem")).to_have_count(2)
    await reach.get_by_role("switch").check()
    await expect(reach).to_contain_text("all that you chose")
    await reach.get_by_role("button", name="Test").click()
    await expect(reach).to_contain_text("A test message was sent")
    assert (len(phone.shown), list(house.entry.options["reach"])) == (1, [member.id])

    await house.act("tell", person=member.id, text=f"I am late {MARKUP}")
    tray = page.get_by_role("log", name="New messages")
    await expect(tray).to_contain_text(f"I am late {MARKUP}")
    await expect(messages).to_contain_text(re.compile("Seen.*Pixel: sent"))
    await screenshots(page, "schedule")

    await own.get_by_role("button", name="Save").click()
    await expect(own.get_by_role("listitem", name=MARKUP)).to_contain_text("Mon, Tue, Wed, Thu")
    query = "SELECT body ->> '$.when.local', body ->> '$.when.days' FROM schedules"
    ((local, days),) = house.sql(f"{query} WHERE body ->> 'kind' = 'alarm'")
    assert (local[-8:], days) == ("06:45:00", "[0,1,2,3]")
    await own.get_by_role("listitem", name=MARKUP).get_by_role("button", name="Change").click()
    await own.get_by_label("Label").fill("")
    await own.get_by_role("button", name="Save").click()
    await expect(own.get_by_role("button", name="Change Alarm")).to_be_visible()
    labels = house.sql("SELECT body ->> 'label' FROM schedules WHERE body ->> 'kind' = 'alarm'")
    assert labels == [("",)]
    await shared.get_by_role("button", name="Cancel pasta").click()
    await page.get_by_role("button", name="Remove it").click()
    await expect(shared).to_contain_text("Nothing is set")

    await tray.get_by_role("link", name="Open").click()
    thread = page.get_by_role("region", name="Messages", exact=True)
    await expect(thread).to_contain_text("I am late")
    await house.act("tell", person=member.id, text="Nearly there")
    await expect(thread).to_contain_text("Nearly there")
    await expect(tray).to_be_empty()
    assert house.sql("SELECT count(seen) FROM deliveries") == [(2,)]
