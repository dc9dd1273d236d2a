"""Adding and reconfiguring agents."""

import pytest
from homeassistant.data_entry_flow import InvalidData
from homeassistant.helpers import llm

from custom_components.achai.const import DEFAULT_PROMPT

from .forms import Dialog, set_up, subentries


class EmptyApi(llm.API):
    async def async_get_api_instance(self, llm_context):
        return llm.APIInstance(self, "", llm_context, [])


async def reconfigure(hass, entry, **stored):
    (agent,) = subentries(entry, "conversation")
    hass.config_entries.async_update_subentry(entry, agent, data=stored)
    await hass.async_block_till_done()
    return await Dialog.subentry(hass, entry, "conversation", agent), agent


async def test_an_agent_is_added_with_its_own_settings(core, vendor):
    entry = await set_up(core, vendor)
    model_id = subentries(entry, "model")[0].subentry_id
    dialog = await Dialog.subentry(core, entry, "conversation")
    assert dialog.options("model") == ["first", model_id, "none"]
    settings = {
        "prompt": "You serve {{ ha_name }}.",
        "model": model_id,
        "llm_hass_api": [],
        "reflexes": False,
        "max_rounds": 3,
        "context_tokens": 4096,
    }
    await dialog.answer(name=" Butler ", **settings)
    agent = subentries(entry, "conversation")[1]
    assert (agent.title, agent.data) == ("Butler", settings)
    assert isinstance(agent.data["max_rounds"], int)


async def test_defaults_are_shown_and_not_stored(core):
    dialog, agent = await reconfigure(core, await set_up(core))
    shown = {name: dialog.value(name) for name in dialog.fields if dialog.value(name) is not None}
    assert shown == {
        "name": "Achai",
        "prompt": DEFAULT_PROMPT,
        "model": "first",
        "llm_hass_api": ["assist"],
        "reflexes": True,
        "read_only": False,
        "memory": True,
        "all_skills": True,
        "all_knowledge_bases": True,
        "summary_mode": "iterative",
        "summary_model": "own",
        "max_rounds": 10,
    }
    await dialog.answer(**shown)
    assert (dialog.result["reason"], agent.data) == ("reconfigure_successful", {})


async def test_a_cleared_field_returns_to_its_default_and_others_stay(core):
    kept = {"llm_hass_api": [], "reflexes": False, "not_in_the_form": 1}
    dialog, agent = await reconfigure(core, await set_up(core), prompt="Hi", max_rounds=2, **kept)
    await dialog.answer(name="Renamed")
    assert (agent.title, agent.data) == ("Renamed", kept)


async def test_an_api_for_admins_is_never_offered(core):
    entry = await set_up(core)
    llm.async_register_api(core, EmptyApi(hass=core, id="plain", name="Plain"))
    llm.async_register_api(core, EmptyApi(hass=core, id="root", name="Root", requires_admin=True))
    dialog, agent = await reconfigure(core, entry, llm_hass_api=["root", "down"], model="deleted")
    assert set(dialog.options("llm_hass_api")) == {"assist", "plain", "down"}
    with pytest.raises(InvalidData):
        await dialog.answer(llm_hass_api=["root"])
    await dialog.answer()
    assert agent.data == {"llm_hass_api": ["down"], "model": "none"}


async def test_bad_answers_are_refused(core):
    dialog, agent = await reconfigure(core, await set_up(core))
    for answers in ({"prompt": "{{ oops"}, {"max_rounds": 0}):
        with pytest.raises(InvalidData):
            await dialog.answer(**answers)
    assert (await dialog.answer(prompt="{{ 1 / 0 }}")).problem == ("user", "invalid_prompt")
    assert "division by zero" in dialog.shown
    assert (await dialog.answer(name=" ")).problem == ("user", "name_required")
    assert (agent.title, agent.data) == ("Achai", {})
