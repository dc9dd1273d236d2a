"""Replacing a key that has stopped working."""

import pytest
from homeassistant.components.repairs import repairs_flow_manager
from homeassistant.helpers import issue_registry as ir
from homeassistant.setup import async_setup_component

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
