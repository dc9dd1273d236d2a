"""The Rules page."""

import re
from pathlib import Path

from playwright.async_api import expect
from pytest_homeassistant_custom_component.components.recorder.common import (
    async_wait_recording_done,
)

from custom_components.achai.features.rules.rule import Begins, Rule, Situation, Tell
from demo.past import record
from tests.features.rules.test_offers import add_watchable, nightly
from tests.features.rules.test_page import (
    CLOSES,
    LAMP,
    NO_COFFEE,
    UNLOCK,
    WINDOW,
    add_automations,
    change,
    ids_of,
    keep,
)
from tests.panel.visit import MARKUP, screenshots


async def test_an_admin_keeps_pauses_converts_and_deletes_rules(
    recorder_mock, web, furnished, member, visit
):
    hass = furnished.hass
    await add_watchable(furnished)
    record(hass, [*nightly("light.desk"), *nightly(WINDOW)])
    await async_wait_recording_done(hass)
    await add_automations(hass, included=False)
    house = await furnished.start(model=False)
    page = await visit("rules")
    rules, offers = (page.get_by_role("region", name=name) for name in ("Rules", "Suggested"))
    await expect(rules).to_contain_text("Tell the home once")
    await expect(offers).to_contain_text("You switched the Desk Lamp off between")
    await screenshots(page, "rules-empty")

    await offers.get_by_role("listitem", name="leak").get_by_role("button", name="Keep").click()
    await offers.get_by_role("listitem", name="answered").get_by_role("button", name="No").click()
    await expect(offers).to_contain_text(re.compile("Kept.*Not suggested again"))
    await keep(house, NO_COFFEE)
    await keep(
        house, Rule(when=Begins(Situation((WINDOW,), ("on",)), 600), then=(Tell(MARKUP),)), member
    )
    await keep(house, Rule(when=CLOSES, then=(UNLOCK,)), member)
    lamp_id = await keep(house, Rule(when=CLOSES, then=(LAMP,)))
    await change(house, WINDOW, "off")
    await expect(rules.get_by_role("listitem", name="unlock")).to_contain_text(
        "Waiting for an admin"
    )
    theirs = rules.get_by_role("listitem", name=MARKUP)
    await theirs.get_by_role("button", name="Pause").press("Enter")
    await expect(theirs).to_contain_text(re.compile("Paused.*Set by Member"))
    await expect(theirs.get_by_role("button", name="Resume")).to_be_focused()

    await page.get_by_role("link", name="Activity").click()
    await page.get_by_role("link", name=re.compile("Rule: .*Floor Lamp")).click()
    lamp = rules.get_by_role("listitem", name="Floor Lamp")
    await expect(lamp).to_contain_text(re.compile("would have run [0-9]+ times.*Last runs.*done"))
    assert await lamp.locator(".track i").count() >= 6
    await screenshots(page, "rules")

    await lamp.get_by_role("button", name="Turn into an automation").click()
    dialog = page.get_by_role("dialog")
    await dialog.get_by_role("button", name="Turn into an automation").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("the rule stays")
    assert lamp_id not in Path(hass.config.path("automations.yaml")).read_text()
    await screenshots(page, "rules-convert")
    await add_automations(hass)
    await dialog.get_by_role("button", name="Turn into an automation").click()
    await expect(dialog).to_have_count(0)
    await expect(lamp).to_have_count(0)
    assert [state.state for state in hass.states.async_all("automation")] == ["on"]

    await theirs.get_by_role("button", name="Delete").click()
    await dialog.get_by_role("button", name="Delete").click()
    await expect(theirs).to_have_count(0)
    assert len(await ids_of(house)) == 2

    chinese = await visit("rules", user=member, language="zh-Hans")
    await expect(chinese.get_by_role("region", name="规则")).to_contain_text("家规")
    await expect(chinese.get_by_role("region", name="推荐")).to_contain_text("之间关闭了")
    await screenshots(chinese, "rules-zh")
