"""A home whose clock the test moves."""

import asyncio
from datetime import timedelta

import pytest
from homeassistant.components import persistent_notification
from homeassistant.core import callback
from pytest_homeassistant_custom_component.common import (
    async_capture_events,
    async_fire_time_changed,
)

TASKS = ("achai schedule", "achai delivery")


@pytest.fixture
async def home(furnished, freezer):
    """Give Achai with no model, at noon on the Friday before summer time begins."""
    hass = furnished.hass
    await hass.config.async_set_time_zone("Europe/Berlin")
    freezer.move_to("2027-03-26 12:00:00+01:00")

    async def settle():
        await hass.async_block_till_done()
        # Waiting for all background tasks would wait for HA's own timers too.
        while tasks := [task for task in asyncio.all_tasks() if task.get_name() in TASKS]:
            await asyncio.wait(tasks)
            # Withdrawing a message cancels its task.
            assert not any(task.exception() for task in tasks if not task.cancelled())
            await hass.async_block_till_done()

    async def wait(**span):
        freezer.tick(timedelta(**span))
        # The frozen clock takes the loop's back with it, which a real one does not.
        async_fire_time_changed(hass, fire_all=timedelta(**span) < timedelta())
        await settle()

    async def down_for(**span):
        assert await hass.config_entries.async_unload(furnished.entry.entry_id)
        freezer.tick(timedelta(**span))
        assert await hass.config_entries.async_setup(furnished.entry.entry_id)
        await settle()

    furnished.wait, furnished.down_for, furnished.settle = wait, down_for, settle
    furnished.fired = async_capture_events(hass, "achai_timer_fired")
    notes = {}
    persistent_notification.async_register_callback(
        hass, callback(lambda _, changed: notes.update(changed))
    )
    furnished.notes = lambda: [n["message"] for id_, n in notes.items() if "_schedule_" in id_]
    return await furnished.start(model=False)
