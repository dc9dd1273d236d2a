"""The delivery service: stores a message, takes it along its routes, and keeps its receipt.

Each way is recorded as `sending` before it is used. One that a restart finds so may have
arrived. It is used again only if that cannot show the message twice, and else the next way is.
"""

import asyncio
import contextvars
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from homeassistant.components import persistent_notification
from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.helpers.event import async_call_later
from homeassistant.helpers.start import async_at_started
from homeassistant.util.limited_size_dict import LimitedSizeDict

from ...agent.request import Caller
from ...agent.running import Locks
from ...language import TranslatedError
from ..base.feature import Feature, Shared
from ..base.messages import Message, MessageReceipt, Recipient, Way
from ..base.protocols import ButtonOwner
from . import people
from .buttons import PLAIN, Presses, with_buttons
from .pushes import TASK, Pushes
from .ringing import Ringer
from .routes import Route, Routes, quiet_until
from .speakers import Speakers
from .store import DeliveryStore, Record
from .ways import Ways

_LOGGER = logging.getLogger(__name__)

MESSAGES_CHANGED = "achai_messages_changed"
"""A signal of the dispatcher."""
OPEN_SECONDS = 86400
"""How long buttons work, and a notification is made again after a restart."""

_RETRY_SECONDS = (30, 120, 600)
_STALE_SECONDS = 15 * 60
"""After so long, as when HA was off, speech would only puzzle whoever is in the room."""
_RECENT = 1000
_REPEATABLE = ("phone", "panel")
_NOTIFICATION = Way("notification", name="Home Assistant")


class DeliveryService(Feature):
    """Holds the messages that are under way, or whose buttons still work."""

    def __init__(self, shared: Shared) -> None:
        self.shared, self._hass = shared, shared.hass
        self.store = DeliveryStore(
            shared.database, partial(async_dispatcher_send, shared.hass, MESSAGES_CHANGED)
        )
        self.speakers = Speakers(shared.hass)
        self.routes = Routes(shared, self.speakers)
        self.pushes = Pushes(shared)
        self.ways = Ways(shared, self.store, self.speakers, self.pushes)
        self.ringer = Ringer(shared.hass, self, self.speakers, self.ways)
        self._open: dict[str, Record] = {}
        self._closed: LimitedSizeDict[str, Record] = LimitedSizeDict(size_limit=_RECENT)
        """The latest that have ended, which a full disk may not have taken."""
        self._locks = Locks()
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._timers: dict[str, CALLBACK_TYPE] = {}
        self._listeners: list[CALLBACK_TYPE] = []
        self._is_running = False
        shared.chats.on_delete.append(lambda *_: shared.hass.add_job(self._drop_erased))

    async def start(self) -> None:
        """Go on with what the last run left, once phones and speakers are set up."""
        self._open = {record.receipt.key: record for record in await self.store.open_records()}
        for record in self._open.values():
            ways = record.receipt.ways
            ways.update({way: "unknown" for way, outcome in ways.items() if outcome == "sending"})
        await self.pushes.load()
        self._listeners = [
            *Presses(self).listen(),
            persistent_notification.async_register_callback(self._hass, self._notes_changed),
            async_at_started(self._hass, self._started),
        ]

    async def stop(self) -> None:
        """Stop sending. What is stored goes on after the next start."""
        self._is_running = False
        while self._listeners:
            self._listeners.pop()()
        while self._timers:
            self._timers.popitem()[1]()
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, self.ringer.stop(), return_exceptions=True)
        self.ways.dismiss_all()  # The next start posts those that still wait.
        await self.pushes.stop()

    async def find(self, name: str, kind: people.Kind | None = None) -> Recipient:
        """Return the person, area or household of this name, or raise `TranslatedError`."""
        return await people.find(self._hass, name, kind)

    def sender_name(self, caller: Caller) -> str:
        """Return who a caller's messages are from."""
        return people.sender_name(self._hass, caller)

    def check_reachable(self, to: Recipient) -> None:
        """Raise `TranslatedError` for a room in which nothing can speak."""
        if to.kind == "area" and to.id not in self.speakers.by_area():
            raise TranslatedError("delivery", "no_speaker", name=to.name)

    async def send(self, message: Message, wait: float = 0, after: float = 0) -> MessageReceipt:
        """Store a message and begin to deliver it, `after` so many seconds.

        It waits for the outcome for `wait` seconds at most.
        """
        key, message = message.key, with_buttons(message)
        async with self._locks[key]:
            if (record := await self._record(key)) is None:
                now = time.time()
                record = Record(MessageReceipt(key, message.to, now), message, now)
                if after:
                    record.receipt.status, record.receipt.due = "held", now + after
                # Shielded, as a message that was stored must not wait for a restart.
                await asyncio.shield(self._accept(record, message))
        if wait and (task := self._tasks.get(key)):
            await asyncio.wait([task], timeout=wait)
        return record.receipt

    async def receipt(self, key: str) -> MessageReceipt | None:
        """Return what became of a message."""
        return record.receipt if (record := await self._record(key)) else None

    async def message(self, key: str) -> Message | None:
        """Return a message that is under way, or whose buttons still work."""
        return record.message if (record := await self._record(key)) else None

    async def mark_seen(self, key: str) -> None:
        """Record that somebody has seen or answered a message."""
        if (record := await self._record(key)) and record.receipt.seen is None:
            record.receipt.seen = time.time()
            self.ways.dismiss(key)
            await self.store.update(record)

    async def mark_chat_seen(self, chat_id: int) -> None:
        """Record that a chat's owner has opened it."""
        for key, record in [*self._open.items(), *self._closed.items()]:
            if record.chat_id == chat_id and record.receipt.seen is None:
                self.ways.dismiss(key)
        await self.store.see_chat(chat_id, time.time())

    async def withdraw(self, key: str) -> None:
        """Stop delivering a message, end its buttons, and take its notification away."""
        self.ways.dismiss(key)
        if (task := self._tasks.get(key)) and task is not asyncio.current_task():
            task.cancel()
            await asyncio.wait([task])
        await self.pushes.withdraw(key)
        if record := self._open.get(key):
            await self._close(record)

    def open_keys(self) -> set[str]:
        """Return the keys of the messages that are under way, or have buttons on a phone."""
        return self._open.keys() | self.pushes.shown()

    async def press(self, key: str, button_id: str, user_id: str, **data: object) -> bool:
        """Hand a press to the feature that sent the message. Only the first press counts.

        The caller has checked that this user was sent the button. `data` is added to the message's.
        """
        async with self._locks[key]:
            message = await self.message(key)
            if message is None or button_id not in (button.id for button in message.buttons):
                return False
            await self.mark_seen(key)
            await self.withdraw(key)
        for owner in self.shared.find(ButtonOwner):
            await owner.button_pressed(
                replace(message, data=message.data | data), button_id, user_id
            )
        return True

    async def _record(self, key: str) -> Record | None:
        """Return a record, after taking in what was erased or seen in the database."""
        stored = await self.store.get(key)
        record = self._open.get(key) or self._closed.get(key)
        if record and stored:
            record.receipt.seen = record.receipt.seen or stored.receipt.seen
            if record.message and not stored.message:
                self.ways.dismiss(key)
                await self._close(record)
        return record or stored

    async def _drop_erased(self) -> None:
        """Take away the notifications of messages whose chat was cleared."""
        for key in list(self._open) if self._is_running else ():
            await self._record(key)

    async def _accept(self, record: Record, message: Message) -> None:
        await self.store.add(record, message)
        self._open[message.key] = record
        self._plan(record)

    @callback
    def _started(self, _: HomeAssistant) -> None:
        self._is_running = True
        self.pushes.start()
        for record in list(self._open.values()):
            receipt = record.receipt
            is_waiting = receipt.status != "sent" and not receipt.seen
            if record.message and is_waiting and _NOTIFICATION in receipt.ways:
                self.ways.post(record.message)  # HA forgets notifications when it restarts.
            self.ringer.start(record)
            self._plan(record)

    @callback
    def _notes_changed(
        self, change: persistent_notification.UpdateType, notes: dict[str, Any]
    ) -> None:
        """Let go of a message that was left in a notification, once that is dismissed."""
        for id_ in notes if change is persistent_notification.UpdateType.REMOVED else ():
            record = self._open.get(id_.removeprefix("achai_"))
            if record and record.receipt.status == "left":
                self._run(record.receipt.key, self._close(record))

    def _plan(self, record: Record) -> None:
        """Deliver a message now or when it is due, or close it when its time is up."""
        receipt, key = record.receipt, record.receipt.key
        if not self._is_running or key not in self._open:
            return
        is_over = receipt.status in ("sent", "left")
        due = receipt.time + OPEN_SECONDS if is_over else receipt.due or 0

        @callback
        def run(_: datetime | None = None) -> None:
            self._timers.pop(key, None)
            self._run(key, self._close(record) if is_over else self._deliver(record))

        if due <= time.time():
            run()
        else:
            # In an empty context, or the timer would keep the sender's chat log for up to a day.
            empty = contextvars.Context()
            self._timers[key] = empty.run(async_call_later, self._hass, due - time.time(), run)

    def _run(self, key: str, work: Coroutine[None, None, None]) -> None:
        def forget(task: asyncio.Task[None]) -> None:
            if self._tasks.get(key) is task:
                del self._tasks[key]

        self._tasks[key] = self._hass.async_create_background_task(work, TASK, eager_start=False)
        self._tasks[key].add_done_callback(forget)

    async def _close(self, record: Record) -> None:
        """Drop a message's words, and keep its receipt."""
        receipt = record.receipt
        if cancel := self._timers.pop(receipt.key, None):
            cancel()
        for way, outcome in receipt.ways.items():
            receipt.ways[way] = "unknown" if outcome == "sending" else outcome
        if receipt.status not in ("sent", "left"):
            receipt.status = "sent" if _has_arrived(receipt) else "withdrawn"
        record.message = receipt.due = None
        self._open.pop(receipt.key, None)
        self._closed[receipt.key] = record
        await self.store.update(record)

    async def _deliver(self, record: Record) -> None:
        """Try every route once, and decide what follows."""
        receipt = record.receipt
        await self._record(receipt.key)
        if (message := record.message) is None:
            return
        if receipt.status == "held":
            record.fresh_since = receipt.due or record.fresh_since
        # One member's answer says nothing of the members whom it has not reached.
        if receipt.seen and receipt.status != "sending" and message.to.kind != "household":
            receipt.status, receipt.due = "sent", None
            await self._finish(record, message)
            return
        receipt.status, receipt.due = "sending", None
        routes, held_until = await self._usable_routes(record, message)
        wanted = [route for route in routes if not receipt.seen or _is_owed(receipt, route)]
        following = [self._follow(record, message, route) for route in wanted]
        if message.to.kind == "person" and routes and not message.in_panel:
            following.append(
                self._follow(record, message, [[Way("panel", message.to.id, "Achai")]])
            )
        await asyncio.gather(*following)
        if record.message is None:
            return
        if _has_arrived(receipt, message):
            receipt.status = "sent"
            self.ways.dismiss(receipt.key)
            if _misses_a_member(receipt, routes) and record.retries < len(_RETRY_SECONDS):
                self._plan_retry(record, routes, None)
        elif routes:
            self._plan_retry(record, routes, None if message.in_panel else held_until)
            is_known = message.in_panel or receipt.seen
            if not is_known and (_NOTIFICATION not in receipt.ways or not receipt.due):
                receipt.ways[_NOTIFICATION] = "sent"
                self.ways.post(message)
        await self._finish(record, message)

    async def _finish(self, record: Record, message: Message) -> None:
        status = record.receipt.status
        is_pressable = message.buttons and (
            message.topic != PLAIN or message.key in self.pushes.shown()
        )
        is_open = is_pressable or self.ringer.rings(message.key)
        is_left = status == "left" and not message.in_panel
        if status in ("held", "retrying") or is_left or (status == "sent" and is_open):
            await self.store.update(record)
            self._plan(record)
        else:
            await self._close(record)

    def _plan_retry(self, record: Record, routes: list[Route], held_until: float | None) -> None:
        receipt = record.receipt
        ways = (way for route in routes for step in route for way in step)
        may_work = any(receipt.ways.get(way) == "failed" for way in ways)
        if may_work and record.retries < len(_RETRY_SECONDS):
            receipt.status, receipt.due = "retrying", time.time() + _RETRY_SECONDS[record.retries]
            record.retries += 1
        elif held_until:
            receipt.status, receipt.due, record.retries = "held", held_until, 0
        else:
            receipt.status = "left"

    async def _usable_routes(
        self, record: Record, message: Message
    ) -> tuple[list[Route], float | None]:
        """Return the routes, and when quiet hours end if they took speech out of them.

        There are none to a user who has been removed or disabled.
        """
        if message.to.kind == "person":
            user = await self._hass.auth.async_get_user(message.to.id)
            if not (user and user.is_active):
                return [], None
        routes = await self.routes.of(message) or [[]]
        is_mute = message.silent or time.time() - record.fresh_since > _STALE_SECONDS
        until = None if message.urgent or message.alarm else quiet_until(self.shared.entry.options)
        if not (is_mute or until):
            return routes, None
        written = [[step for step in route if step[0].kind != "speaker"] for route in routes]
        return written, until if written != routes and not is_mute else None

    async def _follow(self, record: Record, message: Message, route: Route) -> None:
        """Try a route's steps in order, until one works."""
        ways, tried = record.receipt.ways, set[Way]()
        # After a restart, the steps before one that worked must not be tried again.
        worked = [n for n, step in enumerate(route) if "sent" in map(ways.get, step)]
        for step in route[max(worked, default=0) :]:
            if step[0].kind == "speaker" and any(
                way.kind == "speaker" and ways[way] == "unknown" for way in tried
            ):
                continue  # The room may have heard it already.
            await asyncio.gather(*(self._try(record, message, w) for w in step if w not in tried))
            tried.update(step)
            if any(ways.get(way) == "sent" for way in step):
                return

    async def _try(self, record: Record, message: Message, way: Way) -> None:
        before = record.receipt.ways.get(way)
        may_repeat = way.kind in _REPEATABLE or (message.alarm and way.kind == "speaker")
        if before in ("sent", "sending") or (before == "unknown" and not may_repeat):
            return

        async def show() -> None:
            record.chat_id = await self.ways.show(message)

        if way.kind == "speaker":
            async with self.speakers.turn(way.target):
                if await self.message(message.key):  # It may have been erased in the queue.
                    await self._attempt(record, way, partial(self.ways.speak, way, message))
        elif way.kind == "panel":
            await self._attempt(record, way, show)
        else:
            await self._attempt(record, way, partial(self.ways.write, way, message))

    async def _attempt(self, record: Record, way: Way, send: Callable[[], Awaitable[None]]) -> None:
        ways = record.receipt.ways
        ways[way] = "sending"
        self.ringer.start(record)
        await self.store.update(record)
        try:
            await send()
        except Exception as err:  # noqa: BLE001  Any integration may be behind a way.
            # Not the error's text, which may quote the message.
            cause = getattr(err, "translation_key", None) or type(err).__name__
            _LOGGER.warning(
                "A message failed by %s %s: %s", way.kind, way.name or way.target, cause
            )
            is_unsure = isinstance(err, TimeoutError) and way.kind not in _REPEATABLE
            ways[way] = "unknown" if is_unsure else "failed"
        else:
            ways[way] = "sent"
        await self.store.update(record)


def _is_owed(receipt: MessageReceipt, route: Route) -> bool:
    """Return whether no way of a route has worked yet."""
    return all(receipt.ways.get(way) != "sent" for step in route for way in step)


def _misses_a_member(receipt: MessageReceipt, routes: list[Route]) -> bool:
    """Return whether all of somebody's own ways failed a message to the household."""
    outcomes = (
        {receipt.ways.get(way) for step in route for way in step if way.kind != "speaker"}
        for route in routes
    )
    return receipt.to.kind == "household" and any(each == {"failed"} for each in outcomes)


def _has_arrived(receipt: MessageReceipt, message: Message | None = None) -> bool:
    """Return whether the words went by a way that draws attention to them."""
    passive = {"panel", "notification"}
    if message and message.personal and not message.aloud and message.to.kind == "person":
        passive.add("speaker")  # The room was only told that there is a message.
    return any(way.kind not in passive and got == "sent" for way, got in receipt.ways.items())
