"""Media players."""

from typing import Annotated, Any, Literal

from homeassistant.components.media_player.const import MediaPlayerEntityFeature as Feature
from homeassistant.core import State

from ...agent.tool import ToolError
from ..steps import Step
from . import motion
from .verb import Change, equals, has, is_in, near, verb

_PLAYER = "media_player"
_SILENT = is_in("paused", "idle", "off", "standby", "on")
_VOLUME_STEP = 10


def _can(state: State, feature: int) -> bool:
    return state.domain == _PLAYER and has(state, feature)


@verb("media_player__HassMediaPause", _PLAYER, "name area", active="playing buffering", core=True)
def pause(state: State) -> Step | None:
    """Pause a media player."""
    if state.domain in ("vacuum", "lawn_mower"):
        return motion.halt(state)
    if _can(state, Feature.PAUSE):
        return Step("media_pause", "pause", _SILENT)
    return Step("media_stop", "stop", _SILENT) if _can(state, Feature.STOP) else None


@verb("media_player__HassMediaUnpause", _PLAYER, "name area", active="paused", core=True)
def unpause(state: State) -> Step | None:
    """Resume a media player."""
    if state.domain in ("vacuum", "lawn_mower"):
        return motion.start.step(state)
    playing = is_in("playing", "buffering")
    return Step("media_play", "resume", playing) if _can(state, Feature.PLAY) else None


@verb("media_player__HassMediaNext", _PLAYER, "name area", active="playing")
def next_track(state: State) -> Step | None:
    """Skip to the next track."""
    return Step("media_next_track", "next") if _can(state, Feature.NEXT_TRACK) else None


@verb("media_player__HassMediaPrevious", _PLAYER, "name area", active="playing")
def previous_track(state: State) -> Step | None:
    """Go back to the previous track."""
    return Step("media_previous_track", "previous") if _can(state, Feature.PREVIOUS_TRACK) else None


@verb("media_player__HassSetVolume", _PLAYER, "name area volume_level", active="playing", core=True)
def set_volume(
    state: State, volume_level: Annotated[int, "Percent", {"minimum": 0, "maximum": 100}]
) -> Step | None:
    """Set a media player's volume."""
    if not _can(state, Feature.VOLUME_SET):
        return None
    level = volume_level / 100
    reached = near("volume_level", level, 0.009)
    return Step("volume_set", "volume", reached, {"volume_level": level}, f"{volume_level}%")


@verb("media_player__HassSetVolumeRelative", _PLAYER, "name area volume_step", active="playing")
def change_volume(state: State, volume_step: Literal["up", "down"] | Change) -> Step | None:
    """Turn the volume up or down, or change it by a percentage."""
    steps: dict[object, int] = {"up": _VOLUME_STEP, "down": -_VOLUME_STEP}
    change = steps.get(volume_step) or int(volume_step)
    now = state.attributes.get("volume_level")
    if _can(state, Feature.VOLUME_SET) and isinstance(now, int | float):
        return set_volume.step(state, min(100, max(0, round(now * 100) + change)))
    if volume_step in steps and _can(state, Feature.VOLUME_STEP | Feature.VOLUME_SET):
        return Step(f"volume_{volume_step}", f"turn_{volume_step}")
    return None


@verb("media_player__HassMediaPlayerMute", _PLAYER, "name area", active="playing")
def mute(state: State, is_volume_muted: Any = None) -> Step | None:
    """Mute a media player."""
    if str(is_volume_muted).casefold() in ("false", "off", "0", "no"):
        raise ToolError("To unmute, call media_player__HassMediaPlayerUnmute.")
    return _muting(state, muted=True) or set_volume.step(state, 0)


@verb("media_player__HassMediaPlayerUnmute", _PLAYER, "name area", active="playing")
def unmute(state: State, is_volume_muted: Any = None) -> Step | None:
    """Unmute a media player."""
    return _muting(state, muted=False)


def _muting(state: State, *, muted: bool) -> Step | None:
    if not _can(state, Feature.VOLUME_MUTE):
        return None
    said = "mute" if muted else "unmute"
    return Step("volume_mute", said, equals("is_volume_muted", muted), {"is_volume_muted": muted})


@verb("media_player__HassMediaSearchAndPlay", _PLAYER, "name area search_query", single=True)
def search_and_play(state: State, search_query: str, media_class: str | None = None) -> Step | None:
    """Search for music or other media, and play the first result."""
    if not (_can(state, Feature.SEARCH_MEDIA) and _can(state, Feature.PLAY_MEDIA)):
        return None
    data = {"search_query": search_query} | ({"media_class": media_class} if media_class else {})
    return Step("HassMediaSearchAndPlay", "play", None, data, search_query)
