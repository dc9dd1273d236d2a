"""Fixtures that every test gets."""

import pytest
from homeassistant.setup import async_setup_component


@pytest.fixture
def hass_config_dir(tmp_path):
    return str(tmp_path)


@pytest.fixture
async def core(hass, enable_custom_integrations, socket_enabled):
    """Give a real `hass` that can load Achai and reach servers on loopback."""
    assert await async_setup_component(hass, "homeassistant", {})
    assert await async_setup_component(hass, "conversation", {})
    return hass
