"""Diagnostics hold no secrets."""

import json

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
    address = vendor.url.replace("//", "//secret-user:secret-word@") + "?key=secret-query"
    for subentry, data in ((model, {"base_url": address}), (agent, {"prompt": "A secret-plan"})):
        core.config_entries.async_update_subentry(entry, subentry, data=subentry.data | data)
        await core.async_block_till_done()
    if not loaded:
        assert await core.config_entries.async_unload(entry.entry_id)

    report = await get_diagnostics_for_config_entry(core, hass_client, entry)

    assert "secret-" not in json.dumps(report)
    assert report["subentries"][0]["data"] == {
        "provider": "openai_compatible",
        "base_url": vendor.url,
        "api_key": "**REDACTED**",
        "model": "test-model",
    }
    assert bool(report["status"]) is loaded
