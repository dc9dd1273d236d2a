"""The Why dialog, the context meter and the page of suggestions."""

from playwright.async_api import expect

from tests.features.skills.test_suggestions import FAN, LAMP, teach
from tests.panel.visit import MARKUP, screenshots
from tests.vendor_server import Chunks, calls_chunks, text_chunks

COSY = [
    ("light__HassLightSet", {"name": "Floor Lamp", "brightness": 30}),
    ("intent__HassTurnOff", {"name": "Lounge Light"}),
]
CHECKPOINT = (
    "INSERT INTO checkpoints VALUES (NULL, ?, unixepoch(), 'fast', ?, 1, 1, 0, 0, 5210, 940, 0)"
)


def counted(read, cached, written):
    usage = {"prompt_tokens": read, "completion_tokens": written}
    return {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}}}


async def test_an_admin_sees_why_reverts_a_compression_and_makes_a_reflex(web, furnished, visit):
    house = await furnished.start({"model": "qwen3-4b"})
    await teach(house, "Time for a film", COSY)
    await teach(house, "书房好闷", FAN, times=4)
    await teach(house, "Leselicht, bitte", LAMP, reply="Die Stehlampe ist an.", language="de")
    page = await visit("suggestions")
    film = page.get_by_role("listitem", name="Time for a film")
    await expect(film).to_contain_text("Floor Lamp")
    await screenshots(page, "suggestions")
    await film.get_by_role("button", name="Make it a reflex").press("Enter")
    await expect(film).to_contain_text("Now a reflex")
    assert (await house.act("ask", text="time for a film!"))["handled_by"] == "reflex"

    await house.act("remember", text="Ada likes the floor lamp dim when she is reading")
    await house.add("light.odd", MARKUP, "study", "off")
    odd = [("intent__HassTurnOn", {"name": MARKUP})]
    await teach(house, MARKUP, odd, reply=MARKUP, language="de", chat="odd")
    await page.get_by_role("button", name="Refresh").click()
    marked = page.get_by_role("listitem", name=MARKUP)
    await expect(marked).to_contain_text("turn on <img src=x")
    await marked.get_by_role("button", name="Never suggest").click()
    await expect(marked).to_contain_text("Will not be suggested again")

    house.expose("light.odd", False)
    first, *rest = text_chunks("The lamp is dimmed. Enjoy the book!")[1:]
    house.server.script += [
        Chunks(0.2, *calls_chunks(COSY), counted(1712, 1380, 46)),
        Chunks(0.05, first, 0.08, *rest, counted(1805, 1758, 11)),
    ]
    await house.say("Ada is reading, get the floor lamp ready for her", chat="reading")
    await page.get_by_role("link", name="Chat").click()
    await page.get_by_text("Ada is reading").first.click()
    await page.get_by_role("button", name="Why").last.click()
    dialog = page.get_by_role("dialog", name="Why this answer")
    await expect(dialog.get_by_role("region", name="Memories")).to_contain_text("Ada likes")
    await screenshots(page, "why")
    await dialog.locator("summary").first.click()
    await expect(dialog.locator("pre")).to_contain_text('"stream": true')
    await dialog.locator("pre").scroll_into_view_if_needed()
    await screenshots(page, "why-request")
    await page.keyboard.press("Escape")

    ((chat,),) = house.sql("SELECT id FROM chats WHERE conversation_id = 'reading'")
    house.sql(CHECKPOINT, chat, "Ada reads in the lounge, with the floor lamp at 30%.")
    await page.get_by_role("button", name="The context is").click()
    await expect(page.get_by_role("dialog")).to_contain_text("Ada reads in the lounge")
    await screenshots(page, "context")
    house.sql("UPDATE checkpoints SET summary = ?", MARKUP)
    await page.keyboard.press("Escape")
    await page.get_by_role("button", name="The context is").click()
    await expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    await page.get_by_role("button", name="Revert").last.click()
    await page.get_by_role("dialog", name="Revert this").get_by_role("button").last.click()
    await expect(page.get_by_role("dialog")).to_contain_text("Nothing is compressed")
    await page.keyboard.press("Escape")

    house.expose("light.odd")
    await house.act("remember", text=f"Gizmo {MARKUP}")
    house.server.script += [[("no_such_tool", {"name": MARKUP})], MARKUP]
    await house.say(f"Gizmo {MARKUP}", chat="marked")
    await page.get_by_role("link", name="Suggestions").click()
    await page.get_by_role("link", name="Chat").click()
    await page.get_by_text("Gizmo").first.click()
    await page.get_by_role("button", name="Why").last.click()
    await expect(dialog.get_by_role("region", name="Entities")).to_contain_text(MARKUP)
    await dialog.locator("summary").last.click()
    await expect(dialog.locator("pre")).to_contain_text(MARKUP)
