"""A disk that takes no more, a file that is damaged or goes, and backups."""

import asyncio
import itertools
import logging
import resource
import shutil
import sqlite3
import tarfile
from collections import deque
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from homeassistant.components.repairs import repairs_flow_manager
from homeassistant.config_entries import ConfigEntryState
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import issue_registry as ir
from homeassistant.setup import async_setup_component
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import async_fire_time_changed

from custom_components.achai import backup
from custom_components.achai.agent.storage import StoreError
from custom_components.achai.features.receipts.maintenance import LOOK_EVERY
from tests.features.receipts.test_receipts import repairs


def path_of(house):
    return Path(house.hass.config.path("achai", "achai.db"))


async def run(house, statement):
    database = house.entry.runtime_data.shared.database
    return await database.run(lambda sql: sql.execute(statement).fetchall())


async def fill(house):
    """Leave SQLite no page to grow by, and no room for a receipt in the pages it has."""
    await run(house, "CREATE TABLE filler (data)")
    await run(
        house,
        "CREATE TRIGGER bulky BEFORE UPDATE ON receipts"
        " BEGIN INSERT INTO filler VALUES (zeroblob(9000)); END",
    )
    await run(house, "PRAGMA max_page_count = 1")
    with suppress(StoreError):
        while True:
            await run(house, "INSERT INTO filler VALUES (zeroblob(3000))")


async def make_read_only(house):
    await run(house, "PRAGMA query_only = ON")


@pytest.mark.parametrize("spoil", [fill, make_read_only])
async def test_nothing_risky_runs_that_cannot_be_recorded(house, spoil, monkeypatch):
    await house.say("unlock the front door")
    await spoil(house)
    assert "can't write to my database" in await house.say("yes")
    assert house.state("lock.front") == "locked"
    assert repairs(house, "database_unwritable")
    monkeypatch.setattr("custom_components.achai.store.database._FAULT_SECONDS", 0)
    for pragma in ("query_only = OFF", "max_page_count = 1000000"):
        await run(house, f"PRAGMA {pragma}")
    await house.say("turn off the desk lamp")
    assert (house.state("lock.front"), house.state("light.desk")) == ("locked", "off")
    assert not repairs(house, "database_unwritable")


@contextmanager
def no_writes():
    """Have the kernel refuse this process every write to a file."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    logging.disable()  # pytest captures the log in a file.
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        logging.disable(logging.NOTSET)


async def a_minute_passes(house):
    async_fire_time_changed(house.hass, dt_util.utcnow() + LOOK_EVERY)
    await house.hass.async_block_till_done(wait_background_tasks=True)
    await house.hass.async_block_till_done()


@pytest.mark.parametrize("at_start", [False, True])
async def test_ordinary_devices_work_without_a_disk(house, at_start):
    await house.act("remember", text="The boiler is in the loft")
    await house.say("turn off the counter light")
    if at_start:
        await house.hass.config_entries.async_unload(house.entry.entry_id)
    fields = {"text": "turn on the bedroom fan", "request_id": "one"}
    with no_writes():
        if at_start:
            assert await house.hass.config_entries.async_setup(house.entry.entry_id)
        before = house.snapshot()
        await house.say("turn off the desk lamp")
        await house.speak("turn on the floor lamp")
        await house.call("intent__HassTurnOn", name="Coffee Maker")
        assert [(await house.act("ask", **fields))["replayed"] for _ in range(2)] == [False, True]
        house.server.script = ["Which one?"]
        await house.say("turn it on")  # Not the counter light, though no later turn was stored.
        await house.say("undo")
        assert "disk may be full or read-only" in await house.say("unlock the front door")
        await house.say("yes")
        with pytest.raises(HomeAssistantError):
            await house.act("remember", text="The fuse box is in the hall")
        assert "boiler" in str(await house.act("recall", query="boiler"))
        await a_minute_passes(house)
        assert repairs(house, "database_") == ["database_unwritable_disk"]
        await house.restart()
    changed = {"light.desk", "light.floor_lamp", "switch.coffee", "fan.bedroom"}
    assert house.changed_since(before) == changed
    await a_minute_passes(house)
    assert not repairs(house, "database_")
    assert house.statuses() == ["succeeded"] * 5
    assert (await house.act("ask", **fields))["replayed"]
    await house.say("unlock the front door")
    await house.say("yes")
    assert house.state("lock.front") == "unlocked"


async def test_a_question_that_was_dropped_without_a_disk_stays_dropped(house):
    await house.say("unlock the front door")
    with no_writes():
        await house.say("turn off the desk lamp")
    await house.say("yes")
    assert (house.state("lock.front"), house.statuses()) == ("locked", ["denied", "succeeded"])


async def test_past_the_limit_the_oldest_receipts_go_and_a_repair_says_so(house):
    house.entry.runtime_data.shared.database.backlog.jobs = deque(maxlen=4)
    with no_writes():
        for state in ("off", "on", "off"):
            await house.say(f"turn {state} the desk lamp")
            assert house.state("light.desk") == state
    await a_minute_passes(house)
    assert house.statuses() == ["succeeded"] * 2
    assert repairs(house, "receipts_dropped")


async def test_a_first_start_without_a_disk_leaves_no_false_alarm(furnished):
    with no_writes():
        house = await furnished.start(model=False)
        await house.say("turn off the desk lamp")
    await a_minute_passes(house)
    assert house.statuses() == ["succeeded"]
    assert not repairs(house, "database_")


async def test_damage_on_a_full_disk_is_mended_once_there_is_room(house):
    await house.say("turn off the desk lamp")
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    overwrite(path_of(house), root_of(house, "messages_by_chat"))
    with no_writes():
        assert await house.hass.config_entries.async_setup(house.entry.entry_id)
        await house.say("turn on the desk lamp")
    await a_minute_passes(house)
    assert house.statuses() == ["succeeded"] * 2
    assert "Nothing was lost" in placeholders(house, "database_corrupt")["lost"]


def placeholders(house, kind):
    (name,) = repairs(house, kind)
    return ir.async_get(house.hass).async_get_issue("achai", name).translation_placeholders


def put_another(path):
    path.with_name("other").write_bytes(b"another file")
    path.with_name("other").replace(path)


@pytest.mark.parametrize(
    ("mishap", "repair"),
    [
        (Path.unlink, "database_deleted"),
        (lambda path: path.with_name("achai.db-wal").unlink(), "database_deleted"),
        (lambda path: shutil.rmtree(path.parent), "database_deleted"),
        (put_another, "database_replaced"),
    ],
    ids=["file", "log", "folder", "replaced"],
)
@pytest.mark.parametrize("then", ["write", "idle", "stop"])
async def test_a_file_that_goes_while_in_use_takes_nothing_with_it(house, mishap, repair, then):
    await house.say("turn off the desk lamp")
    mishap(path_of(house))
    if then == "write":
        await house.say("turn on the desk lamp")
    await (house.restart() if then == "stop" else a_minute_passes(house))
    assert house.statuses() == ["succeeded"] * (2 if then == "write" else 1)
    assert repairs(house, "database_") == repairs(house, repair) != []
    kept = [file.read_bytes() for file in path_of(house).parent.glob("*.replaced-*[0-9]")]
    assert kept == [b"another file"] * (mishap is put_another)


async def test_a_start_without_the_file_is_reported_until_that_is_read(house):
    hass = house.hass
    await hass.config_entries.async_unload(house.entry.entry_id)
    path_of(house).unlink()
    assert await hass.config_entries.async_setup(house.entry.entry_id)
    await house.restart()
    (name,) = repairs(house, "database_missing")
    assert await async_setup_component(hass, "repairs", {})
    flows = repairs_flow_manager(hass)
    form = await flows.async_init("achai", data={"issue_id": name})
    assert form["description_placeholders"]["time"]
    await flows.async_configure(form["flow_id"], {})
    await house.restart()
    assert not repairs(house, "database_")


async def test_a_restored_file_and_a_new_entry_raise_no_alarm(house):
    entries, path = house.hass.config_entries, path_of(house)
    await entries.async_unload(house.entry.entry_id)
    older = path.read_bytes()
    path.unlink()
    path.write_bytes(older)
    assert await entries.async_setup(house.entry.entry_id)
    assert not repairs(house, "database_")
    await entries.async_remove(house.entry.entry_id)
    path.unlink()
    await house.start()
    assert not repairs(house, "database_")


def overwrite(path, page):
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xa5" * 4096)


def root_of(house, table):
    return house.sql("SELECT rootpage FROM sqlite_schema WHERE name = ?", table)[0][0]


@pytest.mark.parametrize("table", [None, "messages", "receipts"])
async def test_a_file_found_corrupt_at_the_start_is_set_aside(house, table):
    await house.say("turn off the desk lamp")
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    path = path_of(house)
    overwrite(path, root_of(house, table) if table else 1)
    damaged = path.read_bytes()
    assert await house.hass.config_entries.async_setup(house.entry.entry_id)
    await house.say("turn on the desk lamp")
    assert house.state("light.desk") == "on"
    (name,) = (await house.act("status"))["database"]["set_aside"]
    assert path.with_name(name).read_bytes() == damaged
    await house.restart()
    lost = placeholders(house, "database_corrupt")["lost"]
    assert {"messages": "- Chats", "receipts": "- Receipts"}.get(table, "") in lost
    path.with_name(name).unlink()
    await house.act("reload")
    assert not repairs(house, "database_corrupt")


async def start_on(house, spoil):
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    path = path_of(house)
    path.write_bytes(spoil(path.read_bytes()))
    assert await house.hass.config_entries.async_setup(house.entry.entry_id)
    assert repairs(house, "database_corrupt")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data.replace(b"CREATE TABLE marks", b"CREATE \xa5\xa5\xa5\xa5\xa5 marks"),
        lambda data: data[:44] + b"\xa5" * 4 + data[48:],
        lambda data: data[:60] + b"\xa5" * 4 + data[64:],
        lambda data: data[:60] + bytes(4) + data[64:],
        lambda data: data[:18] + b"\xa5" + data[19:],
        lambda _: b"",
    ],
    ids=["schema", "format", "version", "no_version", "write_format", "emptied"],
)
async def test_a_damaged_schema_or_header_is_set_aside(house, spoil):
    await start_on(house, spoil)


async def test_old_requests_stay_done_when_the_file_is_cut_short(house):
    fields = {"text": "turn off the desk lamp", "request_id": "one"}
    await house.act("ask", **fields)
    await start_on(house, lambda data: data[:-4096])
    assert (await house.act("ask", **fields))["replayed"]


async def test_the_log_of_an_emptied_file_is_kept(house):
    await house.say("turn off the desk lamp")
    log = path_of(house).with_name("achai.db-wal")
    written = log.read_bytes()
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    log.write_bytes(written)
    await start_on(house, lambda _: b"")
    assert [file.read_bytes() for file in log.parent.glob("*.corrupt-*-wal")] == [written]


async def test_the_repair_of_a_corrupt_file_goes_with_the_entry(house):
    await start_on(house, lambda data: data[:-4096])
    await house.hass.config_entries.async_remove(house.entry.entry_id)
    assert not repairs(house, "database_corrupt")


async def test_the_turn_that_meets_corruption_is_answered_and_old_requests_stay_done(house):
    fields = {"text": "turn off the desk lamp", "request_id": "one"}
    await house.act("ask", **fields)
    await run(house, "PRAGMA wal_checkpoint(TRUNCATE)")
    overwrite(path_of(house), root_of(house, "chats"))
    await run(house, "PRAGMA shrink_memory")
    before, loaded = house.entry.runtime_data, asyncio.Event()
    house.entry.async_on_state_change(
        lambda: house.entry.state is ConfigEntryState.LOADED and loaded.set()
    )
    assert (await house.act("ask", text="turn on the desk lamp"))["status"] == "done"
    await loaded.wait()
    await house.hass.async_block_till_done()
    assert house.entry.runtime_data is not before
    assert repairs(house, "database_corrupt")
    assert (await house.act("ask", **fields))["replayed"]
    assert house.state("light.desk") == "on"
    assert house.sql("PRAGMA integrity_check") == [("ok",)]


async def test_a_newer_file_with_a_log_is_untouched(house, tmp_path):
    await run(house, "PRAGMA user_version = 999")
    path = path_of(house)
    files = {file: file.read_bytes() for file in (path, path.with_name("achai.db-wal"))}
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    for file, content in files.items():
        file.write_bytes(content)
    await house.hass.config_entries.async_setup(house.entry.entry_id)
    assert house.entry.state is ConfigEntryState.SETUP_ERROR
    assert {file: file.read_bytes() for file in files} == files


@pytest.mark.parametrize("order", [sorted, lambda files: sorted(files, reverse=True)])
async def test_a_backup_under_load_restores_soundly(house, tmp_path_factory, order):
    async def load():
        for state in ("off", "on"):
            answer = await house.act("ask", text=f"turn {state} the desk lamp")
            assert answer["status"] == "done"
        # Each of these would otherwise move the log into the file.
        await house.act("clear_chat", respond=False, conversation_id=answer["conversation_id"])
        await run(house, "INSERT INTO marks VALUES ('bulk', random(), zeroblob(4500000))")

    await load()
    path, target = path_of(house), tmp_path_factory.mktemp("restored")
    await backup.async_pre_backup(house.hass)
    still = path.read_bytes()
    with tarfile.open(target / "backup.tar", "w") as tar:
        steps = itertools.cycle([load, house.restart, load])
        for file in order(path.parent.glob("achai.db*")):
            await load()
            await asyncio.gather(asyncio.to_thread(tar.add, file, file.name), next(steps)())
    assert path.read_bytes() == still
    await backup.async_post_backup(house.hass)
    assert path.read_bytes() != still
    shutil.unpack_archive(target / "backup.tar", target, filter="data")
    with closing(sqlite3.connect(target / "achai.db")) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert sql.execute("SELECT count(*) FROM receipts").fetchone()[0] >= 4


async def test_our_trouble_never_aborts_a_backup(house, caplog):
    await backup.async_pre_backup(house.hass)
    await house.entry.runtime_data.shared.database.close()
    await backup.async_post_backup(house.hass)
    assert "Could not empty the database's log" in caplog.text
    await backup.async_pre_backup(house.hass)
    await backup.async_post_backup(house.hass)
    assert "copy of the database may not be sound" in caplog.text
