"""Maps an action on one device to the verbs that carry it out, with their arguments."""

from collections.abc import Callable

from homeassistant.core import State
from homeassistant.util.unit_conversion import TemperatureConverter, TemperatureDeltaConverter

from ..agent.encoding import Json
from ..home.verbs import media, motion, power, settings
from ..home.verbs.verb import Verb
from .actions import Action

type VerbCalls = list[tuple[Verb, Json]]

_ON, _OFF = power.turn_on, power.turn_off
_POWERED = "light switch fan humidifier climate water_heater input_boolean siren remote group"
_ROBOTS = "vacuum lawn_mower"
_STARTS = {f"{_POWERED} media_player valve scene script": _ON, _ROBOTS: motion.start}
_ENDS = {f"{_POWERED} media_player valve cover script automation {_ROBOTS}": _OFF}
_ACTS: dict[str, dict[str, Verb]] = {
    act: {domain: verb for domains, verb in verbs.items() for domain in domains.split()}
    for act, verbs in {
        "": {"scene": _ON},
        "on": _STARTS | {"cover automation button input_button": _ON},
        "open": _STARTS | {"cover automation": _ON, "lock": _OFF},
        "start": _STARTS | {"media_player": media.unpause},
        "off": _ENDS,
        "close": _ENDS,
        "lock": {"lock": _ON, "cover": _OFF},
        "unlock": {"lock": _OFF},
        "toggle": {f"{_POWERED} media_player cover valve": power.toggle},
        "press": {"button input_button": _ON},
        "stop": {
            f"{_POWERED} valve script": _OFF,
            f"cover {_ROBOTS}": motion.stop,
            "media_player": media.pause,
        },
        "pause": {f"media_player {_ROBOTS}": media.pause, "cover": motion.stop},
        "resume": {f"media_player {_ROBOTS}": media.unpause},
        "play": {"media_player": media.unpause},
        "next": {"media_player": media.next_track},
        "previous": {"media_player": media.previous_track},
        "mute": {"media_player": media.mute},
        "unmute": {"media_player": media.unmute},
        "dock": {_ROBOTS: motion.dock},
        "clean": {"vacuum": motion.start},
        "mow": {"lawn_mower": motion.start},
        "water": {"valve": _ON},
    }.items()
}
# The first is meant when no device is mentioned.
_DOMAINS_OF = {
    "brightness": "light",
    "colour": "light",
    "kelvin": "light",
    "volume": "media_player",
    "temperature": "climate water_heater number input_number",
    "mode": "climate",
    "speed": "fan climate",
    "position": "cover valve",
    "humidity": "humidifier",
    "clean": "vacuum",
    "mow": "lawn_mower",
    "water": "valve",
    **dict.fromkeys("play pause resume next previous mute unmute".split(), "media_player"),
}
_MAIN_SETTINGS = {
    "light": "brightness",
    "fan": "speed",
    "media_player": "volume",
    "cover": "position",
    "valve": "position",
}
_STEPS = {"little": 10, "": 20, "some": 20, "much": 40}
_PERCENT = {"max": 100, "half": 50, "medium": 50}
_RAISED = frozenset({"blind", "shade", "shutter"})


def implied_domain(action: Action) -> str:
    """Return the domain that the action implies, as "louder" does a player."""
    if action.has_value or action.setting:
        subject = action.setting or ("colour" if action.colour else "mode" if action.mode else "")
    else:
        subject = next((act for act in ("clean", "mow", "water") if act in action.said_acts), "")
        subject = subject or ("play" if "play" in action.said_acts else action.act)
    return _DOMAINS_OF.get(subject, "").partition(" ")[0]


def setting_of(domain: str) -> str:
    """Return the setting that "more" is about for a device, if it has one."""
    return _MAIN_SETTINGS.get(domain, "")


def domains_of(action: Action) -> set[str]:
    """Return the domains that the action may apply to, whether or not each device is able."""
    if action.setting:
        return set(_DOMAINS_OF.get(action.setting, "").split())
    if action.colour or action.mode or (len(action.said_acts) > 1 and implied_domain(action)):
        return {implied_domain(action)}
    if action.has_value:
        return {*_SETTERS, "climate", "water_heater"}
    # "Close the door" must not find the garage only because a lock cannot close.
    return {*_ACTS[action.act], *(("lock",) if action.act == "close" else ())}


def active_states(action: Action) -> frozenset[str]:
    """Return the states of the player or robot that is most likely meant."""
    if action.act in ("resume", "play"):
        return frozenset({"paused"})
    if action.act in ("on", "open", "start", "clean", "mow"):
        return frozenset()
    awake = () if action.act in ("pause", "stop", "next", "previous") else ("on",)
    return frozenset({"playing", "cleaning", "mowing", *awake})


def verb_calls(action: Action, state: State, temperature_unit: str) -> VerbCalls:
    """Return the calls, or none if the action means nothing for this device."""
    if not action.has_value:
        verb = _ACTS[action.act].get(state.domain)
        return [(verb, {})] if verb else []
    if state.domain in ("climate", "water_heater"):
        return _climate(action, state, temperature_unit)
    plain = action.unit in ("", "percent") and not action.mode and not action.colour
    return _SETTERS[state.domain](action, state) if plain or state.domain in _OWN_UNITS else []


def _percent(action: Action, **levels: float) -> float | None:
    return action.number if action.number is not None else (_PERCENT | levels).get(action.level)


def _step(action: Action, scale: float = 1) -> float:
    return action.direction * (
        _STEPS[action.amount] * scale if action.number is None else action.number
    )


def _light(action: Action, state: State) -> VerbCalls:
    values: Json = {"color": action.colour} if action.colour else {}
    if action.setting == "kelvin":
        if (
            action.number is None
            or action.direction
            or action.unit == "percent"
            or action.number < 1000
        ):
            return []
        values["temperature"] = action.number
    elif action.direction:
        values["brightness_step"] = _step(action)
    elif action.level in ("low", "high"):
        values["brightness"] = {"low": 20, "high": 100}[action.level]
    elif (percent := _percent(action, min=1)) is not None:
        values["brightness"] = percent
    return [(settings.light_set, values)] if values else []


def _fan(action: Action, state: State) -> VerbCalls:
    notch = state.attributes.get("percentage_step") or 1
    if action.unit == "notch":
        if notch < 10 or action.number is None:  # A stepless fan has no third speed.
            return []
        percent: float | None = int(action.number * notch + 0.01)
        key = "percentage_step" if action.direction else "percentage"
        return [(settings.fan_speed, {key: (percent or 0) * (action.direction or 1)})]
    if not action.unit and 0 < (action.number or 0) <= 10:  # Percent, or a notch?
        return []
    if action.direction:
        return [(settings.fan_speed, {"percentage_step": _step(action)})]
    percent = _percent(action, min=int(max(notch, 1)), low=25, high=100)
    return [] if percent is None else [(settings.fan_speed, {"percentage": percent})]


def _player(action: Action, state: State) -> VerbCalls:
    if action.direction:
        step = {1: "up", -1: "down"}[action.direction] if action.number is None else _step(action)
        return [(media.change_volume, {"volume_step": step})]
    # "Set the TV to 5" may be a channel.
    if (percent := _percent(action)) is None or not (action.setting or action.unit or action.level):
        return []
    return [(media.set_volume, {"volume_level": percent})]


def _cover(action: Action, state: State) -> VerbCalls:
    if not action.direction:
        percent = _percent(action, min=0)
        return [] if percent is None else [(motion.set_position, {"position": percent})]
    # An awning or a screen opens downwards.
    if action.setting != "position" and state.attributes.get("device_class") not in _RAISED:
        return []
    if action.amount or action.number is not None:
        return [(motion.set_position, {"position_step": _step(action)})]
    return [(_ON if action.direction > 0 else _OFF, {})]


def _humidifier(action: Action, state: State) -> VerbCalls:
    if action.number is None or action.direction:
        return []
    return [*_switch_on(action, state), (settings.set_humidity, {"humidity": action.number})]


def _number(action: Action, state: State) -> VerbCalls:
    unit = state.attributes.get("unit_of_measurement") or ""
    units = {"", unit, *("percent",) * (unit == "%"), *("degree",) * unit.startswith("°")}
    fits = action.unit in units and not (
        action.direction or action.act or action.mode or action.colour
    )
    return (
        [(settings.set_value, {"value": action.number})]
        if fits and action.number is not None
        else []
    )


def _climate(action: Action, state: State, unit: str) -> VerbCalls:
    if action.setting == "speed":
        speed = {"max": "high", "min": "low", "half": "medium"}.get(action.level, action.level)
        return (
            [(settings.set_fan_mode, {"fan_mode": speed or action.mode})]
            if speed or action.mode
            else []
        )
    if action.level or action.colour or action.unit == "percent":
        return []
    if action.mode and (action.direction or action.act in ("off", "close", "stop")):
        # "Turn off the heating" is not about a unit that is cooling.
        if state.state not in (action.mode, "off") or (action.direction and action.mode != "heat"):
            return []
        return _temperature(action, state, unit) if action.direction else [(_OFF, {})]
    calls = _switch_on(action, state)
    if mode := action.mode:
        if mode == "auto" and mode not in state.attributes.get("hvac_modes", ()):
            mode = "heat_cool"
        calls = [(settings.set_mode, {"hvac_mode": mode})]
        if action.number is None:
            return calls
    return [*calls, *setting] if (setting := _temperature(action, state, unit)) else []


def _temperature(action: Action, state: State, unit: str) -> VerbCalls:
    said = action.unit if action.unit.startswith("°") else unit
    if not action.direction:
        degrees = TemperatureConverter.convert(action.number or 0, said, unit)
        if said != unit:  # Thermostats take whole °F and half °C.
            degrees = round(degrees) if unit == "°F" else round(degrees * 2) / 2
        return [(settings.set_temperature, {"temperature": degrees})]
    # "Turn up the AC" means colder to some and warmer to others.
    if not (action.setting or action.vertical or state.state == "heat"):
        return []
    step: float = (
        action.direction * (2 if unit == "°F" else 1) * (2 if action.amount == "much" else 1)
    )
    if action.number is not None:
        step = round(TemperatureDeltaConverter.convert(_step(action), said, unit), 1)
    return [(settings.set_temperature, {"temperature_step": step})]


def _switch_on(action: Action, state: State) -> VerbCalls:
    """Return a call to turn it on first, for "turn on the AC at 22 degrees"."""
    return [(_ON, {})] if action.act and state.state == "off" else []


_SETTERS: dict[str, Callable[[Action, State], VerbCalls]] = {
    "light": _light,
    "fan": _fan,
    "media_player": _player,
    "cover": _cover,
    "valve": _cover,
    "humidifier": _humidifier,
    "number": _number,
    "input_number": _number,
}
_OWN_UNITS = ("light", "fan", "number", "input_number")
