"""From a wish and one device to the calls that carry it out."""

from collections.abc import Callable

from homeassistant.core import State
from homeassistant.util.unit_conversion import TemperatureConverter, TemperatureDeltaConverter

from ..agent.encoding import Json
from ..home.verbs import media, motion, power, settings
from ..home.verbs.verb import Verb
from .actions import Wish

type Orders = list[tuple[Verb, Json]]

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
        "lock": {"lock": _ON},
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
_STEPS = {"little": 10, "": 20, "some": 20, "much": 40}
_PERCENT = {"max": 100, "half": 50, "medium": 50}
_RAISED = frozenset({"blind", "shade", "shutter"})


def implied_domain(wish: Wish) -> str:
    """Return what the wish is about by itself, as "louder" is about a player."""
    if wish.sets or wish.setting:
        subject = wish.setting or ("colour" if wish.colour else "mode" if wish.mode else "")
    else:
        subject = next((act for act in ("clean", "mow", "water") if act in wish.about), "")
        subject = subject or ("play" if "play" in wish.about else wish.act)
    return _DOMAINS_OF.get(subject, "").partition(" ")[0]


def domains_of(wish: Wish) -> set[str]:
    """Return the domains that a mention may mean, whether or not each device is able."""
    if wish.setting:
        return set(_DOMAINS_OF.get(wish.setting, "").split())
    if wish.colour or wish.mode or (len(wish.about) > 1 and implied_domain(wish)):
        return {implied_domain(wish)}
    if wish.sets:
        return {*_SETTERS, "climate", "water_heater"}
    # "Close the door" must not find the garage only because a lock cannot close.
    return {*_ACTS[wish.act], *(("lock",) if wish.act == "close" else ())}


def active_states(wish: Wish) -> frozenset[str]:
    """Return the states of the player or robot that is most likely meant."""
    if wish.act in ("resume", "play"):
        return frozenset({"paused"})
    if wish.act in ("on", "open", "start", "clean", "mow"):
        return frozenset()
    awake = () if wish.act in ("pause", "stop", "next", "previous") else ("on",)
    return frozenset({"playing", "cleaning", "mowing", *awake})


def orders_for(wish: Wish, state: State, temperature_unit: str) -> Orders:
    """Return the calls, or none if the wish means nothing for this device."""
    if not wish.sets:
        verb = _ACTS[wish.act].get(state.domain)
        return [(verb, {})] if verb else []
    if state.domain in ("climate", "water_heater"):
        return _climate(wish, state, temperature_unit)
    plain = wish.unit in ("", "percent") and not wish.mode and not wish.colour
    return _SETTERS[state.domain](wish, state) if plain or state.domain in _OWN_UNITS else []


def _percent(wish: Wish, **levels: float) -> float | None:
    return wish.number if wish.number is not None else (_PERCENT | levels).get(wish.level)


def _step(wish: Wish, scale: float = 1) -> float:
    return wish.way * (_STEPS[wish.amount] * scale if wish.number is None else wish.number)


def _light(wish: Wish, state: State) -> Orders:
    values: Json = {"color": wish.colour} if wish.colour else {}
    if wish.setting == "kelvin":
        if wish.number is None or wish.way or wish.unit == "percent" or wish.number < 1000:
            return []
        values["temperature"] = wish.number
    elif wish.way:
        values["brightness_step"] = _step(wish)
    elif wish.level in ("low", "high"):
        values["brightness"] = {"low": 20, "high": 100}[wish.level]
    elif (percent := _percent(wish, min=1)) is not None:
        values["brightness"] = percent
    return [(settings.light_set, values)] if values else []


def _fan(wish: Wish, state: State) -> Orders:
    notch = state.attributes.get("percentage_step") or 1
    if wish.unit == "notch":
        if notch < 10 or wish.number is None:  # A stepless fan has no third speed.
            return []
        percent: float | None = int(wish.number * notch + 0.01)
        key = "percentage_step" if wish.way else "percentage"
        return [(settings.fan_speed, {key: (percent or 0) * (wish.way or 1)})]
    if not wish.unit and 0 < (wish.number or 0) <= 10:  # Percent, or a notch?
        return []
    if wish.way:
        return [(settings.fan_speed, {"percentage_step": _step(wish)})]
    percent = _percent(wish, min=int(max(notch, 1)), low=25, high=100)
    return [] if percent is None else [(settings.fan_speed, {"percentage": percent})]


def _player(wish: Wish, state: State) -> Orders:
    if wish.way:
        step = {1: "up", -1: "down"}[wish.way] if wish.number is None else _step(wish)
        return [(media.change_volume, {"volume_step": step})]
    # "Set the TV to 5" may be a channel.
    if (percent := _percent(wish)) is None or not (wish.setting or wish.unit or wish.level):
        return []
    return [(media.set_volume, {"volume_level": percent})]


def _cover(wish: Wish, state: State) -> Orders:
    if not wish.way:
        percent = _percent(wish, min=0)
        return [] if percent is None else [(motion.set_position, {"position": percent})]
    # An awning or a screen opens downwards.
    if wish.setting != "position" and state.attributes.get("device_class") not in _RAISED:
        return []
    if wish.amount or wish.number is not None:
        return [(motion.set_position, {"position_step": _step(wish)})]
    return [(_ON if wish.way > 0 else _OFF, {})]


def _humidifier(wish: Wish, state: State) -> Orders:
    if wish.number is None or wish.way:
        return []
    return [*_switch_on(wish, state), (settings.set_humidity, {"humidity": wish.number})]


def _number(wish: Wish, state: State) -> Orders:
    unit = state.attributes.get("unit_of_measurement") or ""
    units = {"", unit, *("percent",) * (unit == "%"), *("degree",) * unit.startswith("°")}
    fits = wish.unit in units and not (wish.way or wish.act or wish.mode or wish.colour)
    return (
        [(settings.set_value, {"value": wish.number})] if fits and wish.number is not None else []
    )


def _climate(wish: Wish, state: State, unit: str) -> Orders:
    if wish.setting == "speed":
        speed = {"max": "high", "min": "low", "half": "medium"}.get(wish.level, wish.level)
        return (
            [(settings.set_fan_mode, {"fan_mode": speed or wish.mode})]
            if speed or wish.mode
            else []
        )
    if wish.level or wish.colour or wish.unit == "percent":
        return []
    if wish.mode and (wish.way or wish.act in ("off", "close", "stop")):
        # "Turn off the heating" is not about a unit that is cooling.
        if state.state not in (wish.mode, "off") or (wish.way and wish.mode != "heat"):
            return []
        return _temperature(wish, state, unit) if wish.way else [(_OFF, {})]
    orders = _switch_on(wish, state)
    if mode := wish.mode:
        if mode == "auto" and mode not in state.attributes.get("hvac_modes", ()):
            mode = "heat_cool"
        orders = [(settings.set_mode, {"hvac_mode": mode})]
        if wish.number is None:
            return orders
    return [*orders, *setting] if (setting := _temperature(wish, state, unit)) else []


def _temperature(wish: Wish, state: State, unit: str) -> Orders:
    said = wish.unit if wish.unit.startswith("°") else unit
    if not wish.way:
        degrees = TemperatureConverter.convert(wish.number or 0, said, unit)
        if said != unit:  # Thermostats take whole °F and half °C.
            degrees = round(degrees) if unit == "°F" else round(degrees * 2) / 2
        return [(settings.set_temperature, {"temperature": degrees})]
    # "Turn up the AC" means colder to some and warmer to others.
    if not (wish.setting or wish.height or state.state == "heat"):
        return []
    step: float = wish.way * (2 if unit == "°F" else 1) * (2 if wish.amount == "much" else 1)
    if wish.number is not None:
        step = round(TemperatureDeltaConverter.convert(_step(wish), said, unit), 1)
    return [(settings.set_temperature, {"temperature_step": step})]


def _switch_on(wish: Wish, state: State) -> Orders:
    return [(_ON, {})] if wish.act and state.state == "off" else []


_SETTERS: dict[str, Callable[[Wish, State], Orders]] = {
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
