"""What a request changed on each entity, and the steps that restore the earlier settings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from homeassistant.core import State

from ...agent.effects import Effect, Observed
from ...agent.encoding import Json
from ...home.snapshot import COLOURS, CONTEXT, NUMBERS, SELECTS, TEXTS, snapshot
from ...home.steps import Step
from ...home.verbs import media, motion, power
from ...home.verbs.verb import is_in

# Devices round what they are told to their own steps.
_TOLERANCES = {
    "brightness": 3,
    "color_temp_kelvin": 50,
    "current_position": 2,
    "current_tilt_position": 2,
    "hs_color": 2,
    "percentage": 1,
    "rgb_color": 3,
    "rgbw_color": 3,
    "rgbww_color": 3,
    "volume_level": 0.005,
    "xy_color": 0.005,
}
# The states that a passing state leads to, which do not count as a further change.
_FINAL_STATES = {
    "opening": ("open",),
    "closing": ("closed",),
    "locking": ("locked",),
    "unlocking": ("unlocked", "open"),
    "returning": ("docked",),
    "arming": ("armed_away", "armed_home", "armed_night", "armed_vacation"),
    "disarming": ("disarmed",),
    "buffering": ("playing",),
    "playing": ("buffering",),
}
# The settings that a service is meant to bring about.
_GOALS: dict[str, Json] = {
    "turn_on": {"state": "on"},
    "turn_off": {"state": "off"},
    "lock": {"state": "locked"},
    "unlock": {"state": "unlocked"},
    "media_pause": {"state": "paused"},
    "media_play": {"state": "playing"},
    "open_cover": {"state": "open", "current_position": 100},
    "open_valve": {"state": "open", "current_position": 100},
    "close_cover": {"state": "closed", "current_position": 0},
    "close_valve": {"state": "closed", "current_position": 0},
}
_SETTING_OF_FIELD = {"position": "current_position"} | dict.fromkeys(
    ("hvac_mode", "option", "value"), "state"
)


@dataclass(frozen=True, slots=True)
class Change:
    """One entity, from before a request's first call on it to after its last."""

    entity_id: str
    before: Json
    after: Json
    goal: Json
    """What the last call was to bring about, if the device had not got there yet."""
    context: str | None
    """The id of the HA context of the state that the call left."""

    def keys(self, state: State) -> set[str] | None:
        """Return the settings to restore, or None if one has been changed again since."""
        now = snapshot(state)
        moved = self._differing(self.before, now)
        intended = {key: value for key, value in self.goal.items() if key in now}
        arrived = intended and not self._differing(intended, {key: now[key] for key in intended})
        if arrived or state.context.id == self.context:
            return moved
        changed = self._differing(self.before, self.after) or (intended.keys() & moved)
        since = self._differing(self.after, now)
        was = self.after["state"]
        if was in _FINAL_STATES and now["state"] == was:
            since.discard("current_position")
            moved |= {"current_position"} & changed
        elif now["state"] in _FINAL_STATES.get(was, ()) and "current_position" not in intended:
            since -= {"state", "current_position"}
            changed |= {"current_position"} & moved
        if not changed & moved:
            return set()
        return None if changed & since else changed & moved

    def _differing(self, these: Json, those: Json) -> set[str]:
        numeric = self.entity_id.partition(".")[0] in NUMBERS
        return {
            key
            for key in these.keys() | those.keys()
            if not alike(key, these.get(key), those.get(key), numeric=numeric)
        }


def alike(key: str, this: object, that: object, *, numeric: bool = False) -> bool:
    """Return whether two values of a setting are the same, as far as a device can tell."""
    if key == "is_volume_muted":  # Some players say nothing of it until they are muted.
        return bool(this) == bool(that)
    if isinstance(this, list | tuple) and isinstance(that, list | tuple):
        return len(this) == len(that) and all(
            alike(key, *pair) for pair in zip(this, that, strict=True)
        )
    if numeric:
        try:
            return float(str(this)) == float(str(that))
        except ValueError:
            return this == that
    if isinstance(this, int | float) and isinstance(that, int | float):
        return abs(this - that) <= _TOLERANCES.get(key, 1e-6)
    return this == that


def change_of(effect: Effect, entity_id: str) -> Change | None:
    """Return what one call did to its target or to a member, if both ends are known."""
    before = (effect.before or {}).get(entity_id)
    after = dict((effect.after or {}).get(entity_id, {}))
    if not before or not after:
        return None
    context = after.pop(CONTEXT, None)
    late = effect.observed in (Observed.CHANGING, Observed.UNCHANGED)
    return Change(entity_id, before, after, _goal(effect) if late else {}, context)


def merged(changes: Iterable[Change]) -> list[Change]:
    """Merge the changes to each entity, so that it goes back to its first state."""
    by_entity: dict[str, Change] = {}
    for change in changes:
        first = by_entity.get(change.entity_id, change)
        by_entity[change.entity_id] = replace(change, before=first.before)
    return list(by_entity.values())


def _goal(effect: Effect) -> Json:
    goal = dict(_GOALS.get(effect.action.rpartition(".")[2], {}))
    for key, value in effect.data.items():
        if key == "brightness_pct" and isinstance(value, int | float):
            goal["brightness"] = value * 2.55
        elif key == "value" and isinstance(value, bool):
            goal["state"] = "on" if value else "off"
        else:
            goal[_SETTING_OF_FIELD.get(key, key)] = value
    return goal


_OFF = ("off", "standby")
_RANGE = ("target_temp_low", "target_temp_high")
# Each setting's service and its field, in the order to set them: a preset moves the others.
_SETTERS = {
    "preset_mode": ("set_preset_mode", "preset_mode"),
    "mode": ("set_mode", "mode"),
    "temperature": ("set_temperature", "temperature"),
    "humidity": ("set_humidity", "humidity"),
    "fan_mode": ("set_fan_mode", "fan_mode"),
    "swing_mode": ("set_swing_mode", "swing_mode"),
    "percentage": ("set_percentage", "percentage"),
    "oscillating": ("oscillate", "oscillating"),
    "direction": ("set_direction", "direction"),
    "current_tilt_position": ("set_cover_tilt_position", "tilt_position"),
    "source": ("select_source", "source"),
    "sound_mode": ("select_sound_mode", "sound_mode"),
    "shuffle": ("shuffle_set", "shuffle"),
    "fan_speed": ("set_fan_speed", "fan_speed"),
}
_UNITS = {"temperature": "°", "humidity": "%", "percentage": "%", "current_tilt_position": "%"}


def steps_back(state: State, before: Json, keys: set[str]) -> list[Step]:
    """Return the steps in order, or none if there is no way back."""
    was_off = before["state"] in _OFF
    if state.domain in ("light", "fan") and was_off:  # Any setting would switch it on.
        return [Step("turn_off", "turn_off", is_in("off"))]
    if state.domain == "light":
        return [_light(state, before, keys)]
    if state.domain == "fan" and before.get("preset_mode") and "preset_mode" in keys:
        keys = keys - {"percentage"}  # A speed would end the preset.
    settings = _settings(state, before, keys)
    if not keys & {"state", "current_position"}:
        return settings
    if not (switching := [step for step in _switching(state, before) if step]):
        return []
    if state.domain == "fan" and any(step.service == "set_percentage" for step in settings):
        return settings  # A speed switches it on, without a burst at another.
    # A device takes settings only while it is on.
    return [*settings, *switching] if was_off else [*switching, *settings]


def _shows(wanted: Json) -> Callable[[State], bool]:
    def reached(state: State) -> bool:
        now, numeric = snapshot(state), state.domain in NUMBERS
        return all(alike(k, value, now.get(k), numeric=numeric) for k, value in wanted.items())

    return reached


def _light(state: State, before: Json, keys: set[str]) -> Step:
    data = {k: before[k] for k in ("brightness", *COLOURS.values()) if k in keys and k in before}
    if state.state != "on":
        return Step("turn_on", "turn_on", is_in("on"), data)
    if "effect" in keys:
        data["effect"] = before.get("effect", "off")
    said = [f"{round(data['brightness'] / 2.55)}%"] if "brightness" in data else []
    if "color_temp_kelvin" in data:
        said.insert(0, f"{data['color_temp_kelvin']} K")
    # With no value to say, the caller words it.
    is_sayable = len(said) == len(data)
    return Step("turn_on", "set", _shows(data), data, " ".join(said) if is_sayable else "")


def _settings(state: State, before: Json, keys: set[str]) -> list[Step]:
    steps: list[Step | None] = []
    for key, (service, name) in _SETTERS.items():
        if key in keys and key in before:
            value = before[key]
            said = f"{value:g}{_UNITS[key]}" if key in _UNITS else value
            said = said if isinstance(said, str) else ""
            steps.append(Step(service, "set", _shows({key: value}), {name: value}, said))
    if keys.intersection(_RANGE) and all(key in before for key in _RANGE):
        data = {key: before[key] for key in _RANGE}
        said = "-".join(f"{value:g}°" for value in data.values())
        steps.append(Step("set_temperature", "set", _shows(data), data, said))
    if "volume_level" in keys and "volume_level" in before:
        data = {"volume_level": before["volume_level"]}
        said = f"{round(before['volume_level'] * 100)}%"
        steps.append(Step("volume_set", "volume", _shows(data), data, said))
    if "is_volume_muted" in keys and before["state"] not in _OFF:
        steps.append((media.mute if before.get("is_volume_muted") else media.unmute).step(state))
    return [step for step in steps if step]


def _switching(state: State, before: Json) -> list[Step | None]:
    was, domain = before["state"], state.domain
    if domain == "media_player":
        return _playback(state, was)
    if domain in ("cover", "valve"):
        position = before.get("current_position", {"open": 100, "closed": 0}.get(was))
        return [] if position is None else [motion.move(state, position)]
    if domain in (*NUMBERS, *TEXTS, *SELECTS, "climate", "water_heater"):
        return [_value(state, was)]
    if domain == "alarm_control_panel":
        if was.startswith("armed_"):
            return [Step(f"alarm_arm_{was[6:]}", "set", is_in(was), value=was.replace("_", " "))]
        return [Step("alarm_disarm", "disarm", is_in(was))] if was == "disarmed" else []
    verb = {
        **dict.fromkeys(("on", "locked", "cleaning", "mowing"), power.turn_on),
        **dict.fromkeys(("off", "unlocked", "docked", "returning"), power.turn_off),
        "paused": media.pause,
        "idle": motion.stop,
    }.get(was)
    return [verb.step(state)] if verb else []


def _value(state: State, was: str) -> Step | None:
    reached = _shows({"state": was})
    if state.domain in NUMBERS:
        said = f"{float(was):g} {state.attributes.get('unit_of_measurement') or ''}".strip()
        return Step("set_value", "set", reached, {"value": float(was)}, said)
    if state.domain in TEXTS:  # It may be a password, so it is not read out.
        return Step("set_value", "set", reached, {"value": was})
    if state.domain in SELECTS:
        return Step("select_option", "set", reached, {"option": was}, was)
    if was == "off":
        return power.turn_off.step(state)
    name = "hvac_mode" if state.domain == "climate" else "operation_mode"
    return Step(f"set_{name}", "set", reached, {name: was}, was)


def _playback(state: State, was: str) -> list[Step | None]:
    if was in _OFF:
        return [power.turn_off.step(state)]
    if state.state in _OFF:  # What it was playing has gone.
        return [power.turn_on.step(state)]
    if was in ("playing", "buffering"):
        return [media.unpause.step(state)]
    return [media.pause.step(state)] if state.state in ("playing", "buffering") else []
