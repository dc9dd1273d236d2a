"""The Knowledge page."""

from playwright.async_api import expect

from tests.features.knowledge.conftest import Library
from tests.features.knowledge.files import pdf
from tests.features.knowledge.test_sources import F22, LOW, PAGES, answers
from tests.panel.visit import MARKUP, screenshots

DROP = """(zone, files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
DISHWASHER = (
    "# Dishwasher\n## Error codes\nE15 means that there is water in the base. Turn off the tap, "
    "tilt the machine to drain it, and let it dry for a day.\n## Salt\nRefill it monthly."
)


def file(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


async def test_an_admin_files_uploads_reads_and_searches_documents(web, house, visit):
    for base, title in (("Recipes", "Dumplings"), ("Recipes", "Sourdough"), ("House", "Lease")):
        await house.act("add_document", text=title, title=title, knowledge_base=base, wait=True)
    page = await visit("knowledge")
    dialog, documents = page.locator("main dialog"), page.get_by_role("region", name="Documents")
    uploads = page.get_by_role("region", name="Uploads")

    async def press(name, within=page):
        await within.get_by_role("button", name=name, exact=True).click()

    for opener, name in (("New knowledge base", "Manuals"), ("New folder", "Kitchen")):
        await press(opener)
        await dialog.get_by_label("Name").fill(name)
        await page.keyboard.press("Enter")
        await expect(documents.get_by_role("heading")).to_contain_text(name)
    await expect(documents).to_contain_text("No documents here yet")

    async with page.expect_file_chooser() as chooser:
        await press("Upload")
    files = [file("Receipt.jpg", b"\xff\xd8\xff"), file("Dishwasher.md", DISHWASHER.encode())]
    await (await chooser.value).set_files([*files, file("Oven.pdf", pdf("Preheat it.", "Bake."))])
    await expect(uploads.get_by_role("status")).to_have_text("2 of 3 added, 1 failed")
    await expect(uploads).to_contain_text("This kind of file cannot be read")
    await page.get_by_role("searchbox").fill("what does E15 mean")
    await expect(page.get_by_role("region", name="Try a search")).to_contain_text("water in the")
    await screenshots(page, "knowledge")

    long = "".join(f"# {MARKUP} {n}\n{MARKUP} walrus {n}\n" for n in range(25))
    await documents.evaluate(DROP, [[f"{MARKUP}.md", long]])
    await expect(uploads.get_by_role("status")).to_have_text("3 of 4 added, 1 failed")
    await page.get_by_role("searchbox").fill("walrus")
    await expect(page.get_by_role("region", name="Try a search")).to_contain_text(
        f"{MARKUP} walrus"
    )
    await press(f"{MARKUP}.md", documents)
    await expect(dialog.get_by_role("listitem")).to_have_count(20)
    await press("Show more", dialog)
    await expect(dialog.get_by_role("listitem").last).to_contain_text(f"{MARKUP} walrus 24")
    await press("Close", dialog)

    await press("Move Oven.pdf")
    await dialog.get_by_role("combobox").select_option(label="House")
    await press("Move", dialog)
    await expect(documents).not_to_contain_text("Oven.pdf")
    await press("Rename or move the folder")
    await dialog.get_by_role("textbox").fill("Cooking")
    await press("Save", dialog)
    await expect(documents.get_by_role("heading")).to_contain_text("Cooking")
    for name in ("Dishwasher.md", f"{MARKUP}.md"):
        await press(f"Remove {name}")
        await press("Remove", dialog)
        await expect(documents).not_to_contain_text(name)
    await press("Remove the folder")
    await press("Remove", dialog)
    await expect(documents.get_by_role("heading")).to_have_text("Manuals")
    await page.get_by_role("link", name="House").click()
    await expect(documents).to_contain_text("Oven.pdf")


async def test_a_source_and_a_search_result_open_their_passage(web, house, visit, member):
    library = Library(house)
    filler = "\n".join(f"Rule {n}: keep the flue and its vents clear of leaves." for n in range(20))
    title, pages = f"{MARKUP} boiler.pdf", [filler, filler, f"{PAGES[1]} {MARKUP}", *PAGES[2:4]]
    document = await library.add_file("boiler.pdf", pdf(*pages), title=title)
    answers(house, LOW)
    page = await visit("chat", user=member)
    await page.locator(".composer textarea").fill(F22)
    await page.keyboard.press("Enter")
    dialog, link = page.locator("main dialog"), page.get_by_role("button", name=f"{title} · Page 3")
    await link.click()
    await expect(dialog.locator("mark")).to_have_text(pages[2])
    await expect(dialog.locator("mark")).to_be_in_viewport(ratio=1)
    await expect(dialog).to_contain_text("ignition failed")
    await screenshots(page, "passage")
    await page.keyboard.press("Escape")
    await expect(page.locator(".reply")).not_to_contain_text("Source")
    await screenshots(page, "sources")

    admin = await visit("knowledge")
    await admin.get_by_role("searchbox").fill("ignition")
    await admin.get_by_role("region", name="Try a search").get_by_role("button").first.click()
    await expect(admin.locator("main dialog mark")).to_have_text(PAGES[2])
    await admin.close()

    await library.add_file("boiler.pdf", pdf("F22 is harmless."))
    await page.reload()
    await link.click()
    await expect(dialog).to_contain_text("no longer has that passage")
    await expect(dialog).to_contain_text("F22 is harmless.")
    await expect(dialog.locator("mark")).to_have_count(0)
    await screenshots(page, "passage-changed")
    await page.keyboard.press("Escape")
    await library.do("remove_document", id=document)
    await link.click()
    await expect(dialog).to_contain_text("has been removed since")
