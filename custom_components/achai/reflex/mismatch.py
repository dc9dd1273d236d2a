"""Compares one effect with what one part of a sentence says to do: its verb, value or direction."""

from collections.abc import Iterator
from contextlib import suppress

from homeassistant.core import State
from homeassistant.util import color as color_util

from ..agent.effects import Effect
from .calls import setting_of
from .gist import Part

_STARTS = frozenset({"turn_on", "open", "start", "resume", "clean", "play"})
_ENDS = frozenset({"turn_off", "close", "stop", "pause", "dock"})
_DEEDS = _STARTS | _ENDS | {"lock", "unlock", "next", "previous", "mute", "unmute"}
# For each action that is said: the deeds that go against it.
_AGAINST = {
    "on": _ENDS,
    "start": _ENDS,
    "open": _ENDS | {"lock"},
    "off": _STARTS | {"unmute"},
    "stop": _STARTS,
    "close": _STARTS | {"unlock"},
    **{
        act: _DEEDS - set(fitting.split())
        for act, fitting in {
            "lock": "lock close turn_on",
            "unlock": "unlock open turn_off",
            "pause": "pause stop",
            "resume": "resume play start turn_on unmute open",
            "play": "resume play start turn_on unmute next previous",
            "next": "next resume",
            "previous": "previous resume",
            "mute": "mute",
            "unmute": "unmute",
            "dock": "dock stop",
            "clean": "start clean turn_on",
            "mow": "start turn_on",
            "water": "open start turn_on",
        }.items()
    },
}
_DEED_OF_SERVICE = {
    "open_cover": "open",
    "open_valve": "open",
    "close_cover": "close",
    "close_valve": "close",
    "stop_cover": "stop",
    "media_play": "resume",
    "media_pause": "pause",
    "media_stop": "stop",
    "media_next_track": "next",
    "media_previous_track": "previous",
    "return_to_base": "dock",
}
STATES_OF_ACT = {
    "on": ("on", "playing", "open", "heat", "cool", "running"),
    "off": ("off", "standby", "closed"),
    "open": ("open", "on"),
    "close": ("closed", "off"),
    "lock": ("locked",),
    "unlock": ("unlocked",),
    "pause": ("paused",),
    "stop": ("off", "idle", "paused", "docked"),
    "start": ("on", "playing", "cleaning", "running"),
    "resume": ("playing",),
    "dock": ("docked",),
    "clean": ("cleaning",),
}
# A service's field: the setting, the attribute that shows it, and the scales of both.
_LEVELS = {
    "brightness_pct": ("brightness", "brightness", 1, 100 / 255),
    "brightness": ("brightness", "brightness", 100 / 255, 100 / 255),
    "percentage": ("speed", "percentage", 1, 1),
    "position": ("position", "current_position", 1, 1),
    "volume_level": ("volume", "volume_level", 100, 100),
    "temperature": ("temperature", "temperature", 1, 1),
    "humidity": ("humidity", "humidity", 1, 1),
}
_ENDS_OF_TRAVEL = {"open": 100, "close": 0, "turn_off": 0}
_FIELD_OF_DOMAIN = {
    "light": "brightness_pct",
    "fan": "percentage",
    "cover": "position",
    "valve": "position",
}
_RAISED = ("blind", "shade", "shutter")
_MOST_NOTCHES = 10
_NEAR_HUE = 45


def mismatch(part: Part, effect: Effect, state: State) -> str:
    """Return what the part asks for, in words for a model, if the effect is something else."""
    level = level_of(effect, state)
    if part.has_value:
        return _other_value(part, effect, state, level)
    if part.act:
        is_partial = part.has("amount", "direction") or not part.is_known
        deed = deed_of(effect) or _deed_of_level(level, state, is_partial=is_partial)
        # Switching on what is only paused plays nothing.
        is_idle = part.act in ("resume", "play") and (deed, state.state) == ("turn_on", "paused")
        return f'"{part.act}", and this call does something else' * (
            deed in _AGAINST.get(part.act, ()) or (is_idle and state.domain == "media_player")
        )
    return _other_direction(part, state, level)


def is_as_ordered(part: Part, effect: Effect, state: State) -> bool:
    """Return whether the effect is what the part's verb says, which a negation then forbids."""
    if not (part.act or part.has_value or part.has("direction")):
        return part.is_known  # "Don't change the thermostat."
    is_plain = bool(deed_of(effect) or (part.is_known and level_of(effect, state)))
    return is_plain and not mismatch(part, effect, state)


def is_against(deed: str, effect: Effect, state: State) -> bool:
    """Return whether the effect goes against a plain deed, such as "turn_on"."""
    own = deed_of(effect) or _deed_of_level(level_of(effect, state), state, is_partial=False)
    return own in _AGAINST.get(deed.removeprefix("turn_"), ())


def deed_of(effect: Effect) -> str:
    """Return the plain verb that an effect comes to, if it sets no value."""
    if effect.verb in _DEEDS:
        return effect.verb
    service = effect.action.partition(".")[2]
    if effect.data.get("hvac_mode") == "off":
        return "turn_off"
    deed = _DEED_OF_SERVICE.get(service, service)
    return deed if deed in _DEEDS and not effect.data else ""


type Level = tuple[str, float, float | None]
"""A setting, the value that it would get, and the one that it has."""


def level_of(effect: Effect, state: State) -> Level | None:
    """Return the level that an effect sets, if any."""
    data = effect.data
    if (deed := deed_of(effect)) in _ENDS_OF_TRAVEL and state.domain in _FIELD_OF_DOMAIN:
        data = {_FIELD_OF_DOMAIN[state.domain]: _ENDS_OF_TRAVEL[deed]}
    for key, (setting, attribute, scale, its_scale) in _LEVELS.items():
        if isinstance(value := data.get(key), int | float):
            now = state.attributes.get(attribute)
            is_set = isinstance(now, int | float) and state.state != "off"
            return setting, value * scale, now * its_scale if now is not None and is_set else None
    return None


def _deed_of_level(level: Level | None, state: State, *, is_partial: bool) -> str:
    """Return what setting a level comes to: any brightness turns a light on."""
    if not level or state.domain not in _FIELD_OF_DOMAIN:
        return ""
    setting, value, now = level
    if setting == "position" and now is not None and value != now:
        return "open" if value > now else "close"
    return "" if is_partial or setting == "position" else "turn_on" if value else "turn_off"


def _other_value(part: Part, effect: Effect, state: State, level: Level | None) -> str:
    if (colours := part.values("colour")) and (rgb := effect.data.get("rgb_color")):
        with suppress(ValueError, TypeError):
            hue, saturation = color_util.color_RGB_to_hs(*rgb)
            said = [color_util.color_RGB_to_hs(*_rgb(colour)) for colour in colours]
            if all(
                s > 50 < saturation and 180 - abs(abs(h - hue) - 180) > _NEAR_HUE for h, s in said
            ):
                return f"the color {' or '.join(sorted(colours))}"
    mode, modes = effect.data.get("hvac_mode"), part.values("mode")
    if mode in ("heat", "cool") and modes and modes <= {"heat", "cool"} - {mode}:
        return f"the mode {modes.pop()}"
    # "Auto" may be the fan's mode, and "turn off dry mode" asks for any other.
    is_plain = part.act in ("", "on", "start") and not part.has("number", "relation", "of")
    if mode and is_plain and len(modes) == 1 and part.values("setting") <= {"mode"}:
        offered = modes.intersection(state.attributes.get("hvac_modes") or ())
        is_left = state.state in modes and not part.has("to")  # "Take it out of dry mode."
        if offered & {"dry", "fan_only"} and mode not in modes and not is_left:
            return f"the mode {modes.pop()}"
    if part.act and not any(_numbers(part, level)):  # The value is a time, or part of a name.
        is_sure = not part.has("level", "colour", "mode", "unit")
        return f'"{part.act}", and this call does something else' * (
            is_sure and deed_of(effect) in _AGAINST.get(part.act, ())
        )
    options = list(_numbers(part, level))
    if level and options and not any(abs(o - level[1]) <= 0.6 for each in options for o in each):
        return f"the value {options[0][0]:g}, not {level[1]:g}"
    return ""


def _rgb(colour: str) -> tuple[int, int, int]:
    return color_util.color_name_to_rgb(colour.replace("_", ""))


def _numbers(part: Part, level: Level | None) -> Iterator[list[float]]:
    """Yield, for each number that is said of this setting, the values that it may stand for."""
    if not level:
        return
    setting, _, now = level
    if part.values("setting") - {setting}:
        return
    words = part.words
    for at, word in enumerate(words):
        before, after = words[max(at - 1, 0)], words[min(at + 1, len(words) - 1)]
        units = after.values("unit") | (before.values("unit") if before.has("before") else set())
        is_target = any(
            w.has("to", "at") for w in words[max(at - 1 - before.has("before"), 0) : at]
        )
        if "half" in word.values("level") and is_target and not part.has("number"):
            yield [50]
        for number in map(float, word.values("number")):
            is_bare = not units and before.has("to") and (after is word or not after.blocks)
            fits = units & ({"degree", "°C", "°F"} if setting == "temperature" else {"percent"})
            if not (fits or is_bare) or (is_bare and number <= _MOST_NOTCHES) or word.has("name"):
                continue
            options = [number]
            if setting == "temperature":
                options += [(number - 32) / 1.8, number * 1.8 + 32]
            elif setting == "position" and (part.act == "close" or part.has("direction")):
                options.append(100 - number)
            if not is_target:
                if now is None:
                    continue
                steps = (number, now * number / 100, number * 1.8, number / 1.8)
                options += [now + sign * step for step in steps for sign in (1, -1)]
                options += [0, 1, 100] if part.has("direction", "by") else []
            yield options


def _other_direction(part: Part, state: State, level: Level | None) -> str:
    said = [s for word in part.verbs for s in word.spans if s.has("direction")]
    firm = [span for span in said if not span.has("quantity")]
    if len({span.tags["direction"] for span in said}) != 1 or not firm or not level:
        return ""
    if not part.is_known and all(span.has("adjective") for span in firm):
        return ""
    setting, value, now = level
    if part.values("setting") - {setting} or now is None or setting == "humidity":
        return ""
    # "Turn up the AC" means colder to some, and an awning opens downwards.
    if setting != setting_of(state.domain) and not any(span.has("vertical") for span in firm):
        return ""
    if setting == "position" and state.attributes.get("device_class") not in _RAISED:
        return ""
    direction = firm[0].tags["direction"]
    goes_back = value < now - 0.6 if direction == "up" else value > now + 0.6
    return f"{setting} {direction} from {now:.0f}, not {value:g}" * goes_back
