"""What the last turn of a chat did, read from its calls, whether a reflex or a model made them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..agent.encoding import Json
from ..agent.messages import AssistantMessage, Call, Message, ToolMessage, UserMessage
from ..agent.toolbox import UNDO
from ..agent.turn import Turn
from ..home.catalog import Catalog
from ..home.target import SLOTS
from ..home.verbs import media, motion, power, settings
from .actions import Action

RECENT_SECONDS = 180
"""How long a sentence may refer to the last turn."""

type History = Sequence[Sequence[Message]]

_MOST_SENTENCES = 10
_SWITCHING = (power.turn_on.name, power.turn_off.name)
# What "on" and "off" were called, so that "lock" is never carried over to a door as "open".
_ON_AND_OFF = {"lock": ("lock", "unlock"), "cover": ("open", "close"), "valve": ("open", "close")}
_ACTS = {
    power.toggle.name: "toggle",
    media.pause.name: "pause",
    media.unpause.name: "resume",
    media.next_track.name: "next",
    media.previous_track.name: "previous",
    media.mute.name: "mute",
    media.unmute.name: "unmute",
    motion.stop.name: "stop",
    motion.start.name: "clean",
    motion.dock.name: "dock",
}
_NUMBERS = {
    "brightness": Action(setting="brightness", unit="percent"),
    "volume": Action(setting="volume", unit="percent"),
    "volume_level": Action(setting="volume", unit="percent"),
    "position": Action(setting="position", unit="percent"),
    "percentage": Action(setting="speed", unit="percent"),
    "humidity": Action(setting="humidity", unit="percent"),
    "temperature": Action(setting="temperature"),
}
_SETTERS = frozenset(
    verb.name
    for verb in (
        *(settings.light_set, settings.set_temperature, settings.set_mode, settings.set_fan_mode),
        *(settings.fan_speed, settings.set_humidity, motion.set_position),
        *(media.set_volume, media.change_volume),
    )
)


@dataclass(frozen=True, slots=True)
class LastTurn:
    """Empty if the chat is new, or has been idle for too long."""

    sentences: tuple[str, ...] = ()
    """What the user said, the latest first."""
    ids: frozenset[str] = frozenset()
    """The entities that it was about, if they were one thing or one set of things."""
    action: Action | None = None
    """What was done to all of them, if that was one thing."""
    acted: bool = False
    """It called more than lookups."""


def recent_history(turn: Turn) -> History:
    """Return the earlier turns, or none if a sentence cannot refer to the last of them."""
    is_fresh = time.time() - turn.chat.updated < RECENT_SECONDS and not turn.request.earlier
    return turn.history if is_fresh else ()


def calls_in(messages: Sequence[Message]) -> list[tuple[Call, ToolMessage]]:
    """Return a turn's calls that did not fail, with their results."""
    calls = {c.id: c for m in messages if isinstance(m, AssistantMessage) for c in m.calls}
    return [
        (calls[m.call_id], m)
        for m in messages
        if isinstance(m, ToolMessage) and not m.error and m.call_id in calls
    ]


def read_last_turn(history: History, catalog: Catalog) -> LastTurn:
    """Return what the last of these turns did."""
    if not history:
        return LastTurn()
    firsts = (turn[0] for turn in reversed(history[-_MOST_SENTENCES:]) if turn)
    sentences = tuple(first.text for first in firsts if isinstance(first, UserMessage))
    calls = [each for each in calls_in(history[-1]) if each[1].tool != "tools__search"]
    looks = [each for each in calls if each[1].tool.endswith("GetLiveContext")]
    acts = [each for each in calls if each not in looks]
    acts = [each for each in acts if each[1].tool != UNDO] or acts  # As in "no, the hall light".
    # A model may look at every light and speak of two.
    subjects = {
        result.targets for call, result in acts or looks if acts or "name" in call.arguments
    }
    ids = frozenset(id_ for targets in subjects for id_ in targets)
    if not ids <= catalog.entities.keys():
        return LastTurn(sentences, acted=bool(acts))
    actions: dict[str, Action | None] = {}
    for call, result in acts:
        for id_ in result.targets:
            if before := actions.get(id_, Action()):
                actions[id_] = _with_call(before, result.tool, call.arguments, id_)
    distinct = set(actions.values())
    action = distinct.pop() if len(distinct) == 1 and all(subjects) else None
    return LastTurn(
        sentences, ids if action or len(subjects) == 1 else frozenset(), action, bool(acts)
    )


def _with_call(action: Action, tool: str, arguments: Json, entity_id: str) -> Action | None:
    """Add one call to what was done to an entity. None if no one action can say it all."""
    domain = entity_id.partition(".")[0]
    if tool in _SWITCHING or tool in _ACTS:
        act = _ACTS.get(tool) or _ON_AND_OFF.get(domain, ("on", "off"))[_SWITCHING.index(tool)]
        is_one = action == Action()
        return Action(act, frozenset({act}), electric=act in ("on", "off")) if is_one else None
    if tool not in _SETTERS or action.act not in ("", "on"):
        return None
    for key, value in arguments.items():
        if key in SLOTS or value in (None, ""):
            continue
        if key == "color":
            action = replace(action, colour=str(value))
        elif key == "hvac_mode":
            action = replace(action, mode=str(value))
        elif key == "fan_mode" and not action.has_value:
            action = replace(action, setting="speed", mode=str(value))
        elif action.setting or not (number := _number(key, value, domain)):
            return None
        else:
            act = "" if number.direction else action.act
            action = replace(number, act=act, colour=action.colour, mode=action.mode)
    return action if action.has_value else None


def _number(key: str, value: object, domain: str) -> Action | None:
    """Return the action that sets an argument, or for one such as `volume_step`, changes it."""
    name = key.removesuffix("_step")
    if (name, domain) == ("temperature", "light"):
        action = Action(setting="kelvin", unit="kelvin")
    elif name == "position" and domain in ("light", "fan"):
        action = _NUMBERS["brightness" if domain == "light" else "percentage"]
    elif name in _NUMBERS:
        action = _NUMBERS[name]
    else:
        return None
    if value in ("up", "down"):
        return replace(action, unit="", direction=1 if value == "up" else -1)
    try:
        number = float(str(value))
    except ValueError:
        return None
    if name == key:
        return replace(action, number=number)
    return replace(action, number=abs(number), direction=1 if number > 0 else -1)
