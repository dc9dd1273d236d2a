"""Simulated entities that obey service calls."""

import re
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from enum import IntFlag
from typing import Any
from uuid import uuid4

from homeassistant.components import (
    binary_sensor,
    calendar,
    climate,
    cover,
    fan,
    light,
    lock,
    media_player,
    sensor,
    switch,
    todo,
    vacuum,
    valve,
    weather,
)
from homeassistant.const import EntityCategory
from homeassistant.core import HomeAssistant
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers.entity import Entity
from homeassistant.util import dt as dt_util

from demo import Json
from demo.simulator import DOMAIN


class Simulated(Entity):
    """An entity that obeys at once, and that can be put back to a start state."""

    _attr_should_poll = False

    def __init__(self, spec: Json) -> None:
        self.spec = spec
        self.entity_id = self._attr_unique_id = spec["id"]
        self._attr_name = spec["name"]
        if "part" in spec:
            self._attr_has_entity_name, self._attr_name = True, spec["part"]
        if category := spec.get("category"):
            self._attr_entity_category = EntityCategory(category)
        if device := spec.get("device"):
            self._attr_device_info = dr.DeviceInfo(identifiers={(DOMAIN, device)})
        self.reset({})

    def reset(self, setup: Json) -> None:
        attributes = self.spec.get("attributes", {}) | setup.get("attributes", {})
        values = self.initial(setup.get("state", self.spec.get("state")), attributes)
        self.set(device_class=attributes.get("device_class"), **values)

    def initial(self, state: str | None, a: Json) -> Json:
        """Return every `_attr_*` value that a service or a setup can change."""
        raise NotImplementedError

    def set(self, **values: Any) -> None:
        for key, value in values.items():
            setattr(self, f"_attr_{key}", value)
        if self.hass is not None:
            self.async_write_ha_state()


def features(flags: type[IntFlag], a: Json, *always: str) -> IntFlag:
    names = {*a.get("supported_features", []), *always}
    return flags(sum(flags[name.upper()] for name in names))


def sets(**values: Any) -> Any:
    """Make a service method that sets fixed values."""

    async def method(self: Simulated, **_: Any) -> None:
        self.set(**values)

    return method


def stores(name: str) -> Any:
    """Make a service method that stores its only argument."""

    async def method(self: Simulated, *args: Any, **kwargs: Any) -> None:
        (value,) = (*args, *kwargs.values())
        self.set(**{name: value})

    return method


class Light(Simulated, light.LightEntity):
    COLOURS = ("brightness", "rgb_color", "rgbw_color", "color_temp_kelvin")
    _attr_min_color_temp_kelvin = 2000
    _attr_max_color_temp_kelvin = 6500

    def initial(self, state: str | None, a: Json) -> Json:
        modes = [light.ColorMode(m) for m in a.get("supported_color_modes", ["onoff"])]
        return {key: a.get(key) for key in self.COLOURS} | {
            "is_on": state == "on",
            "supported_color_modes": set(modes),
            "color_mode": modes[0],
        }

    async def async_turn_on(self, **kwargs: Any) -> None:
        values = {key: kwargs[key] for key in self.COLOURS if key in kwargs}
        if "color_temp_kelvin" in values:
            values["color_mode"] = light.ColorMode.COLOR_TEMP
        elif "rgb_color" in values:
            values["color_mode"] = light.ColorMode.RGB
        self.set(is_on=True, **values)

    async_turn_off = sets(is_on=False)


class Switch(Simulated, switch.SwitchEntity):
    def initial(self, state: str | None, a: Json) -> Json:
        return {"is_on": state == "on"}

    async_turn_on = sets(is_on=True)
    async_turn_off = sets(is_on=False)


class Fan(Simulated, fan.FanEntity):
    def initial(self, state: str | None, a: Json) -> Json:
        return {
            "supported_features": features(fan.FanEntityFeature, a, "turn_on", "turn_off"),
            "percentage": a.get("percentage", 100 if state == "on" else 0),
            "oscillating": a.get("oscillating"),
        }

    async def async_turn_on(
        self, percentage: int | None = None, preset_mode: str | None = None, **kwargs: Any
    ) -> None:
        self.set(percentage=percentage or 100)

    async_turn_off = sets(percentage=0)
    async_set_percentage = stores("percentage")
    async_oscillate = stores("oscillating")


class Cover(Simulated, cover.CoverEntity):
    def initial(self, state: str | None, a: Json) -> Json:
        return {
            "supported_features": features(cover.CoverEntityFeature, a),
            "current_cover_position": a.get("current_position", 100 if state == "open" else 0),
            "current_cover_tilt_position": a.get("current_tilt_position"),
        }

    @property
    def is_closed(self) -> bool:
        position = self.current_cover_position
        return (self.current_cover_tilt_position if position is None else position) == 0

    async_open_cover = sets(current_cover_position=100)
    async_close_cover = sets(current_cover_position=0)
    async_set_cover_position = stores("current_cover_position")
    async_open_cover_tilt = sets(current_cover_tilt_position=100)
    async_close_cover_tilt = sets(current_cover_tilt_position=0)
    async_set_cover_tilt_position = stores("current_cover_tilt_position")


class Valve(Simulated, valve.ValveEntity):
    def initial(self, state: str | None, a: Json) -> Json:
        position = a.get("current_position", 100 if state == "open" else 0)
        return {
            "supported_features": features(valve.ValveEntityFeature, a),
            "reports_position": a.get("reports_position", False),
            "current_valve_position": position,
            "is_closed": position == 0,
        }

    async def async_set_valve_position(self, position: int) -> None:
        self.set(current_valve_position=position, is_closed=position == 0)

    async_open_valve = sets(current_valve_position=100, is_closed=False)
    async_close_valve = sets(current_valve_position=0, is_closed=True)


class Lock(Simulated, lock.LockEntity):
    def initial(self, state: str | None, a: Json) -> Json:
        return {"is_locked": state == "locked"}

    async_lock = sets(is_locked=True)
    async_unlock = sets(is_locked=False)


class MediaPlayer(Simulated, media_player.MediaPlayerEntity):
    State = media_player.MediaPlayerState

    def initial(self, state: str | None, a: Json) -> Json:
        return {
            "supported_features": features(media_player.MediaPlayerEntityFeature, a),
            "state": self.State(state or "idle"),
            "volume_level": a.get("volume_level", 0.5),
            "is_volume_muted": None,
            "media_track": a.get("media_track", 0),
        }

    async def async_media_next_track(self) -> None:
        self.set(state=self.State.PLAYING, media_track=(self.media_track or 0) + 1)

    async def async_media_previous_track(self) -> None:
        self.set(state=self.State.PLAYING, media_track=(self.media_track or 0) - 1)

    async_turn_on = async_media_stop = sets(state=State.IDLE)
    async_turn_off = sets(state=State.OFF)
    async_media_play = async_play_media = sets(state=State.PLAYING)
    async_media_pause = sets(state=State.PAUSED)
    async_set_volume_level = stores("volume_level")
    async_mute_volume = stores("is_volume_muted")


class Vacuum(Simulated, vacuum.StateVacuumEntity):
    def initial(self, state: str | None, a: Json) -> Json:
        # The data starts some vacuums as "off", which is not a VacuumActivity.
        return {"supported_features": features(vacuum.VacuumEntityFeature, a), "activity": state}

    async_start = sets(activity=vacuum.VacuumActivity.CLEANING)
    async_pause = sets(activity=vacuum.VacuumActivity.PAUSED)
    async_stop = sets(activity=vacuum.VacuumActivity.IDLE)
    async_return_to_base = sets(activity=vacuum.VacuumActivity.RETURNING)


class Climate(Simulated, climate.ClimateEntity):
    def initial(self, state: str | None, a: Json) -> Json:
        return {
            "supported_features": features(climate.ClimateEntityFeature, a),
            "native_temperature_unit": a.get("unit_of_measurement", "°C"),
            "hvac_modes": [climate.HVACMode(m) for m in a.get("hvac_modes", ["off", "heat"])],
            "hvac_mode": climate.HVACMode(state or "off"),
            "native_current_temperature": a.get("current_temperature"),
            "native_target_temperature": a.get("temperature"),
            "native_target_temperature_low": None,
            "native_target_temperature_high": None,
            "fan_modes": ["low", "high", "off"],
            "fan_mode": None,
        }

    async def async_set_temperature(self, **kwargs: Any) -> None:
        names = {
            "temperature": "native_target_temperature",
            "target_temp_low": "native_target_temperature_low",
            "target_temp_high": "native_target_temperature_high",
            "hvac_mode": "hvac_mode",
        }
        self.set(**{names[key]: value for key, value in kwargs.items() if key in names})

    async_set_hvac_mode = stores("hvac_mode")
    async_set_fan_mode = stores("fan_mode")


class Todo(Simulated, todo.TodoListEntity):
    def initial(self, state: str | None, a: Json) -> Json:
        return {
            "supported_features": features(todo.TodoListEntityFeature, a),
            "todo_items": [
                todo.TodoItem(i["summary"], uuid4().hex, todo.TodoItemStatus(i["status"]))
                for i in a.get("todo_items", [])
            ],
        }

    async def async_create_todo_item(self, item: todo.TodoItem) -> None:
        self.set(todo_items=[*(self.todo_items or []), replace(item, uid=uuid4().hex)])

    async def async_update_todo_item(self, item: todo.TodoItem) -> None:
        self.set(todo_items=[item if i.uid == item.uid else i for i in self.todo_items or []])

    async def async_delete_todo_items(self, uids: list[str]) -> None:
        self.set(todo_items=[i for i in self.todo_items or [] if i.uid not in uids])


def moment(text: str) -> date | datetime:
    """Read a date or a time in ISO format, or as days from today: "+2", or "+2 09:30"."""
    if not text.startswith("+"):
        return (date if len(text) == len("2025-01-01") else datetime).fromisoformat(text)
    days, _, clock = text.partition(" ")
    day = dt_util.now().date() + timedelta(days=int(days))
    zone = dt_util.get_default_time_zone()
    return datetime.combine(day, time.fromisoformat(clock), zone) if clock else day


class Calendar(Simulated, calendar.CalendarEntity):
    _attr_events: list[calendar.CalendarEvent]

    def initial(self, state: str | None, a: Json) -> Json:
        def times(event: Json) -> Json:
            return {key: moment(event[key]) for key in ("start", "end")}

        return {
            "supported_features": features(calendar.CalendarEntityFeature, a),
            "events": [
                calendar.CalendarEvent(**{"uid": uuid4().hex} | e | times(e))
                for e in a.get("events", [])
            ],
        }

    async def async_create_event(self, **kwargs: Any) -> None:
        start, end = kwargs.pop("dtstart"), kwargs.pop("dtend")
        kwargs.pop("entity_id", None)  # HA's action passes its target along.
        event = calendar.CalendarEvent(start, end, uid=uuid4().hex, **kwargs)
        self.set(events=[*self._attr_events, event])

    async def async_delete_event(self, uid: str, *_: Any, **__: Any) -> None:
        self.set(events=[event for event in self._attr_events if event.uid != uid])

    @property
    def event(self) -> calendar.CalendarEvent | None:
        coming = [e for e in self._attr_events if e.end_datetime_local > dt_util.now()]
        return min(coming, key=lambda e: e.start_datetime_local, default=None)

    def _async_write_ha_state(self) -> None:
        # Skips the calendar's alarms, because a benchmark's faked clock is in the past.
        Entity._async_write_ha_state(self)  # noqa: SLF001

    async def async_get_events(
        self, hass: HomeAssistant, start_date: datetime, end_date: datetime
    ) -> list[calendar.CalendarEvent]:
        return [
            e
            for e in self._attr_events
            if e.start_datetime_local < end_date and e.end_datetime_local > start_date
        ]


class Sensor(Simulated, sensor.SensorEntity):
    def initial(self, state: str | None, a: Json) -> Json:
        return {
            "native_value": state,
            "native_unit_of_measurement": a.get("unit_of_measurement"),
            "state_class": a.get("state_class"),
        }


class BinarySensor(Simulated, binary_sensor.BinarySensorEntity):
    def initial(self, state: str | None, a: Json) -> Json:
        return {"is_on": state == "on"}


class Weather(Simulated, weather.WeatherEntity):
    _attr_days: list[Json]

    def initial(self, state: str | None, a: Json) -> Json:
        native = ("temperature", "temperature_unit", "wind_speed", "wind_speed_unit")
        values = {f"native_{key}": a.get(key) for key in native}
        return values | {
            "condition": state,
            "humidity": a.get("humidity"),
            "days": a.get("daily_forecast", []),
            "supported_features": (
                weather.WeatherEntityFeature.FORECAST_DAILY if "daily_forecast" in a else None
            ),
        }

    async def async_forecast_daily(self) -> list[weather.Forecast]:
        today = dt_util.start_of_local_day()
        return [
            weather.Forecast(datetime=(today + timedelta(days=index)).isoformat(), **day)
            for index, day in enumerate(self._attr_days)
        ]


ENTITY_TYPES: dict[str, type[Simulated]] = {
    re.sub(r"(?<!^)(?=[A-Z])", "_", kind.__name__).lower(): kind
    for kind in Simulated.__subclasses__()
}
