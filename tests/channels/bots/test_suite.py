"""What a bot does on every platform."""

import asyncio
import io
import json

import pytest
from homeassistant.exceptions import HomeAssistantError
from PIL import Image

from custom_components.achai.channels.bots import inbox
from custom_components.achai.channels.bots.platforms import PLATFORMS
from custom_components.achai.diagnostics import async_get_config_entry_diagnostics
from tests.flows.forms import Dialog
from tests.vendor_server import Hang, chunk

from .conftest import CODE, merge_by_count
from .server import until

WITH_LOGIN = [name for name, kind in PLATFORMS.items() if any(s.secret for s in kind.settings)]


def secret_key(platform):
    return next(setting.key for setting in PLATFORMS[platform].settings if setting.secret)


@pytest.mark.parametrize("platform", WITH_LOGIN)
async def test_the_form_checks_the_credentials_and_the_bot_logs_in(idle, platform, caplog):
    house, server, key = idle.house, idle.server, secret_key(platform)
    given = {k: v for k, v in server.data.items() if k not in ("platform", "base_url")}
    given["advanced"] = {"base_url": server.url}

    async def opened():
        dialog = await Dialog.subentry(house.hass, house.entry, "bot")
        return await dialog.answer(platform=platform)

    dialog = await (await opened()).answer(**given | {key: "wrong-secret-123"})
    assert dialog.problem == (platform, "refused")
    assert "refused the credentials" in dialog.shown
    assert "wrong-secret-123" not in dialog.shown
    runtime = house.entry.runtime_data
    await dialog.answer(**given | {key: f" {given[key]}\n"})
    idle.id = house.entry.get_subentries_of_type("bot")[0].subentry_id
    await idle.becomes("connected")
    assert house.entry.runtime_data is runtime
    assert len(server.sockets) == 1
    assert (await (await opened()).answer(**given)).problem == (platform, "already_added")

    diagnostics = await async_get_config_entry_diagnostics(house.hass, house.entry)
    assert diagnostics["status"]["bots"][0]["state"] == "connected"
    ours = "".join(r.getMessage() for r in caplog.records if r.name.startswith("custom_comp"))
    assert given[key] not in json.dumps(diagnostics) + ours


@pytest.mark.parametrize("platform", WITH_LOGIN)
async def test_it_connects_once_its_credentials_are_right_and_again_after_loss_or_silence(
    idle, platform, monkeypatch
):
    server, key = idle.server, secret_key(platform)
    server.hasten(monkeypatch)
    await idle.add(**{key: "outdated"})
    await idle.becomes("failed")
    assert "refused the credentials" in idle.sensor.attributes["problem"]
    assert "refused the credentials" in (await idle.house.act("reload"))["problems"][0]
    await idle.change(**{key: idle.server.data[key]})
    await idle.becomes("connected")
    assert (await idle.house.act("reload"))["problems"] == []

    await until(lambda: server.heartbeats >= 2)
    server.down = True
    await server.drop()
    await until(lambda: "reached" in (idle.sensor.attributes["problem"] or ""))
    assert idle.sensor.state == "retrying"
    server.down = False
    await idle.becomes("connected")
    logins, server.deaf = server.logins, True
    await until(lambda: server.logins > logins)
    server.deaf = False
    await idle.becomes("connected")
    assert CODE.search(await idle.ask("bob", "hello"))


@pytest.mark.parametrize("platform", PLATFORMS)
async def test_a_stranger_gets_only_a_code_until_an_admin_pairs_them(idle, member):
    house, server = idle.house, idle.server
    await (await idle.add()).becomes("connected")
    first = await server.say("bob", "turn off the lounge light")
    code = CODE.search((await until(lambda: server.texts("bob")))[0])[0]
    await server.say("bob", "turn off the lounge light")
    await idle.ask("eve", "hello")  # Messages are read in order.
    assert len(server.texts("bob")) == 1
    assert not house.sql("SELECT * FROM chats")

    typed = f"{code[:4]}-{code[4:]}".lower()
    await idle.next_in("bob", house.act("pair", code=typed, person=member.id))
    with pytest.raises(HomeAssistantError, match="No such pairing code"):
        await house.act("pair", code=code, person=house.owner.id)
    await server.say("bob", "turn off the lounge light", id_=first)
    assert await idle.ask("bob", "turn on the desk lamp")
    assert house.state("light.lounge") == "on"
    assert house.sql("SELECT caller FROM chats") == [(f"user:{member.id}",)]

    (pairing,) = (await house.act("list_pairings"))["pairings"]
    await house.act("unpair", respond=False, bot_id=pairing["bot_id"], sender=pairing["sender"])
    assert CODE.search(await idle.ask("bob", "turn off the lounge light"))
    assert (house.state("light.lounge"), idle.entity("notify")) == ("on", [])


@pytest.mark.parametrize("platform", PLATFORMS)
async def test_redelivered_messages_and_a_groups_strangers_and_small_talk_do_nothing(rig):
    house, server = rig.house, rig.server
    id_ = await server.say("ann", "turn off the lounge light")
    await server.say("ann", "turn off the lounge light", id_=id_)
    await until(lambda: len(server.texts("ann")) == 3)
    await house.say("turn on the lounge light")
    await house.restart()
    await rig.becomes("connected")
    await server.say("ann", "turn off the lounge light", id_=id_)
    assert "Desk Lamp" in await rig.ask("ann", "turn off the desk lamp")
    assert house.state("light.lounge") == "on"
    assert house.sql("SELECT turns FROM chats WHERE channel = 'bot'") == [(2,)]

    # In a group, only a paired sender who mentions the bot is answered.
    server.hears_all = True
    await server.say("eve", "turn off the lounge light", group="g1")
    await server.say("ann", "turn off the bedroom light", group="g1", mention=False)
    before = rig.house.snapshot()
    assert "Desk Lamp" in await rig.ask("ann", "turn on the desk lamp", group="g1")
    assert rig.house.changed_since(before) == {"light.desk"}
    assert (len(server.texts("g1")), server.texts("eve")) == (1, [])


@pytest.mark.parametrize("platform", PLATFORMS)
async def test_a_reply_streams_where_it_can_and_quick_messages_and_a_picture_are_one_turn(
    rig, monkeypatch
):
    rig.house.server.script = [hang := Hang(chunk(content="Once upon"), then=" a time.")]
    await rig.server.say("ann", "tell me a story")
    await hang.started.wait()
    if rig.server.streams:
        await until(lambda: rig.server.shown[-1].drafts == ["Once upon"])
    hang.release()
    await until(lambda: rig.server.texts("ann")[2:] == ["Once upon a time."])
    assert len(rig.server.shown) == 3
    if not rig.server.has_files:
        return

    house, server = rig.house, rig.server
    model = house.entry.get_subentries_of_type("model")[0]
    data = model.data | {"vision": "on"}
    house.hass.config_entries.async_update_subentry(house.entry, model, data=data)
    await house.hass.async_block_till_done()
    await rig.becomes("connected")
    merge_by_count(monkeypatch, 3)
    house.server.requests.clear()
    Image.new("RGB", (40, 30), "red").save(picture := io.BytesIO(), "PNG")
    house.server.script = ["It is red."]
    await server.say("ann", "look at this")
    await server.say("ann", "", picture=picture.getvalue())
    assert await rig.ask("ann", "what colour is it?") == "It is red."
    (seen,) = map(house.server.seen, house.server.requests)
    assert seen.messages[-1][1].endswith("look at this\nwhat colour is it?")
    assert len(seen.pictures) == 1


@pytest.mark.parametrize("platform", PLATFORMS)
async def test_reminders_and_notifications_reach_the_chat_with_a_fresh_token(rig):
    server = rig.server
    await rig.ask("ann", "set a timer for 1 minute")
    assert "timer" in (await rig.next_in("ann", rig.make_due())).lower()
    await rig.becomes("connected")
    if server.has_tokens:
        server.expire_tokens()
    issued = server.tokens_issued
    (entity_id,) = rig.entity("notify")
    await rig.use("notify", "send_message", entity_id, title="Washer", message="It is done.")
    assert server.texts("ann")[-1] == "Washer\nIt is done."
    assert server.tokens_issued == issued + server.has_tokens


@pytest.mark.parametrize("platform", PLATFORMS)
async def test_unloading_tells_who_waits_and_leaves_nothing(rig, monkeypatch):
    house, server = rig.house, rig.server
    house.server.script = [hang := Hang()]
    await server.say("ann", "tell me a story")
    await hang.started.wait()
    monkeypatch.setattr(inbox, "MERGE_SECONDS", 60)
    await server.say("ann", "turn off the lounge light")
    await until(lambda: len(house.sql("SELECT * FROM requests")) == 2)
    assert await house.hass.config_entries.async_unload(house.entry.entry_id)
    refusal, stopped = sorted(server.texts("ann")[2:])
    assert stopped == "Stopped."
    assert "I did nothing" in refusal
    assert house.state("light.lounge") == "on"
    await until(lambda: not server.sockets)
    running = (task.get_coro().cr_code.co_filename for task in asyncio.all_tasks())
    assert not [name for name in running if "custom_components" in name]
