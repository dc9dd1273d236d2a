"""Replacing a key that has stopped working."""

from dataclasses import replace

import pytest
from homeassistant.components.repairs import repairs_flow_manager
from homeassistant.data_entry_flow import InvalidData
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import issue_registry as ir
from homeassistant.setup import async_setup_component

from custom_components.achai.api import Level, async_register_tool, tool
from tests.flows.forms import TEXTS, Dialog, set_up, subentries
from tests.vendor_server import HttpError, VendorServer


@pytest.fixture
async def vendor(core):
    async with VendorServer("the-old-key") as server:
        yield server


@pytest.fixture
async def entry(core, vendor):
    assert await async_setup_component(core, "repairs", {})
    return await set_up(core, vendor)


@pytest.fixture
async def dialog(core, vendor, entry):
    """Let the key expire, meet that in a turn, and open the repair."""
    vendor.api_key = "the-new-key"
    (agent_id,) = set(core.states.async_entity_ids("conversation")) - {
        "conversation.home_assistant"
    }
    said = {"text": "Tell me a story", "agent_id": agent_id}
    await core.services.async_call("conversation", "process", said, blocking=True)
    (issue_id,) = open_repairs(core)
    manager = repairs_flow_manager(core)
    result = await manager.async_init("achai", context={"issue_id": issue_id})
    return Dialog(manager, TEXTS["issues"]["invalid_key"]["fix_flow"], result)


def open_repairs(hass):
    return [name for _, name in ir.async_get(hass).issues if name.startswith("invalid_key")]


async def test_the_log_tells_once_that_a_model_is_back(core, vendor, dialog, caplog):
    vendor.api_key = "the-old-key"
    for _ in range(2):
        await core.services.async_call("achai", "ask", {"text": "Tell me a story"}, blocking=True)
    assert caplog.text.count("answers again") == 1


async def test_a_working_key_is_saved(core, entry, dialog):
    assert "the-old-key" not in dialog.shown
    await dialog.answer(api_key=" the-new-key ")
    assert subentries(entry, "model")[0].data["api_key"] == "the-new-key"
    assert open_repairs(core) == []


async def test_a_key_that_is_not_shown_to_work_is_not_saved(core, vendor, entry, dialog):
    vendor.script = [HttpError(402)]
    for key, error in (
        ("wrong", "invalid_auth"),
        ("密钥", "malformed_key"),
        ("the-new-key", "quota"),
    ):
        assert (await dialog.answer(api_key=key)).problem == ("key", error)
    assert subentries(entry, "model")[0].data["api_key"] == "the-old-key"
    assert open_repairs(core)


async def test_the_repair_of_a_deleted_model_just_ends(core, entry, dialog):
    core.config_entries.async_remove_subentry(entry, subentries(entry, "model")[0].subentry_id)
    assert (await dialog.answer(api_key="the-new-key")).result["type"] == "create_entry"
    assert open_repairs(core) == []


async def test_an_agent_that_loses_its_model_says_so_until_it_has_another(core, entry):
    (agent,), (model,) = subentries(entry, "conversation"), subentries(entry, "model")

    async def choose(model_id):
        core.config_entries.async_update_subentry(entry, agent, data={"model": model_id})
        await core.async_block_till_done()

    def problems():
        return [issue.translation_key for issue in ir.async_get(core).issues.values()]

    await choose(model.subentry_id)
    assert "missing_model" not in problems()
    core.config_entries.async_remove_subentry(entry, model.subentry_id)
    await core.async_block_till_done()
    assert "missing_model" in problems()
    await choose("none")
    assert "missing_model" not in problems()


async def test_no_model_takes_the_place_of_a_deleted_one(unfurnished):
    house = await unfurnished.start()  # Its agent names no model, as those of 0.1.0 do.
    hass, entry = house.hass, house.entry
    (local,) = subentries(entry, "model")
    hosted = await house.add_subentry("model", "Hosted", **local.data)
    await house.change_agent(fallback_model=hosted)
    await house.add_subentry("ai_task_data", "Tasks")
    others = dict.fromkeys(("fallback_model", "vision_model", "summary_model"), local.subentry_id)
    tutor = await house.add_subentry("conversation", "Tutor", model=hosted, **others)
    hass.config_entries.async_remove_subentry(entry, local.subentry_id)
    await hass.async_block_till_done()

    await house.act("ask", agent_id="conversation.achai", text="tell me a story")
    task = {"entity_id": "ai_task.tasks", "task_name": "t", "instructions": "Tell a story"}
    with pytest.raises(HomeAssistantError, match="model"):
        await hass.services.async_call("ai_task", "generate_data", task, True, return_response=True)
    assert house.server.requests == []
    issues = [issue for issue in ir.async_get(hass).issues.values() if issue.domain == "achai"]
    assert {(i.translation_key, i.translation_placeholders["agent"]) for i in issues} == {
        ("missing_model", "Achai"),
        ("missing_task_model", "Tasks"),
        *((f"missing_{key}", "Tutor") for key in others),
    }
    assert all(issue.translation_key in TEXTS["issues"] for issue in issues)

    dialog = await Dialog.subentry(hass, entry, "conversation", entry.subentries[tutor])
    assert dialog.fields["models"]["expanded"]
    dialog = await Dialog.subentry(hass, entry, "ai_task_data", *subentries(entry, "ai_task_data"))
    with pytest.raises(InvalidData):
        await dialog.answer(name="Renamed")
    await dialog.answer(model=hosted)
    assert "missing_task_model" not in str(ir.async_get(hass).issues.values())


async def test_the_repair_for_a_refused_tool_goes_with_the_tool(house):
    @tool("test__odd", level=Level.READ, core=True)
    async def odd(_context):
        """Be odd."""

    def is_reported():
        return ir.async_get(house.hass).async_get_issue("achai", "not_loaded") is not None

    schema = {"type": "object", "properties": {"a": {"type": "float"}}}
    remove = async_register_tool(house.hass, replace(odd, schema=lambda: schema))
    for is_there in (True, True, False):
        if not is_there:
            remove()
        await house.act("reload")
        house.server.script = ["Once upon a time."]
        await house.say("Tell me a story")
        assert is_reported() == is_there
    house.server.rejections.clear()
