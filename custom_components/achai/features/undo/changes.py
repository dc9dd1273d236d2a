"""What a request changed on each entity, and whether it is still so."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from homeassistant.core import State

from ...agent.effects import Effect, Observed
from ...agent.encoding import Json
from ...home.snapshot import CONTEXT, NUMBERS, snapshot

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
_ENDS = {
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
_AIMS: dict[str, Json] = {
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
_SETS = {"position": "current_position"} | dict.fromkeys(("hvac_mode", "option", "value"), "state")


@dataclass(frozen=True, slots=True)
class Change:
    """One entity, from before a request's first call on it to after its last."""

    entity_id: str
    before: Json
    after: Json
    aim: Json
    """What the last call was to bring about, if the device had not got there yet."""
    context: str | None

    def keys(self, state: State) -> set[str] | None:
        """Return the settings to put back, or None if one has been changed again since."""
        now = snapshot(state)
        moved = self._differing(self.before, now)
        aimed = {key: value for key, value in self.aim.items() if key in now}
        arrived = aimed and not self._differing(aimed, {key: now[key] for key in aimed})
        if arrived or state.context.id == self.context:
            return moved
        changed = self._differing(self.before, self.after) or (aimed.keys() & moved)
        since = self._differing(self.after, now)
        was = self.after["state"]
        if was in _ENDS and now["state"] == was:
            since.discard("current_position")
            moved |= {"current_position"} & changed
        elif now["state"] in _ENDS.get(was, ()) and "current_position" not in aimed:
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
    return Change(entity_id, before, after, _aim(effect) if late else {}, context)


def merged(changes: Iterable[Change]) -> list[Change]:
    """Make one of the changes to each entity, so that it goes back to its first state."""
    by_entity: dict[str, Change] = {}
    for change in changes:
        first = by_entity.get(change.entity_id, change)
        by_entity[change.entity_id] = replace(change, before=first.before)
    return list(by_entity.values())


def _aim(effect: Effect) -> Json:
    aim = dict(_AIMS.get(effect.action.rpartition(".")[2], {}))
    for key, value in effect.data.items():
        if key == "brightness_pct" and isinstance(value, int | float):
            aim["brightness"] = value * 2.55
        elif key == "value" and isinstance(value, bool):
            aim["state"] = "on" if value else "off"
        else:
            aim[_SETS.get(key, key)] = value
    return aim
