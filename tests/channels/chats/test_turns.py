"""Turns over the WebSocket API: streaming, buttons, and answering again."""

import asyncio

from aiohttp import FormData
from homeassistant.core import callback
from homeassistant.setup import async_setup_component

from custom_components.achai.agent.receipts import WITHDRAWN
from custom_components.achai.channels.chats import turns
from tests.vendor_server import Hang, Say

from .chatting import Chatter

OFF = ("intent__HassTurnOff", {"name": "Desk Lamp"})
FAN = ("intent__HassTurnOn", {"name": "Study Fan"})
UNLOCK = "unlock the front door"


async def test_a_turn_streams_in_few_events_and_a_repeat_replays(house, hass_ws_client):
    me = Chatter(await hass_ws_client(house.hass))
    agent = {"agent_id": "conversation.achai", "name": "Achai", "has_model": True}
    assert await me.send("achai/agents") == {"agents": [agent], "is_admin": True}
    house.server.script += [Say(thinking="Hm.", calls=[OFF]), "word " * 300]
    done = await me.start(text="I am off to bed", request_id="r")
    kinds = [event["type"] for event in me.events]
    assert [*dict.fromkeys(kinds)] == ["start", "thinking", "call", "result", "text", "done"]
    assert len(kinds) < 100
    assert "".join(e["text"] for e in me.events if e["type"] == "text").strip() == done["speech"]
    (turn,) = await me.turns()
    assert [step["type"] for step in turn["steps"]] == ["thinking", "call", "text"]
    assert (turn["receipts"], turn["handled_by"]) == (done["receipts"], "model")
    assert await me.start(text="I am off to bed", request_id="r") == done | {"replayed": True}
    assert (await me.start(text="Other", request_id="r"))["code"] == "request_reused"
    assert (await me.start(text="Hi", agent_id="conversation.x"))["code"] == "unknown_agent"
    for fields in ({}, {"redo": 1}, {"approve": True}, {"approval_id": "a"}):
        assert (await me.start(**fields))["code"] == "field_needs"
    undone = await me.chats("undo", chat_id=me.chat_id, request_id="r")
    assert (undone["status"], house.state("light.desk")) == ("done", "on")


async def test_leaving_stops_the_model_and_keeps_the_turn(house, hass_ws_client, monkeypatch):
    monkeypatch.setattr(turns, "MOST_IN_FLIGHT", 1)
    me = Chatter(await hass_ws_client(house.hass))
    house.server.script.append(hang := Hang())
    await me.send("achai/ask", text="Tell me a story")
    await hang.started.wait()
    assert (await me.start(text="And another"))["code"] == "too_many_turns"
    finished = asyncio.Event()
    house.hass.bus.async_listen_once("achai_turn_finished", callback(lambda _: finished.set()))
    await me.client.close()
    await hang.left.wait()
    await finished.wait()
    assert house.sql("SELECT text FROM messages") == [("Tell me a story",), ("Stopped.",)]


async def test_a_button_settles_its_own_question_only(house, hass_ws_client):
    me = Chatter(await hass_ws_client(house.hass))
    old = (await me.start(text=UNLOCK))["approval_id"]
    new = (await me.go_on(text="open the garage door"))["approval_id"]
    for approve in (True, False):
        assert (await me.go_on(approval_id=old, approve=approve))["code"] == "question_gone"
    assert house.statuses() == ["denied", "waiting"]
    await me.go_on(approval_id=new, approve=False, language="zh-Hans")
    old = (await me.go_on(text=UNLOCK))["approval_id"]
    # This one is pressed while its question still waits, behind a turn that asks another.
    house.server.script.append(hang := Hang(then=[("intent__HassTurnOn", {"name": "Garage Door"})]))
    async with house.entry.runtime_data.shared.running.locks[await key_of(house, me)]:
        await me.send("achai/ask", chat_id=me.chat_id, text="I am driving home")
        await me.client.receive_json()
        await me.send("achai/ask", chat_id=me.chat_id, approval_id=old, approve=True)
        await me.client.receive_json()
    hang.release()
    ends = []
    while len(ends) < 2:
        event = (await me.client.receive_json())["event"]
        ends += [event] * (event["type"] == "done")
    assert [end["status"] for end in ends] == ["needs_approval", "failed"]
    assert house.statuses() == ["denied", "denied", "denied", "waiting"]
    await me.go_on(approval_id=ends[0]["approval_id"], approve=True, language="zh-Hans")
    assert (house.state("lock.front"), house.statuses()[-1]) == ("locked", "succeeded")


async def key_of(house, me):
    return (await house.entry.runtime_data.shared.chats.listed.get(me.chat_id)).key


async def test_a_reflex_asks_before_it_repeats_an_effect(house, hass_ws_client):
    me = Chatter(await hass_ws_client(house.hass))
    await me.start(text="turn off the desk lamp")
    await me.go_on(text="add milk to the shopping list")
    await me.go_on(text="make the lounge light dimmer")
    dimmed = house.state("light.lounge", "brightness")
    for edit in ({}, {"text": "make the lounge light dimmer please"}):
        assert (await me.redo(2, **edit))["status"] == "needs_approval"
    assert house.state("light.lounge", "brightness") == dimmed
    for _ in range(2):  # The second time, only a receipt is left of the version that acted.
        again = await me.redo(0, text="add milk to the shopping list", keep=False)
        assert again["speech"].startswith("I already did this")
    assert house.statuses() == [*["succeeded"] * 3, *["denied"] * 3, "waiting"]
    await me.go_on(approval_id=again["approval_id"], approve=True)
    assert house.statuses()[-1] == "succeeded"
    assert (await me.redo(0, text="add eggs to the shopping list"))["status"] == "done"


async def test_a_redo_asks_though_the_receipts_have_been_deleted(house, hass_ws_client):
    me = Chatter(await hass_ws_client(house.hass))
    await me.start(text="add milk to the shopping list")
    house.sql("DELETE FROM receipts")
    for _ in range(2):
        assert (await me.redo(0))["status"] == "needs_approval"


async def test_a_model_is_told_and_held_back_even_after_a_yes(house, hass_ws_client):
    me = Chatter(await hass_ws_client(house.hass))
    house.server.script += [[OFF, FAN], "Good night.", [OFF], [FAN]]
    await me.start(text="I am off to bed")
    first = await me.redo(0)
    assert "turn off Desk Lamp" in house.server.requests[-1]["messages"][-1]["content"]
    assert "Good night" not in str(house.server.requests[-1])
    second = await me.go_on(approval_id=first["approval_id"], approve=True)
    assert second["speech"].endswith("Do you want me to turn on Study Fan?")
    assert house.statuses() == [*["succeeded"] * 3, "waiting"]


async def test_a_file_is_attached_and_a_redo_needs_it_again(furnished, hass_ws_client, hass_client):
    assert await async_setup_component(furnished.hass, "file_upload", {})
    house = await furnished.start()
    me, form = Chatter(await hass_ws_client(house.hass)), FormData()
    form.add_field("file", b"Bake for an hour.", filename="bread.txt")
    sent = await (await (await hass_client()).post("/api/file_upload", data=form)).json()
    asked = {"text": "", "attachments": [sent["file_id"]], "request_id": "r"}
    await me.start(**asked)
    assert "Bake for an hour." in str(house.server.requests[-1])
    assert (await me.start(**asked))["replayed"]
    assert (await me.start(**asked | {"request_id": "s"}))["code"] == "upload_gone"
    assert (await me.turns())[0]["attachments"] == await me.titles() == ["bread.txt"]
    assert (await me.redo(0))["code"] == "attach_again"
    assert (await me.redo(0, text="Hello", attachments=[]))["status"] == "done"


async def test_undo_and_approvals_follow_the_version_that_is_shown(house, hass_ws_client):
    me = Chatter(await hass_ws_client(house.hass))
    await me.start(text="turn off the desk lamp")
    (first,) = await me.turns()
    await me.redo(0, text="turn on the study fan")
    await me.go_on(text=UNLOCK)
    announced = []
    house.hass.bus.async_listen("achai_action", callback(lambda e: announced.append(e.data)))
    await me.chats("choose", chat_id=me.chat_id, turn_id=first["turn_id"])
    assert [event["status"] for event in announced] == ["denied"]
    assert house.sql("SELECT error FROM receipts WHERE status = 'denied'") == [(WITHDRAWN,)]
    await me.go_on(text="undo that")
    assert (house.state("light.desk"), house.state("fan.study")) == ("on", "on")

    await me.go_on(text=UNLOCK)
    await me.go_on(text="no")
    assert "never carried out" in (await me.go_on(text="undo that"))["speech"]

    done = await me.go_on(text="turn off the counter light")
    await me.go_on(text=UNLOCK)
    undone = await me.chats("undo", chat_id=me.chat_id, request_id=done["request_id"])
    assert "I withdrew the request" in undone["speech"]
    assert house.state("light.counter") == "on"
