"""The notifications with buttons that phones are showing: their tokens, and clearing them."""

import asyncio
import hashlib
import logging
import re
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Literal

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import CALLBACK_TYPE, callback
from homeassistant.helpers.event import async_call_later

from ...agent.encoding import Json
from ...agent.storage import StoreError
from ...ha_compat.phones import push
from ..base.feature import Shared
from ..base.messages import Message

_LOGGER = logging.getLogger(__name__)

TASK = "achai delivery"

_ACTION = re.compile(r"ACHAI_([0-9A-F]{32})_(\w+)")
_KEPT_SECONDS = 7 * 86400
_RETRY_SECONDS = (30, 120, 600, 3600)


@dataclass(slots=True)
class Push:
    """One notification on one phone."""

    digest: str
    key: str
    phone: str
    user_id: str
    time: float
    state: Literal["shown", "spent", "withdrawn"] = "shown"
    """Its token works only while it is `shown`. A `withdrawn` one is yet to be cleared."""


class Pushes:
    """A token goes to one phone and nowhere else.

    It is pushed without an action call, as those are events, and is stored only as a digest.
    """

    def __init__(self, shared: Shared) -> None:
        self._hass, self._database = shared.hass, shared.database
        self._pushes: dict[str, Push] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._clearing = asyncio.Lock()
        self._stop_timer: CALLBACK_TYPE = lambda: None
        self._is_running = False

    async def load(self) -> None:
        """Read what the last run left."""
        rows = await self._database.run(lambda sql: sql.execute("SELECT * FROM pushes").fetchall())
        self._pushes = {row["digest"]: Push(*row) for row in rows}

    def start(self) -> None:
        """Begin to clear phones, now that they are set up."""
        self._is_running = True
        self._clear_soon()

    async def stop(self) -> None:
        """Stop clearing. What is left is cleared after the next start."""
        self._is_running = False
        self._stop_timer()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def shown(self) -> set[str]:
        """Return the keys of the messages that phones may be showing."""
        return {each.key for each in self._pushes.values() if each.state != "withdrawn"}

    async def buttons(self, message: Message, phone: ConfigEntry) -> list[Json]:
        """Return a notification's `actions`, under a new token. Another's phone gets none."""
        user_id, now = phone.data["user_id"], time.time()
        if not message.buttons or (message.to.kind == "person" and message.to.id != user_id):
            return []
        await self._drop(
            [each for each in self._pushes.values() if now - each.time > _KEPT_SECONDS]
        )
        token = secrets.token_hex(16).upper()
        await self._save([Push(_digest(token), message.key, phone.entry_id, user_id, now)])
        return [
            {"action": f"ACHAI_{token}_{button.id}", "title": button.title}
            | ({"authenticationRequired": True} if button.needs_unlock else {})
            for button in message.buttons
        ]

    def find(self, action: object, user_id: str | None) -> tuple[Push, str] | None:
        """Return the push and the button that an action names, if it is this user's to press."""
        if not (isinstance(action, str) and (match := _ACTION.fullmatch(action))):
            return None
        found = self._pushes.get(_digest(match[1]))
        is_valid = found and found.state == "shown" and found.user_id == user_id
        return (found, match[2]) if found and is_valid else None

    async def spend(self, used: Push) -> None:
        """End a token."""
        used.state = "spent"
        await self._save([used])

    async def withdraw(self, key: str, user_id: str | None = None) -> None:
        """End a message's tokens, and clear it from every phone or from one user's."""
        found = [
            each
            for each in self._pushes.values()
            if each.key == key and user_id in (None, each.user_id) and each.state != "withdrawn"
        ]
        for each in found:
            each.state = "withdrawn"
        if found:
            await self._save(found)
            self._clear_soon()

    def _clear_soon(self, retries: int = 0) -> None:
        if self._is_running:
            task = self._hass.async_create_background_task(self._clear_all(retries), TASK)
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _clear_all(self, retries: int) -> None:
        @callback
        def retry(_: datetime) -> None:
            self._clear_soon(retries + 1)

        async with self._clearing:
            shown: dict[tuple[str, str], list[Push]] = {}
            for each in self._pushes.values():
                if each.state == "withdrawn":
                    shown.setdefault((each.key, each.phone), []).append(each)
            cleared = await asyncio.gather(*map(self._clear, shown.values()))
            self._stop_timer()
            if not all(cleared) and retries < len(_RETRY_SECONDS):
                self._stop_timer = async_call_later(self._hass, _RETRY_SECONDS[retries], retry)

    async def _clear(self, same: list[Push]) -> bool:
        """Clear one message from one phone, to which it may have been pushed more than once."""
        if phone := self._hass.config_entries.async_get_entry(same[0].phone):
            clear = {"message": "clear_notification", "data": {"tag": tag_of(same[0].key)}}
            try:
                await push(self._hass, phone, clear)
            except Exception as err:  # noqa: BLE001  The relay may answer anything.
                _LOGGER.debug("Could not clear %s: %s", phone.title, type(err).__name__)
                return False
        await self._drop(same)
        return True

    async def _save(self, pushes: list[Push]) -> None:
        self._pushes.update((each.digest, each) for each in pushes)
        rows = [astuple(each) for each in pushes]
        await self._write("INSERT OR REPLACE INTO pushes VALUES (?,?,?,?,?,?)", rows)

    async def _drop(self, pushes: list[Push]) -> None:
        rows = [(each.digest,) for each in pushes if self._pushes.pop(each.digest, None)]
        if rows:
            await self._write("DELETE FROM pushes WHERE digest = ?", rows)

    async def _write(self, query: str, rows: Sequence[tuple[object, ...]]) -> None:
        with suppress(StoreError):  # Buttons then work until the next restart.
            await self._database.run_or_hold(
                lambda sql: sql.executemany(query, rows).close(), sync=True, follows=True
            )


def tag_of(key: str) -> str:
    """Return the tag by which a phone shows a message once, however often it is pushed."""
    return f"achai_{_digest(key)[:24]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
