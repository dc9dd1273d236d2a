"""Telegram and Matrix, whose connections belong to Home Assistant's own integrations."""

import json
import re
import time
from pathlib import Path

import pytest
from homeassistant.const import MATCH_ALL
from homeassistant.core import Context, EventOrigin
from homeassistant.exceptions import HomeAssistantError

from custom_components.achai.channels.bots.platforms import integration
from tests.flows.forms import Dialog

from .conftest import SERVERS, Rig
from .matrix_server import ME, user
from .server import until
from .telegram_server import TOKEN

OFF = "turn off the lounge light"
both = pytest.mark.parametrize("platform", ["telegram", "matrix"])
telegram = pytest.mark.parametrize("platform", ["telegram"])
matrix = pytest.mark.parametrize("platform", ["matrix"])


async def notify(rig, text):
    await rig.use("notify", "send_message", rig.entity("notify")[0], message=text)


async def nothing_happened(rig, count):
    """Messages are read in order, so one more shows that those before it were ignored."""
    assert "Waiting for approval" in await rig.ask("ann", "/approvals")
    assert len(rig.house.sql("SELECT * FROM requests")) == count + 1


@pytest.mark.parametrize(
    ("platform", "unfit", "problem"),
    [
        ("telegram", {"platform": "broadcast"}, "can only send"),
        ("matrix", {"commands": [{"name": "other", "word": "other"}]}, "hands no messages over"),
    ],
)
async def test_the_form_says_what_the_integration_lacks(
    house, platform, unfit, problem, monkeypatch
):
    async def opened():
        dialog = await Dialog.subentry(house.hass, house.entry, "bot")
        return await dialog.answer(platform=platform)

    assert (await opened()).result["reason"] == f"no_{platform}"
    async with SERVERS[platform]() as server:
        await server.set_up(house.hass, monkeypatch, **unfit)
        dialog = await (await opened()).answer()
        assert dialog.problem == (platform, "refused")
        assert problem in dialog.shown


@both
async def test_a_bot_is_added_in_one_click_and_an_admin_approves_for_a_group(
    idle, platform, member
):
    house, server = idle.house, idle.server
    for _ in range(2):
        dialog = await Dialog.subentry(house.hass, house.entry, "bot")
        await (await dialog.answer(platform=platform)).answer()
    assert dialog.problem == (platform, "already_added")
    (subentry,) = house.entry.get_subentries_of_type("bot")
    dialog = await Dialog.subentry(house.hass, house.entry, "bot", subentry)
    assert (await dialog.answer(name="Ours")).result["reason"] == "reconfigure_successful"
    idle.id = subentry.subentry_id
    await idle.becomes("connected")
    await idle.pair("ann", house.owner)
    await idle.pair("bob", member)

    assert "administrator's approval" in await idle.ask("bob", "unlock the front door", group="g1")
    (notice,) = await until(lambda: server.texts("ann")[2:])
    assert house.state("lock.front") == "locked"
    verdict = re.search(r"approve \w{6}", notice)[0]
    assert "Front Door" in await idle.next_in("g1", idle.ask("ann", verdict))
    assert house.state("lock.front") == "unlocked"


@both
async def test_a_copy_of_an_event_does_not_pass_for_a_paired_sender(rig, platform, member):
    hass, heard = rig.hass, []
    name = "telegram_text" if platform == "telegram" else "matrix_command"
    hass.bus.async_listen(name, heard.append)
    await rig.use("switch", "turn_off")
    await rig.server.say("ann", OFF)
    (event,) = await until(lambda: heard)
    await rig.use("switch", "turn_on")
    await rig.becomes("connected")
    for origin, context in (
        (EventOrigin.remote, Context(member.id)),  # A phone, or the REST API.
        (EventOrigin.local, Context(member.id)),  # The WebSocket API, or a script.
        (EventOrigin.remote, Context()),  # Another Home Assistant.
        (EventOrigin.local, Context(parent_id="trigger")),  # An automation.
    ):
        hass.bus.async_fire(name, event.data, origin, context)
    await nothing_happened(rig, 0)
    await rig.next_in("ann", _fire(hass, name, event.data))
    assert rig.house.state("light.lounge") == "off"


async def _fire(hass, name, data):
    hass.bus.async_fire(name, data)


@both
async def test_text_stays_text_and_a_failure_is_raised(rig, platform):
    server, text = rig.server, "*a_b [x](y) <b>{{ 1 + 1 }}</b> @room @eve_1 https://example.org"
    await notify(rig, text)
    assert server.texts("ann")[-1] == text
    rig.house.server.script = ["Ask @eve_1 or @room, or mail a@example.org."]
    said = await rig.ask("ann", "who knows?", group="g1")
    if platform == "telegram":
        assert said == "Ask @\u2060eve_1 or @\u2060room, or mail a@example.org."
        assert not any("parse_mode" in sent for sent in server.sent)
        assert json.loads(server.sent[-1]["link_preview_options"]) == {"is_disabled": True}
    else:
        assert server.sent[-1] == {"msgtype": "m.text", "body": said, "m.mentions": {}}

    count = len(server.shown)
    await notify(rig, "灯😀" * 3000)
    assert "".join(shown.text for shown in server.shown[count:]) == "灯😀" * 3000
    server.muted, server.refusal = True, (403, f"Forbidden: no permission at /bot{TOKEN}")
    with pytest.raises(HomeAssistantError, match="permission"):
        await notify(rig, "Hello")
    assert "permission" in rig.sensor.attributes["send_problem"]
    assert TOKEN not in rig.sensor.attributes["send_problem"]


@telegram
async def test_telegram_follows_its_integration_through_a_reload_and_a_removal(rig, monkeypatch):
    server, entries = rig.server, rig.hass.config_entries
    monkeypatch.setattr(integration, "_CHECKS_PER_REPORT", 1)
    monkeypatch.setattr(integration, "_CHECKS_BEFORE_SENDING", 1000)
    await entries.async_unload(server.entry.entry_id)
    await rig.becomes("retrying")
    assert "not running" in rig.sensor.attributes["problem"]
    await server.say("ann", OFF)
    sending = rig.hass.async_create_background_task(notify(rig, "Meanwhile"), "notify")
    await entries.async_setup(server.entry.entry_id)
    await sending
    await until(lambda: len(server.texts("ann")) == 4)
    assert (rig.house.state("light.lounge"), rig.sensor.state) == ("off", "connected")

    await entries.async_remove(server.entry.entry_id)
    await until(lambda: "no longer has" in (rig.sensor.attributes["problem"] or ""))
    with pytest.raises(HomeAssistantError, match="no longer has"):
        await notify(rig, "Hello")
    await server.set_up(rig.hass, monkeypatch)
    assert "Desk Lamp" in await rig.ask("ann", "turn on the desk lamp")


@telegram
async def test_telegram_hears_only_what_is_meant_for_it_and_can_be_answered(rig, caplog):
    server = rig.server
    first = await server.say("ann", "turn on the desk lamp", group="g1")
    await until(lambda: server.texts("g1"))
    assert server.sent[-1]["quoted"] == first
    server.update(edited_message=server.messages[first] | {"text": f"@home_bot {OFF}"})
    await server.say("ann", OFF, group="g2")
    await server.say("ann", f"@home_bot2 {OFF}", group="g1", mention=False)
    await server.say("ann", "/stop@other_bot", group="g1", mention=False)
    await server.say("ann", "/garage open")
    await server.say("ann", "", pinned_message=server.messages[first])
    anonymous = {"from": {"id": 1087968824, "is_bot": True, "first_name": "Group"}}
    await server.say("ann", OFF, group="g1", **anonymous)
    await nothing_happened(rig, 1)
    assert "Chat -1002 is not allowed" in caplog.text
    assert (await rig.house.act("list_pairings"))["strangers"] == []

    group = {"group": "g1", "mention": False}
    assert await rig.ask("ann", "/stop@home_bot", **group) == "Nothing is running."
    assert "20 minutes late" in await rig.ask("ann", OFF, date=int(time.time()) - 1200)
    voice = {"file_id": "v", "file_unique_id": "v", "duration": 1, "mime_type": "audio/ogg"}
    assert "but not this" in await rig.ask("ann", "", voice=voice, caption=OFF)
    file = {"file_id": "d", "file_unique_id": "d", "file_name": "a.txt"}
    assert "over 20 MB" in await rig.ask("ann", "", document=file | {"file_size": 10**8})
    assert "file_id" in await rig.ask("ann", "", document=file)
    server.files["d"], rig.house.server.script = b"Boil for ten minutes.", ["A recipe."]
    assert await rig.ask("ann", "", document=file, caption="what is this?") == "A recipe."
    assert not list(Path(rig.hass.config.path("telegram_bot")).iterdir())
    assert rig.house.state("light.lounge") == "on"

    # A reply to the bot needs no mention, and is answered even if it has been deleted.
    answer = next(sent["message"] for sent in server.sent if sent["quoted"])
    del server.messages[await server.say("ann", OFF, reply_to_message=answer, **group)]
    await until(lambda: len(server.texts("g1")) == 3)
    assert rig.house.state("light.lounge") == "off"


@matrix
async def test_matrix_reads_a_senders_own_new_words_and_puts_none_on_the_bus(rig):
    server, events = rig.server, []
    rig.hass.bus.async_listen(MATCH_ALL, events.append)
    edit = {"m.relates_to": {"rel_type": "m.replace", "event_id": "$1"}}
    await server.say("ann", f"* {OFF}", more=edit)
    await server.say("ann", "!garage open")
    for text in (f"{ME}.uk: {OFF}", f"Home is where we {OFF}"):
        await server.say("ann", text, group="g1", mention=False)
    await nothing_happened(rig, 0)
    assert "20 minutes late" in await rig.ask("ann", OFF, age=1200)

    thread = {"rel_type": "m.thread", "event_id": "$1"}
    more = {"m.relates_to": thread | {"m.in_reply_to": {"event_id": "$1"}}}
    for start in (
        f"{ME}: ",
        "Home: ",
        "!achai ",
        f"[Home](https://matrix.to/#/{ME}) ",
        f"> <{user('eve')}> {OFF}\n> now\n\n{ME} ",
    ):
        said = await rig.ask("ann", f"{start}/stop", group="g1", mention=False, more=more)
        assert (said, server.sent[-1]["m.relates_to"]) == ("Nothing is running.", thread)

    rig.house.server.script = ["A kumquat is a fruit."]
    assert "fruit" in await rig.ask("ann", "what is a kumquat?")
    assert not [event for event in events if "kumquat" in str(event.data)]
    assert rig.house.state("light.lounge") == "on"


@matrix
async def test_a_matrix_room_is_private_only_while_nobody_else_can_read_it(rig):
    server = rig.server

    async def refused():
        await server.synced()
        with pytest.raises(HomeAssistantError, match="no private room"):
            await notify(rig, "Personal")

    for membership in ("invite", "join"):
        server.member("ann", "eve", membership)
        await refused()
    assert "in a private chat" in await rig.ask("ann", "/approvals", group="ann")
    server.member("ann", "ann", "leave")
    await refused()
    server.member("ann", "eve", "leave")
    server.member("ann", "ann", "join")
    for type_, key, open_, closed in (
        ("m.room.join_rules", "join_rule", "public", "invite"),
        ("m.room.history_visibility", "history_visibility", "world_readable", "shared"),
    ):
        server.state("ann", type_, **{key: open_})
        await refused()
        server.state("ann", type_, **{key: closed})
    await server.synced()
    await notify(rig, "Personal")
    server.state("ann", "m.room.encryption", algorithm="m.megolm.v1.aes-sha2")
    await refused()
    assert [shown.chat for shown in server.shown if shown.text == "Personal"] == ["ann"]


async def test_matrix_connects_once_its_integration_is_there(house, hurried, monkeypatch):
    async with SERVERS["matrix"]() as server:
        rig = await Rig(house, server).add()
        await rig.becomes("retrying")
        await server.set_up(house.hass, monkeypatch)
        await rig.becomes("connected")
        await rig.pair("ann", house.owner)
        await house.hass.config_entries.async_unload(house.entry.entry_id)
        assert "matrix_command" not in house.hass.bus.async_listeners()
