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
    usual = {"prompt": "You serve {{ ha_name }}.", "model": model_id, "llm_hass_api": []}
    models = {"max_rounds": 3, "context_tokens": 4096, "vision_model": model_id}
    abilities = {"reflexes": False, "tools": ["files"]}
    settings = usual | models | abilities | {"servers": []}
    await dialog.answer(
        name=" Butler ", models=models, abilities=abilities | {"all_servers": False}, **usual
    )
    agent = subentries(entry, "conversation")[1]
    assert (agent.title, agent.data) == ("Butler", settings)
    assert isinstance(agent.data["max_rounds"], int)


async def test_the_usual_settings_come_first_and_defaults_are_not_stored(core):
    dialog, agent = await reconfigure(core, await set_up(core))
    first = [str(key) for key in dialog.result["data_schema"].schema]
    assert first == ["name", "prompt", "model", "llm_hass_api", "models", "abilities", "recall"]
    assert not any(dialog.fields[name]["expanded"] for name in first[4:])
    assert (dialog.value("prompt"), dialog.value("max_rounds")) == (DEFAULT_PROMPT, 10)
    folded = {
        name: {
            field["name"]: value
            for field in dialog.fields[name]["schema"]
            if (value := dialog.value(field["name"])) is not None
        }
        for name in first[4:]
    }
    await dialog.answer(**folded, **{name: dialog.value(name) for name in first[:4]})
    assert (dialog.result["reason"], agent.data) == ("reconfigure_successful", {})


async def test_a_cleared_field_returns_to_its_default_and_others_stay(core):
    kept = {"llm_hass_api": [], "reflexes": False, "skills": ["a"], "not_in_the_form": 1}
    dialog, agent = await reconfigure(core, await set_up(core), prompt="Hi", max_rounds=2, **kept)
    await dialog.answer(name="Renamed", models={})
    assert (agent.title, agent.data) == ("Renamed", kept)


async def test_a_prompt_file_is_offered_and_checked(core, tmp_path):
    entry = await set_up(core)
    (folder := tmp_path / "achai" / "prompts").mkdir()
    (folder / "good.md").write_text("You serve {{ ha_name }}.")
    (folder / "broken.txt").write_text("{{ oops")
    dialog, agent = await reconfigure(core, entry)
    assert dialog.options("prompt_file") == ["broken.txt", "good.md"]
    await dialog.answer(prompt_file="broken.txt")
    assert dialog.problem == ("user", "invalid_prompt_file")
    await dialog.answer(prompt_file="good.md")
    assert agent.data == {"prompt_file": "good.md"}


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
    for answers in ({"prompt": "{{ oops"}, {"models": {"max_rounds": 0}}):
        with pytest.raises(InvalidData):
            await dialog.answer(**answers)
    assert (await dialog.answer(prompt="{{ 1 / 0 }}")).problem == ("user", "invalid_prompt")
    assert "division by zero" in dialog.shown
    assert (await dialog.answer(name=" ")).problem == ("user", "name_required")
    assert (agent.title, agent.data) == ("Achai", {})


async def test_names_tell_agents_tasks_and_models_apart(core, vendor):
    entry = await set_up(core, vendor)
    for kind, name in (("conversation", "Achai"), ("ai_task_data", "Achai AI Task")):
        dialog = await Dialog.subentry(core, entry, kind)
        assert dialog.value("name") == f"{name} 2"
        assert (await dialog.answer(name=f" {name.upper()}")).problem == ("user", "name_taken")
        await dialog.answer(name="Second")
        dialog = await Dialog.subentry(core, entry, kind, subentries(entry, kind)[1])
        assert (await dialog.answer(name=name)).problem == ("user", "name_taken")
        assert (await dialog.answer(name="second")).result["reason"] == "reconfigure_successful"

    dialog = await Dialog.subentry(core, entry, "model")
    await dialog.answer(provider="openai_compatible")
    await dialog.answer(base_url=vendor.url)
    await dialog.answer(model="test-model")
    first, second = subentries(entry, "model")
    hosted = f"test-model ({vendor.url.split('/')[2]})"
    assert (first.title, second.title) == ("test-model", hosted)
    core.config_entries.async_update_subentry(entry, second, title="test-model")
    await core.async_block_till_done()
    dialog = await Dialog.subentry(core, entry, "conversation")
    labels = [option["label"] for option in dialog.fields["model"]["selector"]["select"]["options"]]
    assert labels[1:3] == [hosted, f"{hosted} 2"]


async def test_with_achai_stopped_an_agent_keeps_its_choices_and_a_task_needs_a_model(core):
    entry = await set_up(core)
    await core.config_entries.async_unload(entry.entry_id)
    dialog, agent = await reconfigure(core, entry, skills=["tea"])
    assert dialog.options("skills") == ["tea"]
    await dialog.answer(name="Renamed", abilities={"all_skills": False, "skills": ["tea"]})
    assert (agent.title, agent.data) == ("Renamed", {"skills": ["tea"]})
    assert (await Dialog.subentry(core, entry, "ai_task_data")).result["reason"] == "no_model"
