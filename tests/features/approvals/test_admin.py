"""What needs an admin waits for one, runs once, and is told to the chat."""

import asyncio
from datetime import timedelta

import pytest
from homeassistant.components import assist_pipeline
from homeassistant.components.persistent_notification import DOMAIN as NOTIFICATIONS
from homeassistant.exceptions import ServiceValidationError, Unauthorized
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import issue_registry as ir
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import (
    async_capture_events,
    async_fire_time_changed,
)

from tests.house import AGENT


async def ask(house, user=False, text="unlock the front door"):
    response = await house.act("ask", user, text=text, conversation_id="a")
    await house.hass.async_block_till_done()
    return response


def told(house):
    return [text for (text,) in house.sql("SELECT text FROM messages WHERE text != ''")][1:]


async def test_an_approval_outlasts_a_restart_and_runs_once(house, member):
    events = async_capture_events(house.hass, "achai_approval_requested")
    id_ = (await ask(house))["approval_id"]
    assert events[0].data == {"approval_id": id_, "level": "admin", "summary": "unlock Front Door"}
    await house.restart()
    (notice,) = house.hass.data[NOTIFICATIONS].values()
    assert id_ not in str(notice)
    assert "Front" not in str(notice)
    assert "Only an administrator" in (await ask(house, text="yes"))["speech"]
    with pytest.raises(Unauthorized):
        await house.act("approve", member, approval_id=id_)
    assert house.state("lock.front") == "locked"
    calls = async_capture_events(house.hass, "call_service")
    approvals = (house.act("approve", approval_id=id_) for _ in range(4))
    first, *rest = await asyncio.gather(*approvals, return_exceptions=True)
    assert (first["status"], first["targets"]) == ("succeeded", ["lock.front"])
    assert all(isinstance(late, ServiceValidationError) for late in rest)
    assert [call.data["domain"] for call in calls].count("lock") == 1
    assert told(house)[-1] == "Unlocked the Front Door."
    assert not house.hass.data[NOTIFICATIONS]


async def test_a_denial_is_told_in_the_chats_language(furnished):
    house = await furnished.start(options={"admin": {"entities": ["lock.front"]}})
    house.server.script = [[("intent__HassTurnOff", {"name": "Front Door"})]]
    asked = await ask(house, None, "让我进去吧")
    assert (await house.act("deny", approval_id=asked["approval_id"]))["status"] == "denied"
    assert (told(house)[-1], house.state("lock.front")) == (
        "管理员拒绝了，所以我没有执行。",
        "locked",
    )


@pytest.mark.parametrize("down", [False, True])
async def test_an_approval_expires(house, freezer, down):
    id_ = (await ask(house))["approval_id"]
    if down:
        await house.hass.config_entries.async_unload(house.entry.entry_id)
    freezer.tick(timedelta(minutes=61))
    async_fire_time_changed(house.hass)
    await house.hass.async_block_till_done()
    assert house.statuses() == ["waiting" if down else "expired"]
    await house.restart()
    assert ["in time" in text for text in told(house)] == [False, False, True]
    with pytest.raises(ServiceValidationError):
        await house.act("approve", approval_id=id_)
    assert (house.statuses(), house.state("lock.front")) == (["expired"], "locked")


async def test_a_yes_does_not_carry_an_admins_call_along(furnished):
    house = await furnished.start(options={"admin": {"entities": ["switch.coffee"]}})
    unlock = ("intent__HassTurnOff", {"name": "Front Door"})
    house.server.script = [[unlock, ("intent__HassTurnOn", {"name": "Coffee Maker"})], "Done."]
    await house.say("I am back from my trip")
    await house.say("yes")
    assert (house.state("lock.front"), house.state("switch.coffee")) == ("unlocked", "off")


async def test_what_achai_sets_off_cannot_approve(house):
    id_ = (await ask(house))["approval_id"]
    approve = [{"action": "achai.approve", "data": {"approval_id": id_}}]
    trigger = {"trigger": "state", "entity_id": "light.floor_lamp"}
    config = {
        "script": {"nod": {"sequence": approve}},
        "automation": {"triggers": trigger, "actions": approve},
    }
    for domain in config:
        assert await async_setup_component(house.hass, domain, config)
    house.expose("script.nod")
    asked = await house.call("script__nod")
    assert asked["receipts"][0]["level"] == "admin"
    await house.act("approve", approval_id=asked["approval_id"])
    await house.say("turn on the floor lamp")
    await house.hass.async_block_till_done()
    assert house.state("lock.front") == "locked"
    assert (await house.act("approve", False, approval_id=id_))["status"] == "succeeded"


async def test_an_entitys_level_wins_over_its_devices_and_that_over_the_tools(furnished):
    for entity_id in ("light.desk", "light.bedroom"):
        er.async_get(furnished.hass).async_update_entity(entity_id, device_id=furnished.satellite)
    options = {
        "allow": {"entities": ["light.desk", "lock.front"]},
        "confirm": {"tools": ["intent__HassTurnOff", "homeassistant__GetLiveContext"]},
        "admin": {"devices": [furnished.satellite]},
    }
    house = await furnished.start(options=options)
    names = ("Desk Lamp", "Front Door", "Bedroom Light", "Counter Light")
    responses = [await house.call("intent__HassTurnOff", name=name) for name in names]
    assert [r["receipts"][0]["level"] for r in responses] == ["allow", "allow", "admin", "confirm"]
    read = await house.call("homeassistant__GetLiveContext")
    assert (await house.act("approve", approval_id=read["approval_id"]))["status"] == "succeeded"


async def test_a_read_only_agent_answers_and_changes_nothing(furnished):
    house = await furnished.start(read_only=True)
    assert "read only" in await house.say("turn off the desk lamp")
    assert "Yes" in await house.say("is the desk lamp on")
    assert house.statuses() == ["denied"]


async def test_preferring_local_commands_raises_a_repair(house):
    assert await async_setup_component(house.hass, "assist_pipeline", {})
    for prefers in (True, False):
        await assist_pipeline.async_update_pipeline(
            house.hass,
            assist_pipeline.async_get_pipeline(house.hass),
            conversation_engine=AGENT,
            prefer_local_intents=prefers,
        )
        assert bool(ir.async_get(house.hass).async_get_issue("achai", "prefer_local")) is prefers
