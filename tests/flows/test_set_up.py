"""Adding Achai."""

import pytest
from homeassistant.helpers.aiohttp_client import async_get_clientsession
from pytest_homeassistant_custom_component.common import MockConfigEntry

from custom_components.achai.providers import create_model
from tests.vendor_server import Body, HttpError

from .forms import TEXTS, Dialog, set_up, subentries

KEY = "the-right-key"


async def connect(hass, provider="openai_compatible", **answers):
    dialog = await Dialog.set_up(hass)
    await dialog.answer(provider=provider)
    return await dialog.answer(**answers)


@pytest.fixture
def entry(core):
    """Give an entry that is not loaded, so that saving a model does not start Achai."""
    entry = MockConfigEntry(domain="achai")
    entry.add_to_hass(core)
    return entry


async def add_model(hass, entry, **answers):
    """Go through the same forms as `connect`, for a further model."""
    dialog = await Dialog.subentry(hass, entry, "model")
    await dialog.answer(provider="openai_compatible")
    return await dialog.answer(**answers)


async def test_three_answers_give_a_model_and_an_agent(core, vendor):
    dialog = await connect(core, base_url=vendor.url)
    assert dialog.value("model") == "test-model"
    assert dialog.result["description_placeholders"]["window"] == "8,192"
    entry = (await dialog.answer(model="test-model")).result["result"]
    assert (entry.data, entry.options) == ({}, {})
    chosen = {"model": subentries(entry, "model")[0].subentry_id}
    assert [(s.subentry_type, s.title, s.data) for s in entry.subentries.values()] == [
        (
            "model",
            "test-model",
            {"provider": "openai_compatible", "base_url": vendor.url, "model": "test-model"},
        ),
        ("conversation", "Achai", chosen),
        ("ai_task_data", "Achai AI Task", chosen),
    ]
    assert vendor.requests[0]["tools"]
    assert vendor.rejections == []


async def test_no_model_ends_at_once_and_there_is_one_entry(core):
    entry = await set_up(core)
    assert [(s.subentry_type, s.title) for s in entry.subentries.values()] == [
        ("conversation", "Achai")
    ]
    assert (await Dialog.set_up(core)).result["reason"] == "single_instance_allowed"


async def test_every_provider_has_a_name_and_a_preset_fills_in_its_address(core):
    dialog = await Dialog.set_up(core)
    assert set(dialog.options("provider")) == set(TEXTS["selector"]["provider"]["options"])
    await dialog.answer(provider="volcengine")
    assert dialog.value("base_url") == "https://ark.cn-beijing.volces.com/api/v3"


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(
    "typed", ["http://{}", " http://{}/v1/ ", "{}", "http://{}/v1/chat/completions"]
)
async def test_a_sloppy_address_is_forgiven(core, entry, vendor, typed, listed):
    if not listed:
        vendor.pages.clear()
    dialog = await add_model(core, entry, base_url=typed.format(vendor.url.split("/")[2]))
    assert ("select" if listed else "text") in dialog.fields["model"]["selector"]
    await dialog.answer(model=" ep-2026-abc ")
    (model,) = subentries(entry, "model")
    assert (model.data["base_url"], model.data["model"]) == (vendor.url, "ep-2026-abc")


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(
    ("key", "error"),
    [("a-wrong-key", "invalid_auth"), ("", "key_required"), ("a\u200bkey", "malformed_key")],
)
async def test_a_bad_key_is_named_and_can_be_corrected(core, entry, vendor, key, error, listed):
    vendor.api_key = KEY
    if not listed:
        vendor.pages.clear()
    dialog = await add_model(core, entry, base_url=vendor.url.removesuffix("/v1"), api_key=key)
    assert dialog.problem == ("connection", error)
    assert "a-wrong-key" not in dialog.shown
    await dialog.answer(api_key=f" {KEY}\n")
    await dialog.answer(model="test-model")
    assert subentries(entry, "model")[0].data["api_key"] == KEY


async def test_a_bad_address_is_named(core, vendor):
    dialog = await connect(core, base_url="ftp://127.0.0.1")
    assert dialog.problem == ("connection", "invalid_url")
    vendor.pages["/app/models"] = Body("<html></html>", content_type="text/html")
    await dialog.answer(base_url=vendor.url.replace("/v1", "/app"))
    assert dialog.problem == ("connection", "wrong_address")
    await vendor.stop()
    await dialog.answer(base_url=vendor.url)
    assert dialog.problem == ("connection", "cannot_connect")


async def test_openrouter_s_key_is_tested_though_its_list_is_open(core, vendor):
    vendor.api_key, vendor.open_paths = KEY, {"/v1/models"}
    vendor.pages["/v1/key"] = Body({"data": {}})
    dialog = await connect(core, "openrouter", base_url=vendor.url, api_key="a-wrong-key")
    assert dialog.problem == ("connection", "invalid_auth")


async def test_a_key_that_only_the_model_refuses_leads_back_to_the_key(core, vendor):
    vendor.api_key, vendor.open_paths = KEY, {"/v1/models"}
    dialog = await connect(core, base_url=vendor.url, api_key="a-wrong-key")
    await dialog.answer(model="typed", max_tokens=99)
    assert dialog.problem == ("connection", "invalid_auth")
    await dialog.answer(api_key=KEY)
    assert (dialog.value("model"), dialog.value("max_tokens")) == ("typed", 99)


async def test_a_key_that_may_only_chat_is_enough(core, vendor):
    vendor.pages["/v1/models"] = HttpError(403, "Missing scopes: model.read")
    assert subentries(await set_up(core, vendor), "model")


@pytest.mark.parametrize(
    ("refusal", "error"),
    [
        (HttpError(404, "Not here.", code="model_not_found"), "unknown_model"),
        (HttpError(402, "Pay up."), "quota"),
        (HttpError(429, "Slow down.", headers={"Retry-After": "60"}), "rate_limit"),
        (HttpError(400, "It does not support tools."), "rejected"),
        (HttpError(503, "Loading.", headers={"Retry-After": "60"}), "server_error"),
        (HttpError(504, "Too slow.", headers={"Retry-After": "60"}), "timeout"),
    ],
)
async def test_a_model_that_fails_is_not_saved(core, entry, vendor, refusal, error):
    vendor.script = [refusal]
    dialog = await add_model(core, entry, base_url=vendor.url)
    await dialog.answer(model="test-model")
    assert dialog.problem == ("model", error)
    assert refusal.content["error"]["message"] in dialog.shown
    await dialog.answer(model=" ")
    assert dialog.problem == ("model", "model_required")
    assert (await dialog.answer(model="test-model")).result["type"] == "create_entry"


async def test_only_models_that_can_chat_are_listed(core, vendor):
    models = [
        {"id": "b", "supported_parameters": ["tools"]},
        {"id": "A"},
        {"id": "no-tools", "supported_parameters": []},
        {"id": "text-embedding-3-small"},
        {"id": "old", "status": "Shutdown"},
        {"id": 1},
        None,
    ]
    vendor.pages["/v1/models"] = Body({"data": models})
    assert (await connect(core, base_url=vendor.url)).options("model") == ["A", "b"]


@pytest.mark.parametrize(
    ("listed", "props", "choices", "window"),
    [
        ({}, None, {}, 8192),
        ({"meta": {"n_ctx_train": 131072}}, None, {}, 8192),
        ({"context_length": 200000}, None, {}, 200000),
        ({"max_model_len": 32768}, None, {}, 32768),
        ({"token_limits": {"context_window": 65536}}, None, {}, 65536),
        ({"meta": {"n_ctx": 16384}}, {"default_generation_settings": {"n_ctx": 4096}}, {}, 4096),
        ({"context_length": 200000}, None, {"context_tokens": 16000}, 16000),
    ],
)
async def test_the_window_comes_from_the_server(
    core, entry, vendor, listed, props, choices, window
):
    vendor.pages["/v1/models"] = Body({"data": [{"id": "test-model"} | listed]})
    if props:
        vendor.pages["/props"] = Body(props)
    dialog = await add_model(core, entry, base_url=vendor.url)
    await dialog.answer(model="test-model", **choices)
    (model,) = subentries(entry, "model")
    assert create_model(async_get_clientsession(core), model.data).context_tokens == window


async def test_a_hosted_vendor_needs_no_list_and_is_not_taken_for_llama_cpp(core, vendor):
    vendor.api_key = KEY
    vendor.pages["/v1/models"] = Body({"object": "list"})
    vendor.pages["/props"] = Body({"default_generation_settings": {"n_ctx": 4096}})
    (model,) = subentries(await set_up(core, vendor, "deepseek"), "model")
    assert create_model(async_get_clientsession(core), model.data).context_tokens > 4096
