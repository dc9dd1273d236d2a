"""Repeats an alarm until it is stopped, and passes on one that nobody stops.

An alarm rings for as long as its message is open, so whatever withdraws the message stops it,
and a restart finds it again.
"""

import asyncio
import logging
import time
from dataclasses import replace
from typing import Protocol

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.core import HomeAssistant

from ...agent.request import Caller
from ...language import table
from ..base.messages import AskedAt, Message, MessageReceipt, Way
from .speakers import Speakers
from .store import Record
from .ways import Ways

_LOGGER = logging.getLogger(__name__)

RING_SECONDS = 300
PAUSE_SECONDS = 8
"""A satellite cannot hear while it speaks, so this leaves time for its wake word."""

_MOST_FAILURES = 6  # Enough for a satellite to connect again after a restart.


class Outbox(Protocol):
    """What ringing needs of the delivery service."""

    async def send(self, message: Message) -> MessageReceipt:
        """Store a message and begin to deliver it."""

    async def message(self, key: str) -> Message | None:
        """Return a message that is still open."""

    async def withdraw(self, key: str) -> None:
        """Close a message."""


class Ringer:
    """Has a task for each alarm that rings."""

    def __init__(self, hass: HomeAssistant, outbox: Outbox, speakers: Speakers, ways: Ways) -> None:
        self._hass, self._outbox, self._speakers, self._ways = hass, outbox, speakers, ways
        self._ringing: dict[str, tuple[Record, asyncio.Task[None]]] = {}

    def __bool__(self) -> bool:
        """Return whether anything may be ringing."""
        return bool(self._ringing)

    def rings(self, key: str) -> bool:
        """Return whether a message has to stay open, as it is ringing."""
        return key in self._ringing

    def start(self, record: Record) -> None:
        """Go on with a message that a speaker has begun to say, if it is an alarm."""
        key = record.receipt.key
        if record.message and record.message.alarm and _sounding(record) and not self.rings(key):
            task = self._hass.async_create_background_task(
                self._ring(record), "achai ringing", eager_start=False
            )
            self._ringing[key] = record, task
            task.add_done_callback(lambda _: self._ringing.pop(key))

    async def stop(self) -> None:
        """Fall silent. The alarms stay stored."""
        tasks = [task for _, task in self._ringing.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def within_reach(self, caller: Caller, *, is_clear: bool) -> list[Message]:
        """Return the alarms that ring in the caller's room, and from a chat their own.

        If it `is_clear` that an alarm is meant, add their own from any room, and from a chat
        the household's. Away from an alarm, a bare "stop" may be meant for something else.
        """
        person = caller.person
        place = AskedAt(
            user_id=person.id if person else None,
            device_id=caller.device_id,
            satellite_id=caller.satellite_id,
        )
        room = {speaker.entity_id for speaker in self._speakers.at(place)}
        own = person.id if person and (is_clear or not room) else None
        household = is_clear and bool(person) and not room and caller.may(POLICY_CONTROL)
        return [
            message
            for record, _ in self._ringing.values()
            if (message := record.message) and (ways := _sounding(record))
            if any(way.target in room for way in ways)
            or (message.to.id == own if message.to.kind == "person" else household)
        ]

    async def _ring(self, record: Record) -> None:
        key, failures = record.receipt.key, 0
        for _ in range(RING_SECONDS // PAUSE_SECONDS):  # Counted too, as the clock may be set back.
            if time.time() - record.fresh_since >= RING_SECONDS or failures == _MOST_FAILURES:
                break
            heard = await asyncio.gather(*(self._repeat(record, way) for way in _sounding(record)))
            if not (record.message and _sounding(record)):
                return  # It was stopped, or never sounded and so went by another way.
            failures = 0 if any(heard) else failures + 1
        if message := await self._outbox.message(key):
            await self._outbox.send(_unanswered(message))
            await self._outbox.withdraw(key)

    async def _repeat(self, record: Record, way: Way) -> bool:
        """Pause once the speaker has fallen silent, and ring once. Return whether it did."""
        async with self._speakers.turn(way.target):
            pass
        await asyncio.sleep(PAUSE_SECONDS)
        async with self._speakers.turn(way.target):
            if way in _sounding(record) and (
                message := await self._outbox.message(record.receipt.key)
            ):
                try:
                    await self._ways.speak(way, message)
                except Exception as err:  # noqa: BLE001  Any integration may be behind a speaker.
                    _LOGGER.debug("%s did not ring: %s", way.target, type(err).__name__)
                else:
                    return True
        return False


def _sounding(record: Record) -> list[Way]:
    ways = record.receipt.ways.items()
    return [way for way, outcome in ways if way.kind == "speaker" and outcome != "failed"]


def _unanswered(message: Message) -> Message:
    """Return the message that tells an alarm's owner, wherever they are, that it rang in vain."""
    sentence: str = table(message.language, "ringing")["unanswered"]
    return replace(
        message,
        key=f"{message.key}_unanswered",
        text=sentence.format(text=message.text),
        public_text=message.public_text and sentence.format(text=message.public_text),
        alarm=False,
        urgent=True,
        silent=True,
    )
