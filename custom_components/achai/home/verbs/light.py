"""Brightness and colour."""

from collections.abc import Callable
from typing import Annotated

from homeassistant.core import State
from homeassistant.util import color as color_util

from ...agent.encoding import Json
from ...agent.tool import ToolError
from ..steps import Step
from .verb import Change, Percent, check_range, is_in, near, verb

_COLOUR_MODES = frozenset({"hs", "xy", "rgb", "rgbw", "rgbww"})
_WHITES = {"warm white": 2700, "white": 4000, "cool white": 6000, "daylight": 6000}


@verb("light__HassLightSet", "light", "name area floor brightness color temperature")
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
    coloured = bool(modes & _COLOUR_MODES)
    if not name or (name in _WHITES and (name != "white" or not coloured)):
        if not coloured and "color_temp" not in modes:
            return None
        low = state.attributes.get("min_color_temp_kelvin") or 1500
        high = state.attributes.get("max_color_temp_kelvin") or 9000
        kelvin = kelvin or min(high, max(low, _WHITES[name]))
        check_range(kelvin, low, high)
        reached = near("color_temp_kelvin", kelvin, 100) if "color_temp" in modes else is_in("on")
        return {"color_temp_kelvin": kelvin}, reached, name or f"{kelvin} K"
    try:
        rgb = color_util.color_name_to_rgb(name)
    except ValueError:
        raise ToolError(f"{name[:40]} is not a CSS color name.") from None
    hue, saturation = color_util.color_RGB_to_hs(*rgb)

    def shows(state: State) -> bool:  # Lamps render a colour only roughly.
        now = state.attributes.get("hs_color")
        if not now or abs(now[1] - saturation) > 25:
            return False
        return saturation < 10 or abs((now[0] - hue + 180) % 360 - 180) <= 12

    return ({"rgb_color": list(rgb)}, shows, name) if coloured else None
