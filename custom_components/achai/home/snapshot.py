"""Snapshots of an entity's settings, for undo. They are small, as each call stores two."""

from collections.abc import Iterable

from homeassistant.core import HomeAssistant, State

from ..agent.encoding import Json

CONTEXT = "context"
"""The key of the command's context id, in a snapshot taken before the device had reported."""

SWITCHED = ("automation", "group", "input_boolean", "remote", "siren", "switch")
NUMBERS = ("number", "input_number")
TEXTS = ("text", "input_text")
SELECTS = ("select", "input_select")

_ATTRIBUTES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((*SWITCHED, *NUMBERS, *TEXTS, *SELECTS), ()),
    **dict.fromkeys(("alarm_control_panel", "lawn_mower", "lock"), ()),
    "climate": (
        *("temperature", "target_temp_low", "target_temp_high", "humidity"),
        *("fan_mode", "preset_mode", "swing_mode"),
    ),
    "cover": ("current_position", "current_tilt_position"),
    "fan": ("percentage", "preset_mode", "oscillating", "direction"),
    "humidifier": ("humidity", "mode"),
    "light": ("brightness", "effect"),
    "media_player": ("volume_level", "is_volume_muted", "source", "sound_mode", "shuffle"),
    "vacuum": ("fan_speed",),
    "valve": ("current_position",),
    "water_heater": ("temperature",),
}
# A light works out the other forms of its colour from the one that it is in.
COLOURS = {"color_temp": "color_temp_kelvin"} | {
    mode: f"{mode}_color" for mode in ("hs", "xy", "rgb", "rgbw", "rgbww")
}


def snapshot(state: State | None) -> Json:
    """Return the settings, or nothing where they are not known or cannot be set."""
    if state is None or (keys := _ATTRIBUTES.get(state.domain)) is None:
        return {}
    attributes = state.attributes
    if state.state in ("unavailable", "unknown") or attributes.get("assumed_state"):
        return {}
    settings: Json = {"state": state.state}
    for key in keys:
        if (value := attributes.get(key)) is not None:
            settings[key] = value
    if (colour := COLOURS.get(attributes.get("color_mode", ""))) and attributes.get(colour):
        settings[colour] = attributes[colour]
    return settings


def snapshots(hass: HomeAssistant, entity_ids: Iterable[str]) -> Json:
    """Return the settings of each."""
    return {entity_id: snapshot(hass.states.get(entity_id)) for entity_id in entity_ids}
