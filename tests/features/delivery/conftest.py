"""Fixtures of the delivery tests. Other folders import `phone_of` from here."""

import pytest
from homeassistant.components import persistent_notification
from homeassistant.setup import async_setup_component

from custom_components.achai.features.base.protocols import Delivery

from .devices import Phone

NO_QUIET_HOURS = {"quiet_from": "00:00:00", "quiet_until": "00:00:00"}


@pytest.fixture
async def phone_of(core, hass_client, aiohttp_server):
    assert await async_setup_component(core, "mobile_app", {})
    await core.async_block_till_done(wait_background_tasks=True)  # Its notifier loads in one.
    core.http.app.router.freeze = lambda: None  # As in a real HA, where views can be added later.
    return lambda user, name=None, **more: Phone(core).register(
        user, hass_client, aiohttp_server, name, **more
    )


def delivery_of(house):
    return house.entry.runtime_data.shared.get(Delivery)


def notifications(hass):
    notes = persistent_notification._async_get_or_create_notifications(hass)  # noqa: SLF001
    return [note["message"] for id_, note in notes.items() if id_.startswith("achai_")]
