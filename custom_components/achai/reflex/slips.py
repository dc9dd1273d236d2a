"""What a small model gets wrong where a large one may have its reasons, such as a second step.

A plain success ends a small model's turn, so a call that leaves the value out is a wrong action.
"""

from collections.abc import Sequence

from homeassistant.core import State

from ..agent.effects import Effect
from .gist import Mood, Part, Word
from .mismatch import Level, deed_of, is_against, level_of, mismatch

_SWITCHES = ("turn_on", "turn_off", "open", "close")
_HAS_LEVELS = ("light", "fan", "cover", "valve", "climate", "media_player")
_STARTS = ("", "on", "open", "close", "start")
_VAGUE = frozenset({"low", "medium", "high", "min"})
_EXACT, _ROUGH = 0.6, 25
_MODES = ("hvac_mode", "fan_mode")


def may_order(part: Part) -> bool:
    """Return whether a part that is no clear command still says a value or a way to go."""
    if part.mood is Mood.COMMAND or part.has("negation", "past", "relation", "condition"):
        return False
    if part.has("complaint"):
        return part.mood is Mood.REMARK
    says = gives_value(part) or (not part.act and part.has("direction"))
    return says and part.mood is Mood.UNCLEAR and not part.has("is")


def gives_value(part: Part) -> bool:
    """Return whether a part sets a value, so that switching on or opening is not enough."""
    words = [*part.words, Word(()), Word(())]
    return part.act in _STARTS and any(map(_is_value, words, words[1:], words[2:], strict=False))


def _is_value(word: Word, after: Word, then: Word) -> bool:
    if word.has("name", "place"):
        return False
    if word.has("number"):
        is_end = word.values("number") <= {"0", "100", "0.0", "100.0"}
        return not is_end and bool(after.values("unit") & {"percent", "degree", "°C", "°F"})
    if after.has("name", "kind", "part") and not after.has("setting", "in"):
        return False  # "The red lamp".
    if after.blocks or then.blocks:  # "Half an hour".
        return False
    is_mode = word.has("mode") and not word.values("mode") <= {"heat", "cool"}
    return is_mode or word.has("colour") or bool(word.values("level") & {"half", *_VAGUE})


def slip(part: Part, effect: Effect, state: State) -> str:
    """Return what the part asks for, in words for a model, if the effect is less or other."""
    if reason := mismatch(part, effect, state):
        return reason
    deed = deed_of(effect)
    if deed not in _SWITCHES or state.domain not in _HAS_LEVELS or part.has("complaint"):
        return ""
    if gives_value(part):
        return "a value, and this call sets none"
    ways = {way for word in part.verbs for way in word.values("direction")}
    if part.act or len(ways) != 1 or state.domain in ("cover", "valve"):
        return ""
    # "Crank up the fan" starts one that is off, and "the lights down" may put them out.
    if ways == {"up"} and deed == "turn_on" and state.state == "off":
        return ""
    is_step = deed == "turn_on" or ways == {"up"} or part.has("amount")
    return f"a step {ways.pop()}, and this call only switches" if is_step else ""


def is_as_planned(
    effect: Effect, planned: Sequence[Effect], state: State, parts: Sequence[Part], *, steps: bool
) -> bool:
    """Return whether an effect comes to one of the parser's. With `steps`, those are relative."""
    is_vague = any(part.values("level") & _VAGUE for part in parts)
    within = None if steps else _ROUGH if is_vague else _EXACT
    return any(_comes_to(effect, wanted, state, within) for wanted in planned)


def _comes_to(effect: Effect, wanted: Effect, state: State, within: float | None) -> bool:
    if effect.same_as(wanted):
        return True
    if deed_of(wanted) or not wanted.data:
        return not is_against(deed_of(wanted), effect, state)
    if its := level_of(wanted, state):
        level = level_of(effect, state)
        return _is_near(level, its, within, switches=bool(deed_of(effect)))
    is_same_mode = all(effect.data.get(key) == wanted.data.get(key) for key in _MODES)
    return bool(effect.data) and effect.action == wanted.action and is_same_mode


def _is_near(level: Level | None, wanted: Level, within: float | None, *, switches: bool) -> bool:
    setting, value, now = wanted
    if not level or level[0] != setting:
        return False
    if within is not None:
        return abs(level[1] - value) <= (_EXACT if switches else within)
    if switches or now is None:
        return not switches or level[1] == value
    return level[1] == value or (level[1] - now) * (value - now) > 0
