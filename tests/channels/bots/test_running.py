"""Starting, stopping, changing and removing bots."""

import asyncio
from types import SimpleNamespace

import pytest
from homeassistant.core import Context
from homeassistant.data_entry_flow import UnknownStep
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.script import Script
from homeassistant.util.yaml import parse_yaml

from custom_components.achai.channels.bots import bot as bot_module
from custom_components.achai.channels.bots import inbox
from custom_components.achai.channels.bots.platforms.base import PlatformError
from tests.flows.forms import Dialog
from tests.test_docs import examples
from tests.vendor_server import Hang

from .conftest import CODE, Rig, merge_by_count
from .qq_server import QqServer
from .server import until


async def test_bots_stop_start_restart_and_go_singly(rig):
    house = rig.house
    async with QqServer() as server:
        other = await Rig(house, server).add("Other")
        await other.becomes("connected")
        assert CODE.search(await other.ask("ann", "hello"))  # She is paired with one bot only.

        await other.use("switch", "turn_off")
        assert other.sensor.state == "stopped"
        await until(lambda: not server.sockets)
        await other.use("switch", "turn_on")
        await other.becomes("connected")
        await other.use("button", "press")
        await until(lambda: server.logins == 3)
        assert (rig.server.logins, rig.sensor.state) == (1, "connected")

        await rig.use("switch", "turn_off")
        await house.restart()
        await other.becomes("connected")
        assert (rig.server.logins, rig.sensor.state) == (1, "stopped")
        with pytest.raises(HomeAssistantError, match="The bot is stopped"):
            await rig.use("notify", "send_message", rig.entity("notify")[0], message="x")

        rig.hass.config_entries.async_remove_subentry(house.entry, rig.id)
        await rig.hass.async_block_till_done()
        assert house.sql("SELECT * FROM marks WHERE kind LIKE 'bot%'") == []
        assert [bot["name"] for bot in (await house.act("status"))["bots"]] == ["Other"]
        assert not rig.hass.states.async_entity_ids("notify")
        assert server.logins == 4
        await other.use("switch", "turn_off")


async def test_a_chat_outlasts_its_bot(rig):
    await rig.ask("ann", "turn off the desk lamp")
    rig.hass.config_entries.async_remove_subentry(rig.house.entry, rig.id)
    await (await rig.add()).becomes("connected")
    await rig.pair("ann", rig.house.owner)
    await rig.ask("ann", "undo")
    assert rig.house.state("light.desk") == "on"
    wanted = f"wecom:{rig.server.bot_id}:private:ann"
    assert rig.house.sql("SELECT conversation_id FROM chats") == [(wanted,)]


async def test_a_bot_that_cannot_run_says_why_and_stops_no_other(rig):
    for data, why in (
        ({"agent": "gone"}, "agent is gone"),
        ({"platform": "telegraph"}, "cannot be used"),
        ({"secret": ""}, "cannot be used"),
    ):
        broken = await Rig(rig.house, rig.server).add(why, **data)
        assert broken.sensor.state == "failed"
        assert why in broken.sensor.attributes["problem"]
    assert "Desk Lamp" in await rig.ask("ann", "turn off the desk lamp")


async def test_the_form_keeps_a_secret_only_for_the_same_address(rig):
    entry = rig.house.entry
    dialog = await Dialog.subentry(rig.hass, entry, "bot", entry.subentries[rig.id])
    assert rig.server.secret not in dialog.shown
    assert "bot_id" not in dialog.fields
    await dialog.answer(advanced={"base_url": f"{rig.server.url}/other"})
    assert dialog.result["errors"] == {"secret": "required"}
    await dialog.answer(advanced={"base_url": "ftp://127.0.0.1"})
    assert dialog.problem == ("wecom", "bad_address")
    await dialog.answer(advanced={"base_url": "ws://127.0.0.1:port"})
    assert dialog.problem == ("wecom", "bad_address")
    assert (await dialog.answer(name=" ")).result["errors"] == {"name": "name_required"}
    await dialog.answer(name="Bot", secret="密钥", advanced={"base_url": rig.server.url})
    assert dialog.result["errors"] == {"secret": "bad_characters"}
    await dialog.answer(name="Renamed", advanced={"base_url": rig.server.url})
    assert entry.subentries[rig.id].data["secret"] == rig.server.secret
    assert (rig.sensor.name, rig.server.logins) == ("Renamed Connection", 1)

    with pytest.raises(UnknownStep):  # Only a platform's name is a step.
        await rig.hass.config_entries.subentries.async_init(
            (entry.entry_id, "bot"), context={"source": "telegraph"}
        )
    (agent,) = entry.get_subentries_of_type("conversation")
    rig.hass.config_entries.async_remove_subentry(entry, agent.subentry_id)
    await rig.hass.async_block_till_done()
    for bot in (None, entry.subentries[rig.id]):
        assert (await Dialog.subentry(rig.hass, entry, "bot", bot)).result["reason"] == "no_agent"
    await rig.house.add_subentry("conversation", "Another")
    dialog = await Dialog.subentry(rig.hass, entry, "bot", entry.subentries[rig.id])
    assert not dialog.value("agent")


@pytest.mark.parametrize("platform", ["qq"])
async def test_qq_says_when_its_window_or_allow_list_is_the_obstacle(rig):
    server = rig.server
    server.active_allowed, server.skipped = False, 3700
    with pytest.raises(HomeAssistantError, match="reply window"):
        await rig.use("notify", "send_message", rig.entity("notify")[0], message="x")
    assert "reply window" in rig.sensor.attributes["send_problem"]
    server.allow_listed = False
    await server.drop()
    await until(lambda: "IP allow-list" in (rig.sensor.attributes["problem"] or ""))


async def test_too_many_waiting_turns_are_refused(rig, monkeypatch):
    monkeypatch.setattr(inbox, "MAX_WAITING", 3)
    rig.house.server.script = [hang := Hang()]
    await rig.server.say("ann", "tell me a story")
    await hang.started.wait()
    merge_by_count(monkeypatch, 1)
    await rig.server.say("ann", "tell me a joke")
    await rig.server.say("ann", "tell me a riddle")
    assert "was not run" in await rig.ask("ann", "tell me another")
    assert await rig.ask("ann", "turn off the desk lamp") == "Turned off the Desk Lamp."
    assert await rig.ask("ann", "/stop") == "Stopped."


async def test_pauses_double_up_to_a_limit_and_start_afresh_after_a_steady_spell(monkeypatch):
    pauses, now = [], 0

    async def listen(ready, _heard):
        nonlocal now
        if len(pauses) in (3, 11):
            ready()
            now += 5 if len(pauses) == 3 else 61
        wait, permanent = 90 * (len(pauses) == 12), len(pauses) == 13
        raise PlatformError("silent", wait=wait, permanent=permanent)

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(bot_module, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(bot_module, "_now", lambda: now + 1)
    held = bot_module.Connection(lambda: None)
    await asyncio.wait_for(held.run(SimpleNamespace(listen=listen), None), 5)
    most = [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 1, 90]
    assert all(0.8 * limit <= pause <= limit for pause, limit in zip(pauses, most, strict=True))
    assert held.state == "failed"


@pytest.mark.parametrize("platform", ["feishu"])
async def test_the_manuals_example_sends_to_a_chat(idle):
    alice = await idle.hass.auth.async_create_user("Alice", group_ids=["system-users"])
    await (await idle.add("Feishu")).becomes("connected")
    await idle.pair("alice", alice)
    (example,) = examples("yaml", "bots")
    script = Script(idle.hass, cv.SCRIPT_SCHEMA(parse_yaml(example)), "An example", "script")
    await script.async_run(context=Context())
    assert idle.server.texts("alice")[-1] == "The washing is done."


async def test_a_restart_goes_on_though_its_caller_is_cancelled_and_says_so(rig):
    rig.server.acking.clear()  # A reply that is still on its way holds the stop up.
    await rig.ask("ann", "turn off the desk lamp")
    pressing = asyncio.create_task(rig.use("button", "press"))
    await asyncio.sleep(0.05)
    pressing.cancel()
    assert "being stopped or restarted" in await rig.ask("ann", "turn off the lounge light")
    rig.server.acking.set()
    await until(lambda: rig.server.logins == 2)
    assert "Bedroom Light" in await rig.ask("ann", "turn off the bedroom light")
    assert rig.house.state("light.lounge") == "on"


async def test_what_keeps_a_message_from_running_is_told_and_the_bot_goes_on(rig, monkeypatch):
    house, order = rig.house, "turn off the desk lamp"
    house.sql("CREATE TRIGGER no BEFORE INSERT ON requests BEGIN SELECT RAISE(FAIL, 'full'); END")
    assert "could not record this message" in await rig.ask("ann", order)
    house.sql("DROP TRIGGER no")
    expired = rig.server.sealed(b"pixels")
    rig.server.files.clear()
    sending = rig.server.deliver("ann", {"msgtype": "image", "image": expired})
    assert "could not get the attachment" in await rig.next_in("ann", sending)
    assert (house.statuses(), house.server.requests) == ([], [])

    monkeypatch.setattr(inbox, "MERGE_SECONDS", 60)  # So only their number ends the wait.
    for number in range(19):
        await rig.server.say("ann", f"line {number}")
    await rig.ask("ann", "line 19")
    (request,) = house.server.requests
    assert "\n".join(f"line {n}" for n in range(20)) in request["messages"][-1]["content"]

    monkeypatch.setattr(inbox, "MERGE_SECONDS", 0)
    er.async_get(rig.hass).async_remove("conversation.achai")
    assert "agent is gone" in await rig.ask("ann", order)
    assert house.state("light.desk") == "on"


async def test_a_flood_is_cut_short_and_the_bot_goes_on(rig, monkeypatch):
    monkeypatch.setattr(inbox, "MAX_UNREAD", 2)
    monkeypatch.setattr(inbox, "MAX_RECENT", 2)
    merge_by_count(monkeypatch, 2)

    async def flood():
        for word in ("first", "second", "third"):
            await rig.server.say("ann", word)

    await rig.next_in("ann", flood())
    await rig.server.say("ann", "fourth")
    await rig.ask("ann", "fifth")
    *_, earlier, _, later = rig.house.server.requests[-1]["messages"]
    assert "first\nsecond" in earlier["content"]
    assert "fourth\nfifth" in later["content"]


async def test_quick_commands_need_no_model_if_each_is_plain(rig, monkeypatch):
    merge_by_count(monkeypatch, 2)
    for second, changed in (
        ("turn off the desk lamp", {"light.lounge", "light.desk"}),
        ("no, wait", set()),
    ):
        before = rig.house.snapshot()
        await rig.server.say("ann", f"turn {'off' if changed else 'on'} the lounge light")
        await rig.ask("ann", second)
        assert rig.house.changed_since(before) == changed
        assert bool(rig.house.server.requests) != bool(changed)
