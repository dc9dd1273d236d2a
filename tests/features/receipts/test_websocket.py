"""Receipts, approvals and schedules, as an admin's page reads them."""

import pytest
from homeassistant.util import dt as dt_util

from custom_components.achai.store import scanning
from tests.house import AGENT


@pytest.fixture
async def send(house, hass_ws_client):
    client = await hass_ws_client(house.hass)

    async def send(name, **fields):
        await client.send_json_auto_id({"type": f"achai/{name}", **fields})
        reply = await client.receive_json()
        return reply["result"] if reply["success"] else reply["error"]

    return send


async def test_receipts_are_worded_filtered_and_paged(house, send, member, monkeypatch):
    monkeypatch.setattr(scanning, "_ROWS_A_JOB", 2)
    await house.add("light.oil", "Öllampe", "study", "on")
    await house.say("turn off the desk lamp", user=member, chat="theirs")
    await house.speak("turn off Öllampe")
    house.server.script = [[("intent__HassTurnOn", {"name": "Coffee Maker"})], "Done."]
    await house.say("I am so tired")
    await house.say("unlock the front door")
    house.sql("UPDATE receipts SET expires = 1, time = 1 WHERE status = 'waiting'")
    house.sql("UPDATE receipts SET status = 'unknown' WHERE rowid = 2")

    async def found(**fields):
        summaries = []
        while page := await send("receipts/list", limit=1, **fields):
            summaries += [item["summary"] for item in page["items"]]
            if page["next"] is None:
                break
            fields["cursor"] = page["next"]
        return summaries

    door, coffee, oil, desk = everything = await found()
    assert everything == [
        "Unlock Front Door",
        "Turned on the Coffee Maker",
        "Turn off Öllampe",
        "Turned off the Desk Lamp",
    ]
    for fields, wanted in [
        ({"status": "expired"}, [door]),
        ({"status": "waiting"}, []),
        ({"status": "unknown"}, [oil]),
        ({"handled_by": "model"}, [coffee]),
        ({"handled_by": "reflex", "status": "succeeded"}, [desk]),
        ({"agent_id": AGENT}, everything),
        ({"agent_id": "light.desk"}, []),
        ({"query": "öLL"}, [oil]),
        ({"query": "turnoff light.desk"}, [desk]),
        ({"query": "ollampe"}, [oil]),
        ({"query": "turned on coffee"}, [coffee]),
        ({"query": "Member reflex"}, [desk]),
        ({"query": "expired unlock"}, [door]),
        ({"query": "已过期 解锁", "language": "zh-Hans"}, ["解锁Front Door"]),
        ({"query": "observed"}, []),
        ({"query": "%"}, []),
        ({"since": "2020-01-01"}, [coffee, oil, desk]),
        ({"until": "2020-01-01"}, [door]),
    ]:
        assert await found(**fields) == wanted, fields
    first = (await send("receipts/list", query="desk", language="zh-Hans"))["items"][0]
    assert first["summary"].startswith("已")
    assert (first["caller"], first["agent_id"]) == ({"kind": "user", "name": "Member"}, AGENT)
    assert first["chat_id"]
    house.sql("DELETE FROM chats")
    assert (await send("receipts/list"))["items"][0]["chat_id"] is None


async def test_what_is_set_for_later_is_not_said_to_have_run(house, send):
    await house.say("turn off the desk lamp in 5 minutes")
    await house.say("set a pasta timer for 10 minutes")
    timer, command = (item["summary"] for item in (await send("receipts/list"))["items"])
    assert timer == "Set a timer (“pasta”)"
    assert command == "Scheduled a command (in 5 minutes: turn off Desk Lamp)"
    (found,) = (await send("receipts/list", query="延时指令", language="zh-Hans"))["items"]
    assert found["summary"].startswith("已安排延时指令")


async def test_only_what_waits_for_an_admin_is_an_approval(house, send):
    await house.say("unlock the front door")
    ids = [
        (await house.act("ask", False, text=text, conversation_id=text))["approval_id"]
        for text in ("unlock the front door", "open the garage door")
    ]
    page = await send("approvals/list", limit=1)
    (older,) = page["items"]
    (newer,) = (await send("approvals/list", cursor=page["next"]))["items"]
    assert [older["approval_id"], newer["approval_id"]] == ids
    (call,) = older["receipts"]
    assert (call["caller"]["kind"], call["effects"][0]["name"]) == ("unattended", "Front Door")
    await house.act("deny", approval_id=ids[1])
    assert (await send("approvals/list"))["items"] == [older]


async def test_an_admin_sees_and_cancels_anyones_timer(house, send, member):
    await house.say("set a timer for 10 minutes", user=member, chat="theirs")
    (timer,) = (await send("schedules/list"))["items"]
    assert (timer["kind"], timer["caller"]["name"]) == ("timer", "Member")
    assert dt_util.parse_datetime(timer["due"]) > dt_util.utcnow()
    await send("schedules/cancel", schedule_id=timer["schedule_id"])
    assert not house.sql("SELECT * FROM schedules")
    assert (await send("schedules/cancel", schedule_id=timer["schedule_id"]))["code"] == "not_found"


async def test_a_member_is_refused(house, hass_ws_client, hass_read_only_access_token):
    client = await hass_ws_client(house.hass, hass_read_only_access_token)
    for name, fields in [
        ("receipts/list", {}),
        ("approvals/list", {}),
        ("schedules/list", {}),
        ("schedules/cancel", {"schedule_id": "a"}),
        ("memories/owners", {}),
        ("memories/import", {"file_id": "a"}),
    ]:
        await client.send_json_auto_id({"type": f"achai/{name}", **fields})
        assert (await client.receive_json())["error"]["code"] == "unauthorized"
