"""The file, its version, and what a restart finds in it."""

import threading
from contextlib import closing
from pathlib import Path

from homeassistant.config_entries import ConfigEntryState
from homeassistant.const import EVENT_HOMEASSISTANT_FINAL_WRITE

from custom_components.achai import backup
from custom_components.achai.store import migrations
from custom_components.achai.store.database import Database


async def test_a_migration_keeps_the_data(house, monkeypatch):
    await house.say("Remember me")
    added = [*migrations.MIGRATIONS, "ALTER TABLE chats ADD COLUMN extra TEXT"]
    monkeypatch.setattr(migrations, "MIGRATIONS", added)
    await house.restart()
    assert house.sql("PRAGMA user_version") == [(len(added),)]
    assert house.sql("SELECT extra, turns FROM chats") == [(None, 1)]


async def test_a_failed_migration_changes_nothing(house, monkeypatch):
    version = house.sql("PRAGMA user_version")
    broken = [*migrations.MIGRATIONS, "DROP TABLE messages; SELECT nonsense"]
    monkeypatch.setattr(migrations, "MIGRATIONS", broken)
    await house.hass.config_entries.async_reload(house.entry.entry_id)
    assert house.entry.state is ConfigEntryState.SETUP_RETRY
    assert house.sql("PRAGMA user_version") == version
    assert house.sql("SELECT count(*) FROM messages") == [(0,)]


async def test_a_newer_releases_file_is_refused_untouched(house):
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    house.sql("PRAGMA user_version = 999")
    path = Path(house.hass.config.path("achai", "achai.db"))
    before = path.read_bytes()
    await house.hass.config_entries.async_setup(house.entry.entry_id)
    assert house.entry.state is ConfigEntryState.SETUP_ERROR
    assert "999" in house.entry.reason
    assert path.read_bytes() == before


async def test_a_call_that_had_started_is_unknown_after_a_restart(house):
    await house.say("turn off the desk lamp")
    house.sql("UPDATE receipts SET status = 'started'")
    await house.restart()
    assert house.statuses() == ["unknown"]


async def test_text_that_is_not_unicode_is_stored(house):
    await house.say("half \ud83d and '); DROP TABLE messages; --\x00 more")
    assert house.sql("SELECT text FROM messages")[0] == (
        "half ? and '); DROP TABLE messages; --\x00 more",
    )


async def test_unloading_leaves_nothing_behind(house):
    await house.say("Tell me a joke")
    await house.restart()
    # Home Assistant's own stores listen for the final write while a delayed save is pending.
    saving = {EVENT_HOMEASSISTANT_FINAL_WRITE: None}
    listeners = house.hass.bus.async_listeners() | saving
    await house.restart()
    assert house.hass.bus.async_listeners() | saving == listeners
    assert await house.hass.config_entries.async_unload(house.entry.entry_id)
    assert not [t for t in threading.enumerate() if t.name.startswith("achai")]
    assert [p.name for p in Path(house.hass.config.path("achai")).glob("achai.db*")] == ["achai.db"]


async def test_a_backup_that_finds_the_file_ruined_holds_a_new_one(tmp_path):
    database = Database(tmp_path / "achai.db")
    await database.open()
    (tmp_path / "ruined").write_bytes(b"\xa5" * 8192)
    (tmp_path / "ruined").replace(database.path)
    with closing(await backup.hold(database)) as reader:
        assert reader.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert database.replacements == 1
    await database.close()
