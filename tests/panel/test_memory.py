"""The Memory page."""

import json

from playwright.async_api import expect

from tests.panel.visit import MARKUP, screenshots


def file(text):
    return {"name": "memory.json", "mimeType": "application/json", "buffer": text.encode()}


async def test_an_admin_imports_exports_and_sees_everyones(web, house, member, visit):
    await house.hass.auth.async_update_user(house.owner, name="Alex")
    await house.hass.auth.async_update_user(member, name="Mei")
    await house.act("remember", text="The Wi-Fi for guests is called Orchard", person="household")
    await house.say("记住我对花生过敏", user=member, chat="theirs")
    await house.say("remember that I take my coffee black, with no sugar")
    await house.say("remember for everyone that the spare key is under the blue flowerpot")
    page = await visit("memory")
    rows, dialog = page.locator(".memory li"), page.get_by_role("dialog")
    await expect(rows).to_have_count(3)
    await page.get_by_label("Whose memory").select_option("everyone")
    await expect(rows).to_have_count(4)
    await screenshots(page, "memory")

    await page.get_by_role("button", name="Import memories").click()
    await dialog.get_by_label("File").set_input_files(file('{"messages": [{"id": "a"}]}'))
    await dialog.get_by_role("button", name="Import", exact=True).click()
    await expect(dialog.get_by_role("alert")).to_contain_text("Item 1 of “messages”")
    said = {"id": "a", "speaker": "Sam", "time": "2025-10-04T09:30", "text": "The boiler is new."}
    moved = said | {"id": "b", "speaker": "Mei", "text": "I keep bees.", "user_id": "old"}
    await dialog.get_by_label("File").set_input_files(file(json.dumps({"messages": [moved, said]})))
    await dialog.get_by_role("button", name="Import", exact=True).click()
    await expect(dialog.get_by_role("combobox", name="Mei (memories: 1)")).to_have_value(member.id)
    await dialog.get_by_role("button", name="Save").click()
    await expect(dialog).to_have_count(0)
    assert (await house.act("recall", user=member, query="bees"))["results"][0]["id"] == "b"
    await expect(rows.filter(has_text="boiler")).to_contain_text("Imported · Sam")

    async with page.expect_download() as download:
        await page.get_by_role("button", name="Export memories").click()
    path = await (await download.value).path()
    exported = json.loads(await house.hass.async_add_executor_job(path.read_bytes))
    assert exported == await house.act("export_memory")


async def test_what_resembles_a_forgotten_fact_is_offered(web, house, visit):
    for chat in ("one", "two"):
        await house.say(f"Which cheese is safe in pregnancy? {MARKUP} {chat}", chat=chat)
    await house.act("remember", text="I am pregnant")
    page = await visit("memory")
    offers = page.get_by_role("region", name="Similar to something forgotten")
    await page.get_by_role("button", name="Forget").click()
    await expect(offers).to_be_hidden()
    await page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    await expect(offers.locator("li")).to_contain_text([f"{MARKUP} two", f"{MARKUP} one"])
    await offers.get_by_role("button", name="Erase").first.click()
    await expect(offers.locator("li")).to_have_count(1)
    await offers.get_by_role("button", name="Keep").click()
    await expect(offers).to_be_hidden()
    said = house.sql("SELECT substr(text, -3) FROM messages WHERE instr(text, 'cheese')")
    assert said == [("one",)]


async def test_a_member_adds_finds_edits_and_forgets(web, house, member, visit):
    await house.act("remember", text="The present is in the attic")
    said = [{"id": f"{MARKUP}{n}", "speaker": MARKUP, "text": f"{MARKUP}{n}"} for n in range(51)]
    await house.act("import_memory", messages=said)
    page = await visit("memory", user=member)
    rows, dialog = page.locator(".memory li"), page.get_by_role("dialog")
    await page.get_by_role("button", name="Show more").click()
    await expect(rows).to_have_count(51)
    await expect(rows.last).to_contain_text(f"Imported · {MARKUP}")
    await expect(page.get_by_role("button", name="Export memories")).to_have_count(0)
    await page.get_by_role("searchbox").fill("attic")
    await expect(page.get_by_text("No memory matches")).to_be_visible()

    await page.get_by_role("button", name="Add", exact=True).click()
    await dialog.get_by_label("What to remember").fill("My skis are in the attic")
    await dialog.get_by_role("button", name="Save").click()
    await expect(rows).to_contain_text(["Told outright · Member"])
    await rows.get_by_role("button", name="Edit").click()
    await dialog.get_by_label("What to remember").fill(f"The attic holds {MARKUP}")
    await dialog.get_by_role("button", name="Save").click()
    await expect(rows).to_contain_text([f"The attic holds {MARKUP}"])
    await rows.get_by_role("button", name="Forget").click()
    await expect(dialog).to_contain_text(MARKUP)
    await dialog.get_by_role("button", name="Forget").click()
    await expect(rows).to_have_count(0)
    assert not house.sql("SELECT * FROM passages WHERE scope = ?", f"memory:user:{member.id}")
