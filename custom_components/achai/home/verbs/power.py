"""On and off, with what they mean for each kind of device."""

from homeassistant.components.climate.const import ClimateEntityFeature
from homeassistant.components.media_player.const import MediaPlayerEntityFeature
from homeassistant.core import State

from ..steps import Step
from . import media, motion
from .verb import has, is_in, verb

_SWITCHED = (
    "automation",
    "fan",
    "humidifier",
    "input_boolean",
    "light",
    "remote",
    "siren",
    "switch",
)
_DOMAINS = (
    "button climate cover group input_button lawn_mower lock media_player scene script vacuum "
    f"valve water_heater {' '.join(_SWITCHED)}"
)
_OFF = frozenset({"off", "standby", "closed", "closing", "unlocked", "docked", "unknown"})
_SLOTS = "name area floor domain"


def _is_on(state: State) -> bool:
    return state.state not in _OFF


def _switches(group: State) -> bool:
    """Return whether HA's generic on and off reach every member. They skip covers and locks."""
    domains = {str(member).partition(".")[0] for member in group.attributes.get("entity_id", ())}
    return not domains & {"cover", "valve", "lock", "vacuum", "lawn_mower"}


@verb("intent__HassTurnOn", _DOMAINS, _SLOTS, core=True)
def turn_on(state: State) -> Step | None:
    """Turn on, open, lock, start, press or activate."""
    match state.domain:
        case "cover" | "valve":
            return motion.move(state, 100)
        case "lock":
            return Step("lock", "lock", is_in("locked"))
        case "button" | "input_button":
            return Step("press", "press")
        case "scene":
            return Step("turn_on", "activate")
        case "script":
            return Step("turn_on", "start")
        case "group" if _switches(state):
            return Step("homeassistant.turn_on", "turn_on", _is_on)
        case "vacuum" | "lawn_mower":
            return motion.start.step(state)
        case "media_player" if not has(state, MediaPlayerEntityFeature.TURN_ON):
            return media.unpause.step(state)
        case "climate" if state.state != "off" and state.state in _modes(state):
            return _set_mode("turn_on", state.state)  # HA's own would go from cooling to heating.
        case "climate" if not has(state, ClimateEntityFeature.TURN_ON):
            modes = [mode for mode in _modes(state) if mode != "off"]
            return _set_mode("turn_on", modes[0]) if len(modes) == 1 else None
    if state.domain in (*_SWITCHED, "climate", "media_player", "water_heater"):
        return Step("turn_on", "turn_on", _is_on)
    return None


@verb("intent__HassTurnOff", _DOMAINS, _SLOTS, core=True)
def turn_off(state: State) -> Step | None:
    """Turn off, close or unlock."""
    match state.domain:
        case "cover" | "valve":
            return motion.move(state, 0)
        case "lock":
            return Step("unlock", "unlock", is_in("unlocked", "open"))
        case "group" if _switches(state):
            return Step("homeassistant.turn_off", "turn_off", is_in("off"))
        case "vacuum" | "lawn_mower":
            return motion.dock.step(state) or motion.stop.step(state)
        case "media_player" if not has(state, MediaPlayerEntityFeature.TURN_OFF):
            return media.pause.step(state)
        case "climate" if not has(state, ClimateEntityFeature.TURN_OFF):
            can = "off" in _modes(state)
            return _set_mode("turn_off", "off") if can else None
    if state.domain in (*_SWITCHED, "climate", "media_player", "script", "water_heater"):
        return Step("turn_off", "turn_off", is_in("off", "standby"))
    return None


@verb("intent__HassToggle", _DOMAINS, _SLOTS)
def toggle(state: State) -> Step | None:
    """Turn on what is off, and off what is on."""
    return (turn_off if _is_on(state) and state.domain != "scene" else turn_on).step(state)


def _modes(climate: State) -> list[str]:
    return list(climate.attributes.get("hvac_modes", ()))


def _set_mode(said: str, mode: str) -> Step:
    return Step("set_hvac_mode", said, is_in(mode), {"hvac_mode": str(mode)})
