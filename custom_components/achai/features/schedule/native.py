"""HA's own timers, which show and ring on a device, and are lost in a restart."""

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

from ...const import DOMAIN
from .entry import Entry

if TYPE_CHECKING:  # HA 2026.11 has no timer lists.
    from homeassistant.components.timer_list import TimerListEntity
    from homeassistant.helpers.entity_component import EntityComponent

_LISTS: HassKey[EntityComponent[TimerListEntity]] = HassKey("timer_list")
# Like the timers themselves, it outlasts a reload of Achai but not a restart of HA.
_SEEN: HassKey[dict[str, TimerInfo]] = HassKey(f"{DOMAIN}_native_timers")
SLACK_SECONDS = 1.5
"""HA counts some timers in whole seconds."""


@dataclass(frozen=True, slots=True)
class Native:
    """A timer that is running or paused."""

    id: str
    name: str
    left: float
    paused: bool
    device_id: str | None
    list_id: str
    holder: TimerManager | TimerListEntity

    async def tell(self, verb: Literal["pause", "cancel"]) -> None:
        """Pause or cancel it."""
        if method := getattr(self.holder, f"async_{verb}_timer", None):
            await method(self.id)
        else:  # HA 2026.11
            getattr(self.holder, f"{verb}_timer")(self.id)


class NativeTimers:
    """Covers both of HA's kinds: timer list entities, and devices that register a handler."""

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        self._seen = hass.data.setdefault(_SEEN, {})

    def running(self) -> dict[str, Native]:
        """Return the timers of all devices."""
        found = {}
        if handlers := self._hass.data.get(TIMER_DATA):
            for id_, info in handlers.timers.items():
                if not info.conversation_command:
                    self._seen[id_] = info
                    name, left, paused = info.name or "", info.seconds_left, not info.is_active
                    found[id_] = Native(id_, name, left, paused, info.device_id, "", handlers)
        for device_id, entity in self._lists():
            for item in entity.timers:
                if item.status in ("active", "paused"):
                    found[item.timer_id] = Native(
                        item.timer_id,
                        item.name or "",
                        item.remaining_at(dt_util.utcnow()).total_seconds(),
                        item.status == "paused",
                        device_id,
                        entity.entity_id,
                        entity,
                    )
        return found

    def rang(self, entry: Entry) -> bool | None:
        """Return whether a timer that is gone rang or was cancelled, or nothing if it was lost."""
        if info := self._seen.get(entry.native_id):  # Only the time of its end tells which.
            ended = time.time() - (time.monotonic_ns() - info.updated_at) / 1e9
            return entry.paused is None and ended >= entry.when.due - SLACK_SECONDS
        for _, entity in self._lists():
            for item in entity.timers:
                if item.timer_id == entry.native_id:
                    return item.status == "finished"
        return None

    def forget(self, entry: Entry) -> None:
        """Let go of a timer that has ended."""
        self._seen.pop(entry.native_id, None)

    async def start(self, entry: Entry) -> Native | None:
        """Start a timer on the device where it was set, if that has timers and is there."""
        if entry.kind != "timer" or not (device_id := entry.origin.device_id):
            return None
        left = entry.when.due - time.time() if entry.paused is None else entry.paused
        seconds, name = max(1, round(left)), entry.label or None
        handlers = self._hass.data.get(TIMER_DATA)
        if entity := next((e for d, e in self._lists() if d == device_id and e.available), None):
            id_ = await entity.async_create_timer(name=name, duration=timedelta(seconds=seconds))
        elif handlers and handlers.is_timer_device(device_id):
            parts = (seconds // 3600, seconds // 60 % 60, seconds % 60)
            hours, minutes, rest = (part or None for part in parts)
            id_ = handlers.start_timer(device_id, hours, minutes, rest, entry.origin.language, name)
        else:
            return None
        if (native := self.running().get(id_)) and entry.paused is not None:
            await native.tell("pause")
        return native

    async def cancel(self, entry: Entry) -> None:
        """Take a timer off its device."""
        if entry.native_id and (native := self.running().get(entry.native_id)):
            await native.tell("cancel")
        self.forget(entry)

    def _lists(self) -> list[tuple[str, TimerListEntity]]:
        component = self._hass.data.get(_LISTS)
        return [
            (entity.registry_entry.device_id, entity)
            for entity in (component.entities if component else ())
            if entity.registry_entry and entity.registry_entry.device_id
        ]
