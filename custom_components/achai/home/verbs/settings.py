"""Verbs that set a value: brightness, colour, temperature, mode, speed, humidity or a number."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from homeassistant.components.climate.const import ClimateEntityFeature
from homeassistant.components.fan.const import FanEntityFeature
from homeassistant.core import State
from homeassistant.util import color as color_util

from ...agent.encoding import Json
from ...agent.tool import ToolError
from ..steps import Step
from .verb import Change, Percent, check_range, choice, equals, has, is_in, near, verb

_COLOUR_MODES = frozenset({"hs", "xy", "rgb", "rgbw", "rgbww"})
_WHITES = {"warm white": 2700, "white": 4000, "cool white": 6000, "daylight": 6000}
_KELVIN = re.compile(r"(\d{4,5}) ?°? ?(?:k|kelvins?)?")
_HEX = re.compile(r"(?:#|0x)?([0-9a-f]{6})|#([0-9a-f]{3})")
_RGB = re.compile(r"(?:rgb)? ?[(\[]? ?(\d{1,3}), ?(\d{1,3}), ?(\d{1,3}) ?[)\]]?")


@verb("light__HassLightSet", "light", "name area floor brightness color temperature", core=True)
def light_set(
    state: State,
    brightness: Annotated[Percent, "Percent"] | None = None,
    color: str | None = None,
    temperature: Annotated[int, "Kelvin", {"minimum": 0}] | None = None,
    brightness_step: Change | None = None,
) -> Step | None:
    """Set the brightness or color of lights."""
    if state.domain != "light":
        return None
    modes = set(state.attributes.get("supported_color_modes") or ())
    if brightness is None and brightness_step:
        if state.state == "off" and brightness_step < 0:
            return Step("turn_off", "turn_off", is_in("off"))
        now = (state.attributes.get("brightness") or 0) / 2.55
        # Dimming never switches a light off.
        brightness = min(100, max(1, round(now + brightness_step)))
    if brightness == 0:
        return Step("turn_off", "turn_off", is_in("off"))
    if brightness == 100 and modes <= {"onoff"} and not brightness_step:
        brightness = None
    if brightness and modes <= {"onoff"}:
        return None
    parts = [_colour(state, modes, color, temperature)] if color or temperature else []
    if brightness:
        reached = near("brightness", brightness * 2.55, 3)
        parts.append(({"brightness_pct": brightness}, reached, f"{brightness}%"))
    if not (settings := [part for part in parts if part]) and not parts:
        return Step("turn_on", "turn_on", is_in("on"))
    if len(settings) < len(parts):
        return None
    return Step(
        "turn_on",
        "set",
        lambda state: all(reached(state) for _, reached, _ in settings),
        {key: value for data, _, _ in settings for key, value in data.items()},
        " ".join(said for _, _, said in settings),
    )


def _colour(
    state: State, modes: set[str], color: str | None, kelvin: int | None
) -> tuple[Json, Callable[[State], bool], str] | None:
    name = (color or "").casefold().replace("_", " ").strip()
    if said := _KELVIN.fullmatch(name):
        name, kelvin = "", int(said[1])
    coloured = bool(modes & _COLOUR_MODES)
    if not name or (name in _WHITES and (name != "white" or not coloured)):
        if not coloured and "color_temp" not in modes:
            return None
        low = state.attributes.get("min_color_temp_kelvin") or 1500
        high = state.attributes.get("max_color_temp_kelvin") or 9000
        kelvin = kelvin or (min(high, max(low, _WHITES[name])) if name else 0)
        if low * 0.85 <= kelvin <= high * 1.15:  # HA's "candle light" is warmer than most lamps.
            kelvin = min(high, max(low, kelvin))
        check_range(kelvin, low, high)
        reached = near("color_temp_kelvin", kelvin, 100) if "color_temp" in modes else is_in("on")
        return {"color_temp_kelvin": kelvin}, reached, name or f"{kelvin} K"
    rgb = _rgb(name)
    hue, saturation = color_util.color_RGB_to_hs(*rgb)

    def shows(state: State) -> bool:  # Lamps render a colour only roughly.
        now = state.attributes.get("hs_color")
        if not now or abs(now[1] - saturation) > 25:
            return False
        return saturation < 10 or abs((now[0] - hue + 180) % 360 - 180) <= 12

    return ({"rgb_color": list(rgb)}, shows, name) if coloured else None


def _rgb(colour: str) -> tuple[int, ...]:
    if found := _HEX.fullmatch(colour):
        return tuple(bytes.fromhex(found[1] or "".join(digit * 2 for digit in found[2])))
    if (found := _RGB.fullmatch(colour)) and max(map(int, found.groups())) <= 255:
        return tuple(map(int, found.groups()))
    try:
        return color_util.color_name_to_rgb(colour)
    except ValueError:
        message = f"{colour[:40]} is not a CSS color name, or a color such as #ff8800 or 2700K."
        raise ToolError(message) from None


@verb(
    "climate__HassClimateSetTemperature",
    "climate",
    "name area temperature",
    single=True,
    needs="temperature",
    core=True,
)
def set_temperature(
    state: State, temperature: float | None = None, temperature_step: float | None = None
) -> Step | None:
    """Set a thermostat's target temperature."""
    attributes = state.attributes
    # Water heaters give this feature the same number.
    if state.domain not in ("climate", "water_heater") or not has(
        state, ClimateEntityFeature.TARGET_TEMPERATURE
    ):
        return None
    if temperature is None:
        if temperature_step is None or attributes.get("temperature") is None:
            return None
        temperature = round(attributes["temperature"] + temperature_step, 1)
    check_range(temperature, attributes.get("min_temp"), attributes.get("max_temp"))
    reached = near("temperature", temperature, (attributes.get("target_temp_step") or 0.5) / 2)
    return Step(
        "set_temperature", "set", reached, {"temperature": temperature}, f"{temperature:g}°"
    )


@verb("climate__HassClimateSetMode", "climate", "name area hvac_mode", single=True)
def set_mode(state: State, hvac_mode: str) -> Step | None:
    """Set a thermostat to one of its hvac_modes."""
    if state.domain != "climate" or not (mode := choice(state, "hvac_modes", hvac_mode)):
        return None
    return Step("set_hvac_mode", "set", is_in(mode), {"hvac_mode": mode}, mode)


@verb("climate__HassClimateSetFanMode", "climate", "name area fan_mode", single=True)
def set_fan_mode(state: State, fan_mode: str) -> Step | None:
    """Set the fan mode of a thermostat or air conditioner."""
    if state.domain != "climate" or not has(state, ClimateEntityFeature.FAN_MODE):
        return None
    if mode := choice(state, "fan_modes", fan_mode):
        return Step("set_fan_mode", "set", equals("fan_mode", mode), {"fan_mode": mode}, mode)
    # HA's handler knows the modes' names in every language.
    return Step("HassClimateSetFanMode", "set", None, {"fan_mode": fan_mode}, fan_mode)


@verb("fan__HassFanSetSpeed", "fan", "name area percentage", needs="percentage")
def fan_speed(
    state: State, percentage: Percent | None = None, percentage_step: Change | None = None
) -> Step | None:
    """Set a fan's speed in percent."""
    if state.domain != "fan":
        return None
    off = Step("turn_off", "turn_off", is_in("off"))
    if not has(state, FanEntityFeature.SET_SPEED):
        return {0: off, 100: Step("turn_on", "turn_on", is_in("on")), None: None}.get(percentage)
    notch = state.attributes.get("percentage_step") or 1
    if percentage is None:
        if not percentage_step:
            return None
        if state.state == "off" and percentage_step < 0:
            return off
        change = max(abs(percentage_step), notch) * (1 if percentage_step > 0 else -1)
        percentage = int(min(100, max(notch, (state.attributes.get("percentage") or 0) + change)))
    if percentage == 0:
        return off
    # HA rounds up to the next notch. Some fans report the percentage as it was asked for.
    notched = min(100, math.ceil(percentage / notch - 0.03) * notch)
    as_asked, as_notched = near("percentage", percentage, 1), near("percentage", notched, 1)

    def reached(now: State) -> bool:
        return as_asked(now) or as_notched(now)

    return Step("set_percentage", "set", reached, {"percentage": percentage}, f"{percentage}%")


@verb("humidifier__HassHumidifierSetpoint", "humidifier", "name humidity", single=True)
def set_humidity(state: State, humidity: Percent) -> Step | None:
    """Set a humidifier's target humidity."""
    if state.domain != "humidifier":
        return None
    check_range(
        humidity, state.attributes.get("min_humidity"), state.attributes.get("max_humidity")
    )
    return Step(
        "set_humidity", "set", near("humidity", humidity, 2), {"humidity": humidity}, f"{humidity}%"
    )


@verb("humidifier__HassHumidifierMode", "humidifier", "name mode", single=True)
def set_humidifier_mode(state: State, mode: str) -> Step | None:
    """Set a humidifier's mode."""
    if state.domain != "humidifier" or not (known := choice(state, "available_modes", mode)):
        return None
    return Step("set_mode", "set", equals("mode", known), {"mode": known}, known)


@verb("number__set_value", "number input_number", "name value")
def set_value(state: State, value: float) -> Step | None:
    """Set a number entity."""
    if state.domain not in ("number", "input_number"):
        return None
    check_range(value, state.attributes.get("min"), state.attributes.get("max"))

    def reached(now: State) -> bool:
        with suppress(ValueError):
            return float(now.state) == value
        return False

    said = f"{value:g} {state.attributes.get('unit_of_measurement') or ''}".strip()
    return Step("set_value", "set", reached, {"value": value}, said)
