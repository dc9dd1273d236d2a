"""Diagnostics hold no secrets."""

import json
import re

import pytest
from pytest_homeassistant_custom_component.components.diagnostics import (
    get_diagnostics_for_config_entry,
)

from tests.flows.forms import set_up, subentries
from tests.vendor_server import VendorServer


@pytest.mark.parametrize("loaded", [True, False])
async def test_keys_logins_and_prompts_are_left_out(core, hass_client, loaded):
    async with VendorServer("secret-key") as vendor:
        entry = await set_up(core, vendor)
    (model,), (agent,) = subentries(entry, "model"), subentries(entry, "conversation")
    address = (
        vendor.url.replace("//", "//secret-user:secret-word@") + "/secret-path?key=secret-query"
    )
    for subentry, data in ((model, {"base_url": address}), (agent, {"prompt": "A secret-plan"})):
        core.config_entries.async_update_subentry(entry, subentry, data=subentry.data | data)
        await core.async_block_till_done()
    if not loaded:
        assert await core.config_entries.async_unload(entry.entry_id)

    report = await get_diagnostics_for_config_entry(core, hass_client, entry)

    assert "secret-" not in json.dumps(report)
    assert report["subentries"][0]["data"] == {
        "provider": "openai_compatible",
        "base_url": "**REDACTED**",
        "api_key": "**REDACTED**",
        "model": "test-model",
    }
    assert bool(report["status"]) is loaded


async def test_only_listed_settings_are_shown(furnished, hass_client):
    device = {"name": "secret-name", "description": "secret-words", "command_topic": "secret/topic"}
    private = {
        "iot_devices": [device | {"payload_on": "secret-payload"}],
        "mcp_servers": {"secret-server": {"url": "http://127.0.0.1:1/secret", "disabled": True}},
        "mcp_tools_off": {"secret-server": ["secret_tool"]},
        "mqtt_topic_in": "secret/in",
        "mqtt_client_id": "secret-client",
        "embedding_url": "https://secret.example/v1",
        "embedding_model": "/home/secret/model.gguf",
        "confirm": {"entities": ["switch.secret"]},
        "future_text": "secret",
        "future_number": 48219137,
    }
    house = await furnished.start(options=private | {"daily_tokens": 5000, "shell": False})
    await house.add_subentry("conversation", "secret-title", prompt_file="secret.md")

    report = await get_diagnostics_for_config_entry(house.hass, hass_client, house.entry)

    assert not re.search(r"secret|48219137|127\.0\.0\.1", json.dumps(report))
    options, status = report["entry"]["options"], report["status"]
    assert (options["daily_tokens"], options["shell"], options["embedding"]) == (5000, False, "off")
    assert status["models"][0]["state"] == "untried"
    assert (status["usage"]["daily_tokens"], status["shell"]["state"]) == (5000, "off")
