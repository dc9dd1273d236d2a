"""Who may do and read what through a bot."""

import re
import time
from dataclasses import replace
from uuid import uuid4

import pytest
from homeassistant.exceptions import HomeAssistantError, Unauthorized
from homeassistant.setup import async_setup_component

from custom_components.achai.channels.bots import inbox, pairing, turns
from custom_components.achai.channels.bots.bots import Bots
from custom_components.achai.channels.bots.platforms.base import ChatAddress, IncomingMessage
from tests.flows.forms import Dialog
from tests.vendor_server import Hang

from .conftest import CODE
from .server import until

UNLOCK = "unlock the front door"


async def deliver(rig, text, age=0):
    """Have QQ deliver a message of Ann's that is so many seconds old, and return the reply."""
    server, id_ = rig.server, uuid4().hex
    sent = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(time.time() - age))
    data = {"id": id_, "author": {"user_openid": "ann"}, "content": text, "timestamp": sent}
    server.windows[id_] = replace(next(iter(server.windows.values())), used=set())
    return await rig.next_in("ann", server.dispatch("C2C_MESSAGE_CREATE", data))


async def test_a_paired_person_confirms_in_private(rig):
    assert "Do you want me to unlock" in await rig.ask("ann", UNLOCK)
    assert rig.house.state("lock.front") == "locked"
    await rig.ask("ann", "yes")
    assert rig.house.state("lock.front") == "unlocked"


@pytest.mark.parametrize("platform", ["qq"])
async def test_a_yes_confirms_no_question_that_was_not_delivered(rig):
    rig.server.allow_listed = False
    await rig.server.say("ann", UNLOCK)
    await until(lambda: "allow-list" in (rig.sensor.attributes["send_problem"] or ""))
    rig.server.allow_listed = True
    assert "I did nothing" in await rig.ask("ann", "ok")
    await until(lambda: rig.sensor.attributes["send_problem"] is None)
    assert rig.house.state("lock.front") == "locked"


@pytest.mark.parametrize("platform", ["qq"])
async def test_a_message_that_comes_late_or_cannot_be_read_does_nothing(rig):
    assert "20 minutes late" in await deliver(rig, "turn off the lounge light", age=1200)
    assert "but not this" in await deliver(rig, "")
    assert rig.house.statuses() == []


async def test_a_group_cannot_confirm_and_an_admin_approves_in_private(rig, member):
    house, server = rig.house, rig.server
    await rig.pair("bob", member)
    assert "administrator's approval" in await rig.ask("bob", UNLOCK, group="g1")
    (notice,) = await until(lambda: server.texts("ann")[2:])
    assert "Member, in a group, needs your approval to:\nunlock Front Door" in notice
    verdict = re.search(r"approve \w{6}", notice)[0]
    assert notice in await rig.ask("ann", "/approvals")
    assert "Only an administrator" in await rig.ask("ann", "yes", group="g1")
    assert "in a private chat" in await rig.ask("ann", verdict, group="g1")
    assert "in a private chat" in await rig.ask("bob", verdict)
    assert house.state("lock.front") == "locked"

    told = await rig.next_in("g1", rig.ask("ann", verdict.capitalize()))
    assert "Front Door" in told
    assert house.state("lock.front") == "unlocked"
    assert "No such request" in await rig.ask("ann", verdict)
    assert len(server.texts("bob")) == 3


@pytest.mark.parametrize("stopper", ["bot", "action"])
async def test_a_stop_spares_a_verdict_that_waits_its_turn(rig, member, stopper):
    house, running = rig.house, rig.house.entry.runtime_data.shared.running
    await rig.pair("bob", member)
    notice = await rig.next_in("ann", rig.ask("bob", UNLOCK, group="g1"))
    house.server.script = [hang := Hang()]
    await rig.server.say("bob", "tell me a story", group="g1")
    await hang.started.wait()
    await rig.server.say("ann", re.search(r"approve \w{6}", notice)[0])
    await until(lambda: len(running) == 2)
    if stopper == "bot":
        await rig.server.say("bob", "/stop", group="g1")
    else:
        chat = f"wecom:{rig.server.bot_id}:group:g1"
        await house.act("cancel", respond=False, conversation_id=chat)
    await until(lambda: not len(running) and "Stopped." in rig.server.texts("g1"))
    assert house.state("lock.front") == "unlocked"


async def test_an_admin_can_only_deny_what_might_be_cut_or_altered(rig):
    house = rig.house
    options = house.entry.options | {"admin": {"tools": ["memory__save"]}}
    house.hass.config_entries.async_update_entry(house.entry, options=options)
    await house.hass.async_block_till_done()
    await rig.becomes("connected")
    for text in ("a long note " * 100, "see [this](x)", "at http://a.example"):
        asking = house.call("memory__save", text=text)
        id_ = re.search(r"cannot show .*deny (\w{6})", await rig.next_in("ann", asking))[1]
        assert "cannot show" in await rig.ask("ann", f"approve {id_}")
        assert "said no" in await rig.ask("ann", f"deny {id_}")
    assert house.statuses() == ["denied"] * 3


async def test_a_sender_has_their_users_rights_and_no_more(rig, hass_read_only_user):
    await rig.pair("kid", hass_read_only_user)
    for group in (None, "g1"):
        await rig.ask("kid", "turn off the lounge light", group=group)
    assert rig.house.state("light.lounge") == "on"
    await rig.hass.auth.async_deactivate_user(hass_read_only_user)
    with pytest.raises(HomeAssistantError, match="no such pairing"):
        await rig.use("notify", "send_message", rig.entity("notify")[1], message="x")
    assert CODE.search(await rig.ask("kid", "is the lounge light on?"))


async def test_a_group_has_no_personal_memory_and_the_households_only_if_allowed(rig):
    house = rig.house
    await house.act("remember", text="The spare key is under the blue pot")
    await house.act("remember", text="The spare key of the shed is in the hall", person="household")

    async def read_by_model(group):
        house.server.script = [[("memory__search", {"query": "spare key"})], "Found."]
        await rig.ask("ann", "where is the spare key?", group=group)
        sent = str(house.server.requests[-1])
        return "blue pot" in sent, "in the hall" in sent

    assert await read_by_model(None) == (True, True)
    assert await read_by_model("g1") == (False, False)
    assert "no memories in this group" in await rig.ask(
        "ann", "remember that I like tea", group="g1"
    )

    dialog = await Dialog.subentry(rig.hass, house.entry, "bot", house.entry.subentries[rig.id])
    assert dialog.options("group_memory") == ["g1"]
    await dialog.answer(group_memory=["g1"], advanced={"base_url": rig.server.url})
    await rig.becomes("connected")
    assert await read_by_model("g1") == (False, True)
    assert await read_by_model("g2") == (False, False)


@pytest.mark.parametrize("platform", ["qq"])
async def test_a_script_approved_from_a_group_has_the_groups_reach_all_the_way_down(rig):
    house, found = rig.house, []
    await house.act("remember", text="The spare key is under the blue pot")
    await house.act("remember", text="The spare key of the shed is in the hall", person="household")
    rig.hass.bus.async_listen("found", lambda event: found.append(event.data["what"]))
    steps = [
        {"action": "achai.recall", "data": {"query": "spare key"}, "response_variable": "one"},
        {"action": "achai.export_memory", "response_variable": "two"},
        {"event": "found", "event_data": {"what": "Found {{ one }} {{ two }}"}},
    ]
    outer = {"alias": "Keys", "sequence": [{"action": "script.turn_on", "entity_id": "script.b"}]}
    config = {"script": {"a": outer, "b": {"sequence": steps}}}
    assert await async_setup_component(rig.hass, "script", config)
    house.expose("script.a")
    await rig.hass.async_block_till_done()
    house.server.script = [[("intent__HassTurnOn", {"name": "Keys"})]]
    assert "administrator's approval" in await rig.ask("ann", "where are they?", group="g1")
    (waiting,) = (await house.act("list_receipts", status="waiting"))["receipts"]
    await house.act("approve", approval_id=waiting["approval_id"])
    await until(lambda: found)
    assert "blue pot" not in found[0]
    assert "in the hall" not in found[0]


async def test_a_groups_talk_is_not_archived_and_its_prompts_read_no_memory(rig):
    house = rig.house
    await house.act("remember", text="The spare key is in the hall", person="household")
    later = ("time__schedule_prompt", {"prompt": "where is the spare key?", "seconds": 600})
    house.server.script = [[later], "Set.", "No idea."]
    await rig.ask("ann", "my neighbour Carol breeds llamas, so ask later", group="g1")
    await rig.make_due()
    await until(lambda: any("No idea." in text for text in rig.server.texts("g1")))
    assert "in the hall" not in str(house.server.requests[-1])
    house.server.script = ["Nice."]
    await rig.ask("ann", "my neighbour Dave breeds alpacas")
    house.sql("UPDATE chats SET updated = updated - 3600")
    await house.restart()
    kept = str(await until(lambda: house.sql("SELECT * FROM passages WHERE text LIKE '%breeds%'")))
    assert "alpacas" in kept
    assert "llamas" not in kept


async def test_a_reminder_is_not_sent_to_someone_who_is_no_longer_that_user(rig, member):
    house = rig.house
    assert await async_setup_component(rig.hass, "persistent_notification", {})
    house.server.script = [[("time__set_reminder", {"label": "pills", "seconds": 600})], "Set."]
    await rig.ask("ann", "nudge me about it")
    await house.act("unpair", respond=False, bot_id=rig.id, sender="ann")
    await rig.pair("ann", member)
    await rig.make_due()
    await until(lambda: rig.hass.data.get("persistent_notification"))
    assert not [text for text in rig.server.texts("ann") if "pills" in text]


async def test_a_stranger_in_a_group_is_paired_from_the_admins_list(rig, member):
    house = rig.house
    await rig.server.say("bob-in-g1", "it is me, Bob", group="g1")
    await rig.ask("ann", "is the desk lamp on?")
    (stranger,) = (await house.act("list_pairings"))["strangers"]
    assert (stranger["said"], stranger["group"]) == ("it is me, Bob", "g1")
    with pytest.raises(Unauthorized):
        await house.act("pair", member, code=stranger["code"], person=member.id)
    with pytest.raises(HomeAssistantError, match="Choose an active user"):
        await house.act("pair", code=stranger["code"], person="person.nobody")
    rig.hass.states.async_set("person.bob", "home", {"user_id": member.id})
    assert (await house.act("pair", code=stranger["code"], person="person.bob"))[
        "user_id"
    ] == member.id
    assert "Desk Lamp" in await rig.ask("bob-in-g1", "turn off the desk lamp", group="g1")
    assert len(rig.server.texts("g1")) == 1


async def test_a_script_that_an_agent_runs_pairs_nobody(rig, caplog):
    code = CODE.search(await rig.ask("eve", "hello"))[0]
    data = {"code": code, "person": rig.house.owner.id}
    step = {"action": "achai.pair", "data": data, "continue_on_error": True}
    assert await async_setup_component(rig.hass, "script", {"script": {"x": {"sequence": [step]}}})
    rig.house.expose("script.x")
    await rig.hass.async_block_till_done()
    waiting = await rig.house.call("intent__HassTurnOn", name="script.x")
    if "approval_id" in waiting:
        await rig.house.act("approve", approval_id=waiting["approval_id"])
    await rig.hass.async_block_till_done()
    assert "cannot pair anyone" in caplog.text
    assert len((await rig.house.act("list_pairings"))["pairings"]) == 1


async def test_codes_expire_and_come_at_a_limited_rate(house, monkeypatch):
    now, pairings = 1000.0, house.entry.runtime_data.shared.get(Bots).pairings
    monkeypatch.setattr(pairing, "monotonic", lambda: now)

    def code_for(sender):
        offer = pairings.code_for(
            "bot", IncomingMessage("id", ChatAddress("private", sender), sender, "hi")
        )
        return offer and offer.code

    codes = [code_for(str(n)) for n in range(12)]
    assert (len(set(codes[:10])), codes[10:], code_for("0")) == (10, [None, None], None)
    now += 61
    assert code_for("0") == codes[0]
    assert pairings.take(codes[1]).sender == "1"
    now += 540
    with pytest.raises(Exception, match="may have expired"):
        pairings.take(codes[0])


async def test_stop_ends_the_running_and_waiting_turns(rig):
    assert await rig.ask("ann", "/stop") == "Nothing is running."
    assert await rig.ask("ann", "/停止") == "当前没有正在进行的请求。"
    rig.house.server.script = [hang := Hang()]
    await rig.server.say("ann", "tell me a story")
    await hang.started.wait()
    await rig.server.say("ann", "and then another")
    await rig.server.say("ann", "/stop")
    await until(lambda: rig.server.texts("ann")[4:] == ["Stopped.", "Stopped."])
    assert len(rig.house.server.requests) == 1


async def test_a_command_passes_a_slow_turn_and_a_question_ends_it(rig):
    rig.house.server.script = [hang := Hang()]
    await rig.server.say("ann", "tell me a story")
    await hang.started.wait()
    assert "Desk Lamp" in await rig.ask("ann", "turn off the desk lamp")
    assert not hang.left.is_set()
    await rig.server.say("ann", UNLOCK)
    await until(lambda: rig.server.texts("ann")[4:])
    assert rig.server.texts("ann")[3] == "Stopped."
    assert "Front Door" in rig.server.texts("ann")[4]


async def test_a_yes_confirms_nothing_once_the_chat_has_moved_on(rig):
    for between in ("notification", "command", "restart"):
        await rig.ask("ann", UNLOCK)
        if between == "notification":
            await rig.use("notify", "send_message", rig.entity("notify")[0], message="Tea?")
        elif between == "command":
            await rig.ask("ann", "/stop")
        else:
            await rig.house.restart()
            await rig.becomes("connected")
        assert "I cannot be sure" in await rig.ask("ann", "yes"), between
    assert rig.house.statuses() == ["denied"] * 3


async def test_a_yes_written_before_the_question_was_delivered_confirms_nothing(rig, monkeypatch):
    monkeypatch.setattr(turns, "ACKNOWLEDGING_SECONDS", 0)
    rig.server.acking.clear()
    await rig.ask("ann", UNLOCK)
    await rig.server.say("ann", "ok")
    await until(lambda: len(rig.house.sql("SELECT * FROM requests")) == 2)
    rig.server.acking.set()
    await until(lambda: rig.house.statuses() == ["denied"])


@pytest.mark.parametrize("platform", ["qq"])
async def test_a_yes_that_was_held_up_on_its_way_confirms_nothing(rig):
    await rig.ask("ann", UNLOCK)
    assert "I cannot be sure" in await deliver(rig, "yes", age=60)


async def test_a_groups_approved_call_runs_as_its_sender_or_not_at_all(rig, member):
    house = rig.house
    await rig.pair("bob", member)

    async def asked(text):
        notice = await rig.next_in("ann", rig.ask("bob", text, group="g1"))
        return re.search(r"approve \w{6}", notice)[0]

    await rig.ask("ann", await asked(UNLOCK))
    assert rig.hass.states.get("lock.front").context.user_id == member.id
    verdict = await asked("open the garage door")
    await rig.hass.auth.async_deactivate_user(member)
    assert "is gone" in await rig.ask("ann", verdict)
    assert house.state("cover.garage") == "closed"


async def test_only_one_senders_messages_within_the_pause_are_merged(rig, member, monkeypatch):
    await rig.pair("bob", member)
    monkeypatch.setattr(inbox, "MERGE_SECONDS", 0.2)
    for sender in ("ann", "bob"):
        await rig.server.say(sender, f"greetings from {sender}", group="g1")
    await until(lambda: len(rig.server.texts("g1")) == 2)
    monkeypatch.setattr(inbox, "MERGE_SECONDS", 0)
    await rig.server.say("ann", "and more", group="g1")
    await until(lambda: len(rig.server.texts("g1")) == 3)
    said = rig.house.sql("SELECT text FROM messages WHERE role = 'user' ORDER BY id")
    assert said == [("greetings from ann",), ("greetings from bob",), ("and more",)]


async def test_revoking_stops_the_running_turn_and_withholds_a_queued_notice(rig):
    house = rig.house
    house.server.script = [hang := Hang()]
    await rig.server.say("ann", "tell me a story")
    await hang.started.wait()
    await house.act("ask", text=UNLOCK, user=False)
    await house.act("list_receipts")
    await house.act("unpair", respond=False, bot_id=rig.id, sender="ann")
    await hang.left.wait()
    await until(lambda: rig.server.texts("ann")[2:])
    assert CODE.search(await rig.ask("ann", "hello"))
    assert not [text for text in rig.server.texts("ann") if "approval" in text]
