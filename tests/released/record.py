"""Record this version as a release: `script/test tests/released/record.py`."""

import asyncio
import gzip
import json
from pathlib import Path

from custom_components.achai import const
from custom_components.achai.store.migrations import MIGRATIONS
from tests.channels.bots.conftest import Rig
from tests.channels.bots.qq_server import QqServer

from .household import FOLDER, OPTIONS, REFLEXES, RULES, move_in, open_release
from .surface import surface_of
from .test_releases import digest

VERSION = json.loads(Path(const.__file__).with_name("manifest.json").read_text())["version"]


def save(name, data):
    (FOLDER / VERSION).mkdir(exist_ok=True)
    with (FOLDER / VERSION / name).open("xb") as file:  # What is released is never rewritten.
        file.write(data)


async def test_record_the_surface(furnished):
    lines = await surface_of(await furnished.start({"vision": True}, OPTIONS))
    assert "action ask: text!" in lines
    save("surface.txt", "".join(f"{line}\n" for line in sorted(lines)).encode())


async def test_record_what_a_user_stores(furnished, tmp_path):
    await move_in(furnished)
    house = await furnished.start({"api_key": "key"}, OPTIONS, prompt="You are the butler.")
    await house.add_subentry("ai_task_data", "Achai AI Task")
    await house.add_subentry("conversation", "Tutor", read_only=True, tools=["schedules"])
    house.server.script = [[("math__calculate", {"expression": "6*7"})], "It is 42."]
    for text in ("what might six sevens be?", "打开 Floor Lamp", "wake me at 7 every weekday"):
        assert (await house.act("ask", text=text, conversation_id="old"))["status"] == "done"
    await house.act("ask", text="turn off the desk lamp", request_id="once")
    await house.act("remember", text="I take my coffee black")
    await house.act("remember", text="备用钥匙在花盆下面", person="household")
    secret = await house.act("remember", text="I am planning a surprise party")
    await house.act("forget", respond=False, id=secret["id"])
    await house.act("add_document", title="Oven", folder="Kitchen", text="Descale it.", wait=True)
    for text in RULES:
        for words in (text, "yes"):
            await house.act("ask", text=words, conversation_id="rules")
    assert len((await house.act("list_rules"))["rules"]) == len(RULES)
    await house.act("ask", text="call the counter light Bob")
    await house.act("tell", person="Owner", text="Dinner is ready")
    async with QqServer() as platform:
        bot = await Rig(house, platform).add("QQ", group_memory=["family"])
        await bot.becomes("connected")
        await bot.pair("ann", house.owner)
        await bot.ask("ann", "turn off the counter light", group="family", id_="once")
        await bot.use("switch", "turn_off")
    await house.hass.config_entries.async_unload(house.entry.entry_id)

    entry = house.entry.as_dict()
    kept = {
        key: entry[key] for key in ("version", "minor_version", "data", "options", "subentries")
    }
    text = json.dumps(kept, indent=2, ensure_ascii=False).replace(house.server.url, "MODEL_URL")
    text = text.replace(platform.url, "BOT_URL")
    save("entry.json", f"{text}\n".encode())
    save("achai.db.gz", gzip.compress((tmp_path / "achai/achai.db").read_bytes(), mtime=0))
    save("schema.txt", "".join(f"{digest(script)}\n" for script in MIGRATIONS).encode())


async def test_record_a_longer_history(furnished, tmp_path):
    """Go on using those files, to add archived chats, documents and traces."""
    house = await open_release(furnished, FOLDER / VERSION)
    for text in (
        "The boiler showed F22 on Sunday",
        "The children swim at 4.30",
        "媽媽的藥在抽屜裡",
    ):
        await house.act("remember", text=text)
    manual = "Error E09 means low pressure. Keep children's feet away. 請勿讓兒童靠近鍋爐。"
    await house.act("add_document", title="Boiler", text=manual, wait=True)
    for text, language in REFLEXES.values():
        await house.say(text, chat="reflexes", language=language)
    house.server.script = ["Good.", [("knowledge__search", {"query": "E09"})], "It is low.", "Bye."]
    for text in ("we should chat", "what might the manual say?", "that will be all"):
        await house.act("ask", text=text, conversation_id="read")
    house.server.script = [[("math__calculate", {"expression": "3*4"})], "Twelve. 十二張機票。"]
    text = "the women bought three B52 tickets each, so what might four need?"
    await house.act("ask", text=text, conversation_id="unread")
    house.sql("UPDATE chats SET updated = updated - 700")  # Idle chats are archived.
    await house.restart()
    await asyncio.gather(*(t for t in asyncio.all_tasks() if t.get_name() == "achai archiving"))
    assert (await house.act("recall", query="B52"))["results"]
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    save("history.db.gz", gzip.compress((tmp_path / "achai/achai.db").read_bytes(), mtime=0))
