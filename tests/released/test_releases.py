"""What a release offered still works, and what it stored still opens."""

import hashlib
import json

import pytest

from custom_components.achai.store.migrations import MIGRATIONS
from tests.channels.bots.conftest import Rig
from tests.channels.bots.qq_server import QqServer
from tests.features.delivery.devices import settle
from tests.features.rules.keeping import report

from .household import OPTIONS, RELEASES, RULES, open_release
from .surface import surface_of

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
REMOVED = {"response remember: superseded"}  # Each has an upgrade step in the changelog.


@pytest.fixture
async def platform(socket_enabled):
    async with QqServer() as server:
        yield server


def digest(script):
    return hashlib.sha256(script.encode()).hexdigest()


def test_there_is_a_release():
    assert RELEASES


@each_release
async def test_no_public_name_is_gone_and_nothing_more_is_demanded(furnished, release):
    then = set((release / "surface.txt").read_text().splitlines())
    now = await surface_of(await furnished.start({"vision": True}, OPTIONS))
    assert {line for line in then - now if not line.endswith("!")} <= REMOVED
    assert not {line for line in now - then if line.endswith("!") and line.split(":")[0] in then}


@each_release
def test_its_migrations_are_unchanged(release):
    then = (release / "schema.txt").read_text().split()
    assert [digest(script) for script in MIGRATIONS[: len(then)]] == then


@each_release
async def test_its_database_and_entry_open_whole(furnished, release, platform):
    house = await open_release(furnished, release, bot_url=platform.url)
    hass = house.hass

    for entity_id in ("conversation.tutor", "ai_task.achai_ai_task", "switch.pump"):
        assert hass.states.get(entity_id)
    receipts = (await house.act("list_receipts"))["receipts"]
    assert {"light.floor_lamp", "light.desk"} <= {t for r in receipts for t in r["targets"]}
    assert (await house.act("ask", text="turn off the desk lamp", request_id="once"))["replayed"]
    assert house.state("light.desk") == "on"

    await house.act("ask", text="and what might be half of that?", conversation_id="old")
    sent = json.dumps(house.server.requests[-1], ensure_ascii=False)
    for words in ("You are the butler.", "six sevens", "6*7", "It is 42.", "打开 Floor Lamp"):
        assert words in sent
    assert house.server.keys_seen[-1] == "Bearer key"
    assert (await house.act("ask", text="turn on the coffee maker"))["status"] == "needs_approval"
    assert "7" in (await house.act("ask", text="list my alarms"))["speech"]

    for query, memory in (("coffee", "personal"), ("钥匙", "household")):
        found = (await house.act("recall", query=query))["results"]
        assert memory in {item["memory"] for item in found if item["kind"] == "fact"}
    exported = await house.act("export_memory")
    assert exported["forgotten"]
    assert "surprise" not in json.dumps(exported)
    assert (await house.act("search_knowledge", query="descale"))["results"][0]["title"] == "Oven"

    bot = Rig(house, platform)
    bot.id = house.entry.get_subentries_of_type("bot")[0].subentry_id
    assert (bot.sensor.state, len(bot.entity("notify"))) == ("stopped", 2)
    await bot.use("switch", "turn_on")
    await bot.becomes("connected")
    await platform.say("ann", "turn off the counter light", group="family", id_="once")
    assert "Desk Lamp" in await bot.ask("ann", "turn off the desk lamp", group="family")
    assert house.state("light.counter") == "on"
    await hass.config_entries.async_unload(house.entry.entry_id)


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)
async def test_its_rules_names_and_messages_still_work(furnished, release):
    house = await open_release(furnished, release)
    assert len((await house.act("list_rules"))["rules"]) == len(RULES)
    await report(house, "binary_sensor.window", "off")
    await settle(house.hass)
    assert house.state("fan.study") == "on"
    await house.act("ask", text="turn on the bedroom fan")
    await house.act("ask", text="turn off Bob")
    assert (house.state("fan.bedroom"), house.state("light.counter")) == ("off", "off")
    assert house.sql("SELECT 1 FROM messages WHERE role = 'assistant' AND text LIKE '%Dinner is%'")
