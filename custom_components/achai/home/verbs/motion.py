"""Things that move: covers, valves, vacuums and mowers."""

from homeassistant.components.cover.const import CoverEntityFeature
from homeassistant.components.lawn_mower.const import LawnMowerEntityFeature
from homeassistant.components.vacuum.const import VacuumEntityFeature
from homeassistant.core import State

from ..steps import Step
from . import settings
from .verb import Change, Percent, has, is_in, near, verb


def move(state: State, position: int) -> Step | None:
    """Open, close or position a cover or a valve. Their features have the same numbers."""
    if _only_tilts(state):
        return _tilt(state, position)
    domain = state.domain
    positioned = has(state, CoverEntityFeature.SET_POSITION)
    there = near("current_position", position, 2)
    if position == 100 and has(state, CoverEntityFeature.OPEN):
        return Step(f"open_{domain}", "open", there if positioned else is_in("open"))
    if position == 0 and has(state, CoverEntityFeature.CLOSE):
        return Step(f"close_{domain}", "close", is_in("closed"))
    if not positioned:
        return None
    said = {0: "close", 100: "open"}.get(position, "set")
    return Step(f"set_{domain}_position", said, there, {"position": position}, f"{position}%")


def _only_tilts(state: State) -> bool:
    travels = CoverEntityFeature.OPEN | CoverEntityFeature.CLOSE | CoverEntityFeature.SET_POSITION
    return state.domain == "cover" and not has(state, travels)


def _tilt(state: State, position: int) -> Step | None:
    """Open, close or set a blind whose slats turn, but which does not go up or down."""
    reports = state.attributes.get("current_tilt_position") is not None
    there = near("current_tilt_position", position, 2) if reports else None
    if position == 100 and has(state, CoverEntityFeature.OPEN_TILT):
        # Some slats are fully open at 50, so any change may be the right one.
        return Step("open_cover_tilt", "open")
    if position == 0 and has(state, CoverEntityFeature.CLOSE_TILT):
        return Step("close_cover_tilt", "close", there)
    if not has(state, CoverEntityFeature.SET_TILT_POSITION):
        return None
    said = {0: "close", 100: "open"}.get(position, "set")
    return Step("set_cover_tilt_position", said, there, {"tilt_position": position}, f"{position}%")


@verb("intent__HassSetPosition", "cover valve", "name area position", needs="position", core=True)
def set_position(
    state: State, position: Percent | None = None, position_step: Change | None = None
) -> Step | None:
    """Set how far a cover or valve is open, in percent."""
    if position is None:
        now = state.attributes.get(
            "current_tilt_position" if _only_tilts(state) else "current_position"
        )
        if position_step is None or not isinstance(now, int | float):
            return None
        position = min(100, max(0, round(now + position_step)))
    if state.domain == "light":
        return settings.light_set.step(state, brightness=position)
    if state.domain == "fan":
        return settings.fan_speed.step(state, percentage=position)
    return move(state, position) if state.domain in ("cover", "valve") else None


@verb(
    "intent__HassStopMoving",
    "cover valve vacuum lawn_mower",
    "name area domain",
    active="opening closing cleaning mowing returning",
)
def stop(state: State) -> Step | None:
    """Stop a cover, valve, vacuum or mower."""
    match state.domain:
        case "cover" | "valve" if has(state, CoverEntityFeature.STOP):
            return Step(f"stop_{state.domain}", "stop")
        case "cover" if has(state, CoverEntityFeature.STOP_TILT):
            return Step("stop_cover_tilt", "stop")
        case "vacuum" if has(state, VacuumEntityFeature.STOP):
            return Step("stop", "stop", is_in("idle", "docked", "paused"))
        case "lawn_mower" if has(state, LawnMowerEntityFeature.STOP):
            return Step("stop", "stop", is_in("idle", "docked", "paused"))
        case "vacuum" | "lawn_mower":
            return halt(state) or dock.step(state)
    return None


def halt(state: State) -> Step | None:
    """Pause a vacuum or a mower."""
    feature = VacuumEntityFeature if state.domain == "vacuum" else LawnMowerEntityFeature
    if not has(state, feature.PAUSE):
        return None
    return Step("pause", "pause", is_in("paused", "idle", "docked"))


@verb("vacuum__HassVacuumStart", "vacuum", "name", single=True)
def start(state: State) -> Step | None:
    """Start a vacuum."""
    if state.domain == "vacuum" and has(state, VacuumEntityFeature.START):
        return Step("start", "start", is_in("cleaning"))
    if state.domain == "lawn_mower" and has(state, LawnMowerEntityFeature.START_MOWING):
        return Step("start_mowing", "start", is_in("mowing"))
    return None


@verb("vacuum__HassVacuumReturnToBase", "vacuum", "name", active="cleaning paused")
def dock(state: State) -> Step | None:
    """Send a vacuum back to its base."""
    if state.domain == "vacuum" and has(state, VacuumEntityFeature.RETURN_HOME):
        return Step("return_to_base", "dock", is_in("returning", "docked"))
    if state.domain == "lawn_mower" and has(state, LawnMowerEntityFeature.DOCK):
        return Step("dock", "dock", is_in("returning", "docked"))
    return None


@verb("vacuum__HassVacuumCleanArea", "vacuum", "name area", single=True)
def clean_area(state: State, area: str) -> Step | None:
    """Have a vacuum clean one area."""
    if state.domain != "vacuum" or not has(state, VacuumEntityFeature.CLEAN_AREA):
        return None
    return Step("HassVacuumCleanArea", "clean", is_in("cleaning"), {"area": area}, area)


@verb("lawn_mower__HassLawnMowerStartMowing", "lawn_mower", "name", single=True)
def mow(state: State) -> Step | None:
    """Start a lawn mower."""
    return start.step(state)


@verb("lawn_mower__HassLawnMowerDock", "lawn_mower", "name", single=True)
def dock_mower(state: State) -> Step | None:
    """Send a lawn mower back to its dock."""
    return dock.step(state)
