"""What automations, read-only users and approved scripts can reach."""

import json

import pytest
from homeassistant.exceptions import HomeAssistantError
from homeassistant.setup import async_setup_component


async def test_an_automation_reads_no_persons_words_in_receipts(furnished, member):
    house = await furnished.start(options={"admin": {"tools": ["files__write"]}}, reflexes=False)
    await house.act("call_tool", False, tool="memory__save", arguments={"text": "Bins on Monday"})
    house.server.script = [
        [("memory__save", {"text": "My diary is under the gramophone"})],
        [("files__write", {"path": "a.txt", "content": "gramophone"})],
    ]
    asked = await house.act("ask", member, text="Note it")
    listed = json.dumps(await house.act("list_receipts", False))
    assert ("Bins on Monday" in listed, "gramophone" in listed) == (True, False)
    assert "gramophone" in json.dumps(await house.act("list_receipts"))
    settled = await house.act("approve", False, approval_id=asked["approval_id"])
    assert (settled["status"], "gramophone" in json.dumps(settled)) == ("succeeded", False)


async def test_an_automation_pairs_nobody(house):
    with pytest.raises(HomeAssistantError, match="logged-in admin"):
        await house.act("list_pairings", False)
    with pytest.raises(HomeAssistantError, match="logged-in admin"):
        await house.act("pair", False, code="ABCD", person=house.owner.id)


async def test_a_read_only_user_changes_nothing_shared_and_keeps_their_own(
    modelled, hass_read_only_user
):
    house = modelled
    fact = (await house.act("remember", text="Bins on Monday", person="household"))["id"]
    await house.act(
        "call_tool", False, tool="time__set_reminder", arguments={"seconds": 1800, "label": "Tea"}
    )
    alarm = (await house.call("time__list"))["result"]["schedules"][0]["id"]

    async def worked(tool, **arguments):
        house.server.script = [[(tool, arguments)], "Done."]
        receipts = (await house.act("ask", hass_read_only_user, text="Go on"))["receipts"]
        return any(receipt["status"] in ("succeeded", "waiting") for receipt in receipts)

    assert not await worked("memory__forget", id=fact)
    assert not await worked("memory__correct", id=fact, text="Bins on Friday")
    assert not await worked("memory__save", text="No bins", household=True)
    assert not await worked("time__cancel", ids=[alarm])
    assert not await worked("files__write", path="a.txt", content="Mine")
    assert not await worked("knowledge__add", title="Mine", text="Mine")
    assert not await worked("intent__HassTurnOn", name="Floor Lamp")
    assert await worked("memory__save", text="I like tea")
    assert await worked("time__set_reminder", seconds=300, label="Mine")


async def test_no_chain_of_automations_lets_an_agent_approve_its_own_call(furnished, caplog):
    hass = furnished.hass

    def on(entity_id, *actions):
        return {"triggers": {"trigger": "state", "entity_id": entity_id}, "actions": [*actions]}

    approve = {"action": "achai.approve", "data": {"approval_id": "{{ states('sensor.id') }}"}}
    chain = [
        on("light.floor_lamp", {"action": "light.turn_off", "entity_id": "light.desk"}),
        on("light.desk", {"action": "light.turn_off", "entity_id": "light.counter"}),
        on("light.counter", approve),
    ]
    house = await furnished.start(options={"admin": {"entities": ["lock.front"]}})
    assert await async_setup_component(hass, "automation", {"automation": chain})
    asked = await house.act("ask", text="unlock the front door")
    hass.states.async_set("sensor.id", asked["approval_id"])
    await house.act("ask", text="turn on the floor lamp")
    await hass.async_block_till_done()
    assert (house.state("light.counter"), house.state("lock.front")) == ("off", "locked")
    assert house.statuses()[0] == "waiting"
