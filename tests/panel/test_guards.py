"""The Guards page."""

from playwright.async_api import expect

from tests.home.test_reach import level
from tests.panel.visit import MARKUP, screenshots


async def test_an_admin_sees_what_is_guarded_and_settles_the_rest(web, house, visit):
    for key, name in (
        ("a", "Relay 1"),
        ("b", f"{MARKUP} Gate"),
        ("c", "Portail"),
        ("d", "Garage Light"),
    ):
        await house.add(f"switch.{key}", name, state="off")
    await house.add("switch.e", "Hidden", state="off", exposed=False)
    runtime = house.entry.runtime_data
    page = await visit("guards")
    unplaced = page.get_by_role("region", name="Not placed")
    guarded = page.get_by_role("region", name="Guarded")
    await expect(unplaced.get_by_role("listitem")).to_have_count(1)
    await expect(guarded.get_by_label("Portail")).to_contain_text("It is called “Portail”.")
    await expect(guarded.get_by_label("Front Door")).to_contain_text("It is a lock.")
    await expect(guarded.get_by_label("Garage Door")).to_contain_text("class is “garage”")
    await screenshots(page, "guards")

    await unplaced.get_by_label("Relay 1").get_by_role("button", name="Ask first").click()
    await expect(unplaced.get_by_label("Relay 1").locator(".chip")).to_have_text("Asks first")
    await guarded.get_by_label("Portail").get_by_role("button", name="Never ask").click()
    await expect(guarded.get_by_label("Portail").locator(".chip")).to_have_text("Does not ask")
    assert [await level(house, name) for name in ("Relay 1", "Portail")] == ["confirm", "allow"]
    assert house.entry.options["confirm"] == {"entities": ["switch.a"]}
    assert house.entry.runtime_data is runtime

    await page.get_by_role("button", name="Refresh").click()
    await expect(guarded.get_by_label("Relay 1")).to_contain_text("An administrator set")
    allowed = page.get_by_role("region", name="Never asked about")
    await allowed.get_by_role("button", name="Let Achai judge").click()
    await expect(allowed.locator(".chip")).to_have_text("Asks first")
    assert "allow" not in house.entry.options


async def test_an_admin_corrects_a_role(web, house, visit):
    await house.add("switch.a", f"{MARKUP} Relay", "study", "on")
    await house.add("switch.b", "Relay 2", "study", "off")
    runtime = house.entry.runtime_data
    page = await visit("guards")
    roles = page.get_by_role("region", name="Roles")
    for name, role in (
        (f"{MARKUP} Relay", "Room light"),
        ("Relay 2", "Opens the house or the gas"),
    ):
        row = roles.get_by_role("listitem", name=name)
        await row.get_by_role("combobox").select_option(label=role)
        await row.get_by_role("button", name="Save").click()
        await expect(row.locator(".chip")).to_have_text("Corrected")
    guarded = page.get_by_role("region", name="Guarded")
    await expect(guarded.get_by_label("Relay 2")).to_contain_text("said that it opens the house")
    assert house.entry.runtime_data is runtime
    await house.say("turn off the study lights")
    assert house.state("switch.a") == "off"
    assert await level(house, "Relay 2") == "confirm"

    await row.get_by_role("button", name="Let Achai judge").click()
    await expect(row.get_by_role("combobox")).to_have_value("other")
    assert list(house.entry.options["roles"].values()) == ["light"]
