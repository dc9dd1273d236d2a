"""Adding and reconfiguring models."""

import pytest

from custom_components.achai.providers.vendors import Settings
from tests.providers.ollama_server import OllamaServer
from tests.vendor_server import Body, VendorServer

from .forms import Dialog, set_up, subentries

KEY = "the-stored-key"


async def reconfigure(hass, entry):
    dialog = await Dialog.subentry(hass, entry, "model", subentries(entry, "model")[0])
    return await dialog.answer(provider=dialog.value("provider"))


@pytest.fixture
async def entry(core, vendor):
    vendor.api_key = KEY
    return await set_up(core, vendor, max_tokens=100, temperature=0)


async def test_a_model_is_added_later(core, vendor):
    entry = await set_up(core)
    dialog = await Dialog.subentry(core, entry, "model")
    assert "none" not in dialog.options("provider")
    await dialog.answer(provider="llama_cpp")
    await dialog.answer(base_url=vendor.url)
    await dialog.answer(model="/models/small.gguf", thinking=True, stall_timeout=300)
    (model,) = subentries(entry, "model")
    assert (model.title, model.data["stall_timeout"]) == ("small", 300)
    assert vendor.requests[0]["chat_template_kwargs"] == {"enable_thinking": True}


async def test_the_key_is_kept_unseen_and_a_cleared_setting_goes(core, vendor, entry):
    dialog = await reconfigure(core, entry)
    assert KEY not in dialog.shown
    await dialog.answer()
    assert KEY not in dialog.shown
    assert (dialog.value("max_tokens"), dialog.value("temperature")) == (100, 0)
    await dialog.answer(model="other", temperature=0)
    assert dialog.result["reason"] == "reconfigure_successful"
    (model,) = subentries(entry, "model")
    assert model.title == "other"
    assert model.data == {
        "provider": "openai_compatible",
        "base_url": vendor.url,
        "api_key": KEY,
        "model": "other",
        "temperature": 0,
    }


async def test_the_key_does_not_follow_a_new_address(core, entry):
    dialog = await reconfigure(core, entry)
    async with VendorServer("another-key") as other:
        await dialog.answer(base_url=other.url)
        assert dialog.problem == ("connection", "key_required")
        other.api_key = None
        await dialog.answer()
        await dialog.answer(model="test-model")
    assert set(other.keys_seen) == {None}
    assert "api_key" not in subentries(entry, "model")[0].data


async def test_the_key_can_be_removed(core, vendor, entry):
    vendor.api_key = None
    dialog = await reconfigure(core, entry)
    await dialog.answer(forget_key=True)
    await dialog.answer(model="test-model")
    assert "api_key" not in subentries(entry, "model")[0].data


async def test_a_login_in_the_address_is_kept_unseen(core, vendor):
    vendor.url = vendor.url.replace("//", "//me:hunter2@") + "?token=hunter2"
    entry = await set_up(core, vendor)
    dialog = await reconfigure(core, entry)
    assert "hunter2" not in dialog.shown
    await dialog.answer()
    await dialog.answer(model="test-model")
    assert subentries(entry, "model")[0].data["base_url"] == vendor.url
    assert vendor.keys_seen[-1].startswith("Basic ")


async def test_the_window_is_read_anew_and_a_chosen_title_stays(core, vendor):
    vendor.pages["/props"] = Body({"default_generation_settings": {"n_ctx": 4096}})
    entry = await set_up(core, vendor)
    core.config_entries.async_update_subentry(entry, subentries(entry, "model")[0], title="Mine")
    vendor.pages["/props"] = Body({"default_generation_settings": {"n_ctx": 16384}})
    dialog = await (await reconfigure(core, entry)).answer()
    assert dialog.value("context_tokens") is None
    await dialog.answer(model="other")
    (model,) = subentries(entry, "model")
    assert (model.title, model.data["reported_context_tokens"]) == ("Mine", 16384)


async def test_vision_is_detected_and_the_users_choice_wins(core, socket_enabled):
    async with OllamaServer() as server:
        entry = await set_up(core, server, "ollama", keep_alive=600)
        (model,) = subentries(entry, "model")
        settings = Settings.read(model.data)
        assert (settings.vision, settings.keep_alive, settings.context_tokens) == (True, 600, 8192)

        dialog = await Dialog.subentry(core, entry, "model", model)
        await dialog.answer(provider="ollama")
        await dialog.answer()
        assert dialog.options("model") == ["test-model"]
        await dialog.answer(model="test-model", vision=False)
    assert not Settings.read(subentries(entry, "model")[0].data).vision
