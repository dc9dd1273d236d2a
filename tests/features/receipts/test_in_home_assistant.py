"""Home Assistant's own backup and logbook find our platforms."""

import asyncio
import sqlite3
import tarfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from homeassistant.components.logbook.processor import EventProcessor
from homeassistant.setup import async_setup_component
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.components.recorder.common import (
    async_wait_recording_done,
)

from custom_components.achai import backup


@pytest.fixture
def mock_recorder_before_hass(async_test_recorder):
    """Have the recorder ready before `hass` is."""


async def test_a_real_backup_taken_during_turns_is_sound(house, tmp_path_factory, monkeypatch):
    hass, target = house.hass, tmp_path_factory.mktemp("restored")
    hold, held = backup.async_pre_backup, asyncio.Event()

    async def hold_until_a_turn_has_run(hass):  # A small backup can be over within one turn.
        await hold(hass)
        async with asyncio.timeout(30):
            await held.wait()

    monkeypatch.setattr(backup, "async_pre_backup", hold_until_a_turn_has_run)
    assert await async_setup_component(hass, "backup", {})
    await hass.async_block_till_done()
    await house.say("turn off the desk lamp")
    taking = asyncio.create_task(hass.services.async_call("backup", "create", blocking=True))
    while not taking.done():
        assert (await house.act("ask", text="turn on the desk lamp"))["status"] == "done"
        if "achai_backup_reader" in hass.data:
            held.set()
    await taking
    assert held.is_set()
    assert "achai_backup_reader" not in hass.data
    (file,) = await asyncio.to_thread(list, Path(hass.config.path("backups")).glob("*.tar"))
    with tarfile.open(file) as outer:
        outer.extractall(target, filter="data")
    with tarfile.open(target / "homeassistant.tar.gz") as inner:
        inner.extractall(target, filter="data")
    with closing(sqlite3.connect(target / "data/achai/achai.db")) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert sql.execute("SELECT count(*) FROM receipts").fetchone()[0]


async def test_the_logbook_shows_an_action_with_its_user(recorder_mock, house):
    hass, now, hour = house.hass, dt_util.utcnow(), timedelta(hours=1)
    hass.config.components.add("frontend")
    assert await async_setup_component(hass, "logbook", {})
    await hass.async_block_till_done()
    await house.say("turn off the desk lamp")
    await async_wait_recording_done(hass)
    processor = EventProcessor(hass, ("achai_action",))
    entries = await recorder_mock.async_add_executor_job(
        processor.get_events, now - hour, now + hour
    )
    (entry,) = (entry for entry in entries if entry.get("domain") == "achai")
    assert (entry["name"], entry["context_user_id"]) == ("Achai", house.owner.id)
    assert entry["message"] == "turned off the Desk Lamp"
