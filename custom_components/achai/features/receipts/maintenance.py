"""Keep receipts in order after their turn, and report faults of the database as repairs."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from homeassistant.core import Context, HomeAssistant, callback
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.event import async_track_time_interval
from homeassistant.helpers.start import async_at_started
from homeassistant.util.hass_dict import HassKey

from ...agent.encoding import Json
from ...agent.entities import entity_of
from ...agent.receipts import Receipt, ReceiptStatus
from ...agent.storage import StoreError
from ...const import CONF_RECEIPTS_KEEP_DAYS, DEFAULT_RECEIPTS_KEEP_DAYS, DOMAIN, EVENT_ACTION
from ...language import TranslatedError
from ...problems import code_span
from ...store.damage import BACKUP_READER, INCIDENTS, files_set_aside
from ...store.database import Backlog
from ...store.key_values import KeyValueStore
from ...store.receipts import file_receipts, prune
from ...store.scanning import run_in_steps
from ..base.feature import Feature, Shared
from . import repairs

_LOGGER = logging.getLogger(__name__)

_BACKLOG: HassKey[Backlog] = HassKey(f"{DOMAIN}_backlog")
_NEVER_HAD_A_FILE: HassKey[bool] = HassKey(f"{DOMAIN}_never_had_a_file")

OUTCOMES = (ReceiptStatus.SUCCEEDED.value, ReceiptStatus.FAILED.value)
_MOST_REPAIRS = 20
_PAUSE_SECONDS = 0.25
_MOST_PAUSES = 120
LOOK_EVERY = timedelta(minutes=1)


class Maintenance(Feature):
    """Raises repairs, settles unknown outcomes and deletes what is old."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self._hass, self.database, self.receipts = shared.hass, shared.database, shared.receipts
        self.database.backlog = self._hass.data.setdefault(_BACKLOG, Backlog())  # Across reloads.
        self._incidents = KeyValueStore(self.database, INCIDENTS)
        self._replacements = 0
        self._set_aside: list[str] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._indexing: asyncio.Task[None] | None = None
        self._undo: list[Callable[[], None]] = []

    async def start(self) -> None:
        """Report what the last run left."""
        self._replacements = self.database.replacements
        self.database.is_starting = False  # What starts after this may act on what it writes.
        await self._notice_missing_file()
        self.database.on_change = self._database_changed
        self.receipts.on_unknown = lambda: self._soon(self._show_unknown())
        if BACKUP_READER in self._hass.data:
            await self.database.wait_for_readers(False)
        self._database_changed()
        await self._show_incidents()
        self._undo = [
            async_track_time_interval(self._hass, self._look, LOOK_EVERY, cancel_on_shutdown=True),
            async_track_time_interval(
                self._hass, self._tidy, timedelta(hours=6), cancel_on_shutdown=True
            ),
            async_at_started(self._hass, self._started),  # By then, entities have their names.
        ]

    async def reload(self) -> None:
        """Check whether the disk works again, and whether a set-aside file has been deleted."""
        await self.database.look()
        await self._show_incidents()

    async def stop(self) -> None:
        """Withdraw the repairs, which the next start raises again."""
        self.database.on_change = self.receipts.on_unknown = lambda: None
        while self._undo:
            self._undo.pop()()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for kind in repairs.KINDS:
            repairs.show(self._hass, kind, {})

    def status(self) -> Json:
        """Return the state of the database."""
        return {"database": {"fault": self.database.fault, "set_aside": self._set_aside}}

    async def dismiss(self, incident: str) -> None:
        """Withdraw a repair that an admin has read."""
        await self._incidents.save({incident: None})
        await self._show_incidents()

    async def reconcile(self, receipt_id: str, status: str, context: Context) -> None:
        """Record what a person found had happened. Nothing runs."""
        if (receipt := await self.receipts.get(receipt_id)) is None:
            raise TranslatedError("receipts", "no_receipt", id=receipt_id)
        settled = replace(receipt, status=ReceiptStatus(status))
        if not await self.receipts.update(settled, ReceiptStatus.UNKNOWN):
            now = await self.receipts.get(receipt_id) or receipt
            raise TranslatedError("receipts", "not_unknown", id=receipt_id, status=now.status.value)
        self._announce(settled, context, reconciled=True)
        await self._show_unknown()

    @callback
    def _started(self, _: HomeAssistant) -> None:
        for receipt in self.receipts.interrupted:
            kind, _colon, user_id = receipt.caller.partition(":")
            self._announce(receipt, Context(user_id=user_id if kind == "user" else None))
        self._soon(self._show_unknown())
        self._tidy()

    @callback
    def _tidy(self, _: datetime | None = None) -> None:
        days = self.shared.entry.options.get(CONF_RECEIPTS_KEEP_DAYS, DEFAULT_RECEIPTS_KEEP_DAYS)
        if days and not self.database.fault:
            self._soon(prune(self.database, float(days) * 86400))

    @callback
    def _look(self, _: datetime) -> None:
        self._soon(self.database.look())
        if not self.database.fault and (not self._indexing or self._indexing.done()):
            self._indexing = self.shared.entry.async_create_background_task(
                self._hass, self.index(), "achai indexing"
            )
            self._tasks.add(self._indexing)
            self._indexing.add_done_callback(self._tasks.discard)

    async def index(self) -> None:
        """Fill the indexes that no command should wait for."""
        with suppress(StoreError):  # Lookups work without them, and the next minute tries again.
            await run_in_steps(self.database, file_receipts)
        await self.shared.chats.listed.index()

    async def _notice_missing_file(self) -> None:
        """Detect a lost database file. If the entry has entities, this is not a first start."""
        entities = er.async_entries_for_config_entry(
            er.async_get(self._hass), self.shared.entry.entry_id
        )
        is_first = not entities or self._hass.data.get(_NEVER_HAD_A_FILE, False)
        self._hass.data[_NEVER_HAD_A_FILE] = is_first and self.database.is_copy
        if self.database.was_missing and not is_first:
            _LOGGER.error("%s is gone, so Achai starts with an empty one", self.database.path)
            await self._incidents.save({"missing": time.time()}, may_wait=True)

    async def _note_overflow(self) -> None:
        await self._incidents.save({"dropped": time.time()}, may_wait=True)
        await self._show_incidents()

    def _database_changed(self) -> None:
        fault = self.database.fault
        issues = {"disk": {"error": code_span(fault)}} if fault else {}
        repairs.show(self._hass, repairs.UNWRITABLE, issues)
        if not fault and self.database.backlog.overflowed:
            self.database.backlog.overflowed = False
            self._soon(self._note_overflow())
        if self.database.replacements > self._replacements:
            self._replacements = self.database.replacements
            self._soon(self._show_incidents())
            self.shared.entry.async_create_background_task(
                self._hass, self._restart(), "achai restart"
            )

    async def _restart(self) -> None:
        """Reload Achai, as it holds data of the replaced file. Running turns finish first."""
        for _ in range(_MOST_PAUSES):
            await asyncio.sleep(_PAUSE_SECONDS)
            if not len(self.shared.running):
                break
        self.shared.restart()

    async def _show_unknown(self) -> None:
        unknown = await self.receipts.newest(_MOST_REPAIRS, ReceiptStatus.UNKNOWN.value)
        repairs.show(
            self._hass, repairs.UNKNOWN_OUTCOME, repairs.placeholders_of(self._hass, unknown)
        )

    async def _show_incidents(self) -> None:
        hass, path, noted = self._hass, self.database.path, await self._incidents.load()
        corrupt = await hass.async_add_executor_job(files_set_aside, path, "corrupt")
        replaced = await hass.async_add_executor_job(files_set_aside, path, "replaced")
        self._set_aside = [*corrupt, *replaced]
        issues = {n: {"file": n, "lost": repairs.losses(hass, noted.get(n))} for n in corrupt}
        repairs.show(hass, repairs.CORRUPT, issues)
        repairs.show(hass, repairs.REPLACED, {name: {"file": name} for name in replaced})
        for key, kind in repairs.INCIDENTS.items():
            issues = {key: {"time": repairs.local_time(noted[key])}} if key in noted else {}
            repairs.show(hass, kind, issues)

    def _announce(self, receipt: Receipt, context: Context, **more: bool) -> None:
        data = receipt.as_event(entity_of(self._hass, receipt.agent))
        self._hass.bus.async_fire(EVENT_ACTION, data | more, context=context)

    def _soon(self, work: Coroutine[None, None, None]) -> None:
        async def guarded() -> None:
            try:
                await work
            except StoreError as err:
                _LOGGER.warning("Could not look after the receipts: %s", err)

        task = self._hass.async_create_task(guarded(), "achai receipts")
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
