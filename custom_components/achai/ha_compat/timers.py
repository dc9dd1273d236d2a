"""Home Assistant's own timers, which show and ring on a device and are lost in a restart.

HA has two kinds, and a public API for neither: timer list entities (from 2026.12), and devices
that register a handler with the intent integration's timer manager.
"""

import time
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Literal

from homeassistant.components.intent import TimerInfo
from homeassistant.components.intent.const import TIMER_DATA
from homeassistant.components.intent.timers import TimerManager
from homeassistant.core import HomeAssistant
from homeassistant.util import dt as dt_util
from homeassistant.util.hass_dict import HassKey

from ..const import DOMAIN

if TYPE_CHECKING:  # HA 2026.11 has no timer lists.
    from homeassistant.components.timer_list import TimerListEntity
    from homeassistant.helpers.entity_component import EntityComponent

SLACK_SECONDS = 1.5
"""How far two readings of one timer may differ, as HA counts some in whole seconds."""

_LISTS: HassKey[EntityComponent[TimerListEntity]] = HassKey("timer_list")
# The manager drops a timer when it ends, so we keep a reference to learn how it ended.
# Like the timers themselves, this outlasts a reload of Achai but not a restart of HA.
_SEEN: HassKey[dict[str, TimerInfo]] = HassKey(f"{DOMAIN}_native_timers")


@dataclass(frozen=True, slots=True)
class DeviceTimer:
    """A timer that is running or paused."""

    id: str
    name: str
    length: int
    """The seconds that it was set for."""
    seconds_left: float
    paused: bool
    device_id: str | None
    list_id: str
    """The timer list entity that holds it, if one does."""
    holder: TimerManager | TimerListEntity

    async def control(self, verb: Literal["pause", "unpause", "cancel"]) -> None:
        """Pause, resume or cancel it."""
        if method := getattr(self.holder, f"async_{verb}_timer", None):
            await method(self.id)
        else:  # HA 2026.11
            getattr(self.holder, f"{verb}_timer")(self.id)

    async def add_time(self, seconds: int) -> None:
        """Add time, or take it off."""
        if method := getattr(self.holder, "async_add_time", None):
            await method(self.id, timedelta(seconds=seconds))
        else:  # HA 2026.11
            getattr(self.holder, "add_time")(self.id, seconds)  # noqa: B009


class DeviceTimers:
    """Reads, starts, changes and cancels timers of both kinds."""

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        self._seen = hass.data.setdefault(_SEEN, {})

    def running(self) -> dict[str, DeviceTimer]:
        """Return the timers of all devices, by id."""
        found = {}
        if manager := self._hass.data.get(TIMER_DATA):
            for id_, info in manager.timers.items():
                if not info.conversation_command:
                    self._seen[id_] = info
                    name, left, paused = info.name or "", info.seconds_left, not info.is_active
                    minutes = (info.start_hours or 0) * 60 + (info.start_minutes or 0)
                    length = minutes * 60 + (info.start_seconds or 0)
                    found[id_] = DeviceTimer(
                        id_, name, length, left, paused, info.device_id, "", manager
                    )
        for device_id, entity in self._lists():
            for item in entity.timers:
                if item.status in ("active", "paused"):
                    found[item.timer_id] = DeviceTimer(
                        item.timer_id,
                        item.name or "",
                        round(item.created_duration.total_seconds()),
                        item.remaining_at(dt_util.utcnow()).total_seconds(),
                        item.status == "paused",
                        device_id,
                        entity.entity_id,
                        entity,
                    )
        return found

    def rang(self, timer_id: str, due: float, *, paused: bool) -> bool | None:
        """Return True if an ended timer rang, False if it was cancelled, None if HA lost it."""
        if info := self._seen.get(timer_id):  # Only the time of its end tells which.
            ended = time.time() - (time.monotonic_ns() - info.updated_at) / 1e9
            return not paused and ended >= due - SLACK_SECONDS
        for _, entity in self._lists():
            for item in entity.timers:
                if item.timer_id == timer_id:
                    return item.status == "finished"
        return None

    def forget(self, timer_id: str) -> None:
        """Drop our reference to a timer that has ended."""
        self._seen.pop(timer_id, None)

    async def start(
        self, device_id: str, seconds: int, name: str | None, language: str, *, paused: bool
    ) -> DeviceTimer | None:
        """Start a timer on a device. Return None if the device has no timers or is unavailable."""
        manager = self._hass.data.get(TIMER_DATA)
        if entity := next((e for d, e in self._lists() if d == device_id and e.available), None):
            id_ = await entity.async_create_timer(name=name, duration=timedelta(seconds=seconds))
        elif manager and manager.is_timer_device(device_id):
            parts = (seconds // 3600, seconds // 60 % 60, seconds % 60)
            hours, minutes, rest = (part or None for part in parts)
            id_ = manager.start_timer(device_id, hours, minutes, rest, language, name)
        else:
            return None
        if (timer := self.running().get(id_)) and paused:
            await timer.control("pause")
        return timer

    async def adjust(self, timer_id: str, seconds: float, *, paused: bool) -> DeviceTimer | None:
        """Give a timer this much time left, and pause or resume it. Return None if it is gone."""
        if (timer := self.running().get(timer_id)) is None:
            return None
        if abs(extra := seconds - timer.seconds_left) > SLACK_SECONDS:
            await timer.add_time(round(extra))
        if paused != timer.paused:
            await timer.control("pause" if paused else "unpause")
        return self.running().get(timer_id)

    async def cancel(self, timer_id: str) -> None:
        """Take a timer off its device, if it is on one."""
        if timer_id and (timer := self.running().get(timer_id)):
            await timer.control("cancel")
        self.forget(timer_id)

    def _lists(self) -> list[tuple[str, TimerListEntity]]:
        component = self._hass.data.get(_LISTS)
        return [
            (entity.registry_entry.device_id, entity)
            for entity in (component.entities if component else ())
            if entity.registry_entry and entity.registry_entry.device_id
        ]
