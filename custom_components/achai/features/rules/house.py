"""House rules at the gate: what an effect does to each device it reaches, and what forbids that."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from math import inf, nan
from typing import Any

from homeassistant.components.media_player.const import MediaPlayerEntityFeature
from homeassistant.const import WEEKDAYS
from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import condition
from homeassistant.helpers import config_validation as cv
from homeassistant.util import dt as dt_util

from ...agent.effects import Effect
from ...agent.phrasebook import phrasebook_in
from ...agent.policy import ANY, Objection
from ...agent.request import Caller, Request
from ...ha_compat.scripts import wrapped_switch
from ...home.expand import EntityCall, all_members, inner_calls
from ...home.index import Home, HomeIndex
from ...home.steps import spoken_name
from ...home.verbs.verb import has
from ...language import translate
from .rule import SUN_EVENTS, Begins, HouseRule, Kept, Period, Rule, Situation, Tell
from .running.triggers import condition_config
from .wording import describe

_LOGGER = logging.getLogger(__name__)

TOPIC = "rules_managing"
WATCH = "rules__watch"

_ON, _OFF = "on", "off"
_AT_REST = frozenset({"off", "standby", "closed", "unlocked", "docked", "disarmed"})
_STOPS = frozenset("turn_off unlock open alarm_disarm return_to_base dock stop pause".split())
_STARTS = frozenset(
    "turn_on lock press trigger start start_mowing clean_spot clean_area HassVacuumCleanArea "
    "play_media media_play media_play_pause HassMediaSearchAndPlay select_source join".split()
)
# These leave a device that is off as it is. Any other action may wake it.
_QUIET = (
    *("stop_", "volume_", "media_pause", "media_stop", "locate", "unjoin", "set_temperature"),
    *("set_humidity", "set_fan_mode", "set_swing", "HassClimateSetFanMode", "decrease_speed"),
)
_MODES = ("hvac_mode", "operation_mode")
# For each setting: its attribute, and that attribute's value for 1% or 1°.
_ATTRIBUTES = {
    "temperature": ("temperature", 1),
    "brightness": ("brightness", 2.55),
    "volume": ("volume_level", 0.01),
    "position": ("current_position", 1),
    "speed": ("percentage", 1),
    "humidity": ("humidity", 1),
}
# For each field of an action: the setting, and the field's value for 1% or 1°.
_FIELDS = {
    **dict.fromkeys(("temperature", "target_temp_low", "target_temp_high"), ("temperature", 1)),
    **dict.fromkeys(("brightness", "brightness_step", "white"), ("brightness", 2.55)),
    **dict.fromkeys(("brightness_pct", "brightness_step_pct"), ("brightness", 1)),
    "volume_level": ("volume", 0.01),
    "percentage": ("speed", 1),
    "humidity": ("humidity", 1),
}
_STEPS: dict[str, tuple[str, float]] = {
    "volume_up": ("volume", 10),
    "volume_down": ("volume", -10),
    "increase_speed": ("speed", 1),
    "decrease_speed": ("speed", -1),
    "brightness_increase": ("brightness", 10),
    "brightness_decrease": ("brightness", -10),
}
_NUMBER = "value"
"""Stands for any setting, on a device that is only a number."""
# The states that a watch takes for on and for off, where they are not called so.
_STATES = {
    "alarm_control_panel": (("armed_away", "armed_home", "armed_night"), ("disarmed",)),
    "climate": (("heat", "cool", "heat_cool", "auto", "dry", "fan_only"), ("off",)),
    "cover": (("open", "opening"), ("closed",)),
    "lawn_mower": (("mowing",), ("docked", "paused", "returning")),
    "lock": (("locked",), ("unlocked", "open")),
    "media_player": (("on", "playing", "paused", "idle", "buffering"), ("off", "standby")),
    "vacuum": (("cleaning",), ("docked", "paused", "returning", "idle")),
    "valve": (("open", "opening"), ("closed",)),
}
_NEVER_ON = ("scene", "button", "input_button", "number", "input_number", "select", "text")


@dataclass(slots=True)
class _Change:
    """What one call does to one entity."""

    entity_id: str
    """It ends in `ANY` if a template chooses the entity."""
    switches: set[str] = field(default_factory=set)
    """On, off, or both if it may be either. As in HA, a lock is on when it is locked."""
    values: list[tuple[str, float]] = field(default_factory=list)
    """Settings, in percent or degrees. One that only a template knows is NaN."""

    def breaks(self, rule: HouseRule) -> bool:
        """Return whether a rule for this entity forbids it."""
        if rule.forbids == "anything":
            return True
        if rule.forbids != "setting":
            return _switch_of(rule, self.entity_id) in self.switches
        low = -inf if rule.below is None else rule.below
        high = inf if rule.above is None else rule.above
        return any(
            (low, high) == (-inf, inf) or not low <= value <= high
            for setting, value in self.values
            if setting in (rule.setting, _NUMBER)
        )


class HouseRules:
    """Judges effects. Rules are looked up by entity, so a command pays only for its own."""

    def __init__(self, index: HomeIndex) -> None:
        self._index = index
        self._source: tuple[object, object] = (None, None)
        self._by_entity: dict[str, list[HouseRule]] = {}

    async def objections(
        self, in_force: list[Kept], request: Request, effects: Sequence[Effect]
    ) -> list[Objection]:
        """Return the effects that a rule forbids this caller now, or is sure to forbid later."""
        if not in_force:
            return []
        home, found = self._index.view(request.caller), []
        reasons: dict[tuple[HouseRule, bool], partial[str] | None] = {}
        for effect in effects:
            later = "later" in effect.data
            for rule in self._broken_by(home, in_force, effect):
                if (rule, later) not in reasons:
                    binds = self._binds(rule, request.set_by or request.caller) and (
                        _will_hold(rule, effect) if later else await _holds(home.hass, rule)
                    )
                    reasons[rule, later] = partial(_why, home, rule) if binds else None
                if why := reasons[rule, later]:
                    # An effect for later is named after what arranges it, not after its device.
                    entity = home.catalog.entities.get(effect.target) if later else None
                    named = replace(effect, name=spoken_name(home, entity)) if entity else effect
                    found.append(Objection(named, why, later))
                    break
        return found

    def _broken_by(self, home: Home, in_force: list[Kept], effect: Effect) -> Iterator[HouseRule]:
        # The catalog drops what is derived from it when a group's members change.
        edition = self._index.view(Caller()).catalog.derived.setdefault("house_rules", object())
        if self._source[0] is not in_force or self._source[1] is not edition:
            self._source, self._by_entity = (in_force, edition), {}
            for rule in (kept.rule for kept in in_force if isinstance(kept.rule, HouseRule)):
                for key in _keys(home.hass, rule):
                    self._by_entity.setdefault(key, []).append(rule)
        for change in _changes(home, effect):
            yield from filter(change.breaks, self._by_entity.get(change.entity_id, ()))

    def _binds(self, rule: HouseRule, caller: Caller) -> bool:
        home = self._index.view(caller)
        if rule.users and not (caller.user and caller.user.id in rule.users):
            return False
        return not rule.from_areas or bool(home.here and home.here.area_ids & {*rule.from_areas})


def _will_hold(rule: HouseRule, effect: Effect) -> bool:
    """Return whether a rule is sure to hold when a delayed command is due, by the clock alone."""
    times, due = effect.data, None
    if "seconds" in times:
        due = dt_util.now() + timedelta(seconds=times["seconds"])
    elif "date" in times and "every" not in times:
        due = dt_util.parse_datetime(f"{times['date']} {times.get('at')}")
    if due is None:
        return not (rule.conditions or rule.until)
    due = dt_util.as_local(due)
    is_sure = all(isinstance(each, Period) and _is_within(each, due) for each in rule.conditions)
    return is_sure and due.timestamp() < (rule.until or inf)


def _is_within(period: Period, moment: datetime) -> bool:
    after = period.after.at if period.after else "00:00"
    before = period.before.at if period.before else "24:00"
    if {after, before} & {*SUN_EVENTS} or WEEKDAYS[moment.weekday()] not in (
        period.days or WEEKDAYS
    ):
        return False
    clock = f"{moment:%H:%M}"
    return after <= clock < before if after < before else not before <= clock < after


async def _holds(hass: HomeAssistant, rule: HouseRule) -> bool:
    if (rule.until or inf) <= time.time():
        return False
    configs = [
        await condition.async_validate_condition_config(hass, cv.CONDITION_SCHEMA(config))
        for config in condition_config(rule.conditions)
    ]
    checker = await condition.async_conditions_from_config(hass, configs, _LOGGER, "house rule")
    try:
        return checker.async_check()
    finally:
        checker.async_unload()


def breaks(home: Home, rule: HouseRule, effect: Effect) -> bool:
    """Return whether a rule forbids an effect at some time, and for some caller."""
    keys = _keys(home.hass, rule)
    changes = _changes(home, effect, later=True)
    return any(change.entity_id in keys and change.breaks(rule) for change in changes)


def watches(hass: HomeAssistant, rule: HouseRule) -> list[Rule]:
    """Return the rules that tell their owner when a house rule is broken past the gate."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for entity_id in rule.entities:
        if states := _states_of(hass, entity_id, _switch_of(rule, entity_id)):
            groups.setdefault(states, []).append(entity_id)
    situations = [Situation(tuple(ids), states) for states, ids in groups.items()]
    if rule.forbids == "setting":
        attribute, scale = _ATTRIBUTES[rule.setting]
        if all(id_.partition(".")[0].endswith("number") for id_ in rule.entities):
            attribute, scale = "", 1
        # HA stores 50% of brightness as 128, which must not count as above 50%.
        slack = 0.5 if attribute == "brightness" else 0
        situations = []
        if rule.above is not None:
            above = round(rule.above * scale + slack, 3)
            situations.append(Situation(rule.entities, above=above, attribute=attribute))
        if rule.below is not None:
            below = round(rule.below * scale - slack, 3)
            situations.append(Situation(rule.entities, below=below, attribute=attribute))
    return [
        Rule(when=Begins(situation), then=(Tell(),), conditions=rule.conditions, until=rule.until)
        for situation in situations
    ]


def watch_offer(hass: HomeAssistant, rule: HouseRule, language: str, *, ask: bool = True) -> str:
    """Say what a house rule cannot stop, and offer to watch for that if it can be seen."""
    keys = ["not_by_voice"] if rule.users else []
    keys += ["cannot_stop", "watch_offer"] if ask and watches(hass, rule) else ["cannot_stop"]
    return phrasebook_in(language).sentences(translate(TOPIC, key, language) for key in keys)


def _states_of(hass: HomeAssistant, entity_id: str, switch: str) -> tuple[str, ...]:
    domain, state = entity_id.partition(".")[0], hass.states.get(entity_id)
    if domain == "water_heater" and state and switch == _ON:
        return tuple(mode for mode in state.attributes.get("operation_list", ()) if mode != _OFF)
    return () if domain in _NEVER_ON else _STATES.get(domain, ((_ON,), (_OFF,)))[switch == _OFF]


def _why(home: Home, rule: HouseRule, language: str) -> str:
    return translate(TOPIC, "forbidden", language) + describe(home, rule, language)


def _switch_of(rule: HouseRule, entity_id: str) -> str:
    """Return whether it is on or off that a rule forbids. To open a lock is to unlock it."""
    secures = entity_id.startswith(("lock.", "alarm_control_panel."))
    turns_off = ("unlock", "open") if secures else ("lock", "close")
    return _OFF if rule.forbids in (_OFF, *turns_off) else _ON


def _keys(hass: HomeAssistant, rule: HouseRule) -> set[str]:
    """Return every id under which a call can reach one of a rule's devices."""
    ids = set(rule.entities)
    for entity_id in rule.entities:
        if not entity_id.startswith("scene."):  # Its lights may be used without it.
            ids |= all_members(hass, entity_id)
    ids.update(*[wrapped_switch(hass, entity_id) for entity_id in ids])
    return {ANY, *ids, *(f"{id_.partition('.')[0]}.{ANY}" for id_ in ids)}


def _changes(home: Home, effect: Effect, *, later: bool = False) -> Iterator[_Change]:
    """Follow an effect through groups, scenes and scripts."""
    hass = home.hass
    if isinstance(inner := effect.data.get("later"), dict) and "action" in inner:
        effect, later = Effect(effect.target, "", inner["action"], inner["data"]), True
    waiting = [(call, not later) for call in home.risk.calls_of(effect)]
    entered: set[tuple[str, str]] = set()
    while waiting:
        call, is_now = waiting.pop()
        if not isinstance(call, EntityCall) or not call.service:
            continue
        state = hass.states.get(call.entity_id)
        # A script's earlier steps, or the time until it runs, may change any state.
        change = _change_by(call, state if is_now else None)
        yield change
        for switch in wrapped_switch(hass, call.entity_id):
            yield _Change(switch, change.switches)
        if state and (key := (call.entity_id, f"{call.service} {call.data}")) not in entered:
            entered.add(key)
            is_now &= state.domain not in ("script", "automation") and call.service != "toggle"
            waiting += ((each, is_now) for each in inner_calls(hass, state, call))
            waiting += ((each, False) for each in home.risk.triggered_calls(call.entity_id))


def _change_by(call: EntityCall, state: State | None) -> _Change:
    """Work out what a call does. With no state, count all that it may do."""
    domain, service, data = call.entity_id.partition(".")[0], call.service, call.data
    if domain in ("cover", "valve"):
        return _movement(call, state)
    if isinstance(value := data.get("value"), bool):  # An MQTT device's.
        return _Change(call.entity_id, {_ON if value else _OFF})
    values = list(_values(call, state))
    is_dimmed_out = any(name in ("brightness", "speed") and value <= 0 for name, value in values)
    mode = next((data[key] for key in _MODES if key in data), None)
    is_on = bool(state and state.state not in (*_AT_REST, "unknown", "unavailable"))
    if service in ("toggle", "start_pause") or not isinstance(mode, str | None):
        switches = {_OFF if is_on else _ON} if state and service == "toggle" else {_ON, _OFF}
    elif service in _STOPS or mode == _OFF or is_dimmed_out or _is_its_off(service, state):
        switches = {_OFF}
    elif service in _STARTS or service.startswith("alarm_arm"):
        switches = set() if domain == "light" and is_on and data else {_ON}
    elif mode and state and state.state == mode:  # This is how a thermostat is turned on.
        switches = {_ON}
    else:
        switches = set() if is_on or (service.startswith(_QUIET) and not mode) else {_ON}
    if switches == {_OFF} and domain in ("light", "fan"):
        values = []
    return _Change(call.entity_id, switches, values)


def _is_its_off(service: str, state: State | None) -> bool:
    """Match the pause with which a player that has no off is turned off."""
    is_pause = service in ("media_pause", "media_stop")
    return bool(is_pause and state and not has(state, MediaPlayerEntityFeature.TURN_OFF))


def _movement(call: EntityCall, state: State | None) -> _Change:
    verb, data = call.service.partition("_")[0], call.data
    if verb == "stop":
        return _Change(call.entity_id)
    now = None
    if state and state.state in ("open", "closed"):
        attribute = "current_tilt_position" if "tilt" in call.service else "current_position"
        now = _number(state.attributes.get(attribute, 100 if state.state == "open" else 0))
    if (given := data.get("position", data.get("tilt_position"))) is not None:
        position = _number(given)
    elif verb == "toggle":
        position = nan if now is None else 0 if now else 100
    else:
        position = 0 if verb == "close" or call.service == "turn_off" else 100
    stays_below = now is not None and position < now
    stays_above = position > 0 if now is None else 0 < position >= now
    switches = {_ON} if not (position <= 0 or stays_below) else set()
    switches |= set() if stays_above else {_OFF}
    return _Change(call.entity_id, switches, [("position", position)])


def _values(call: EntityCall, state: State | None) -> Iterator[tuple[str, float]]:
    data: Mapping[str, Any] = call.data
    for key, given in data.items():
        if key == _NUMBER and not (isinstance(given, str) and not given[-1:].isdigit()):
            yield _NUMBER, _number(given)
        elif key in _FIELDS and given is not None:
            setting, scale = _FIELDS[key]
            value = _number(given) / scale + (_present(state, setting) if "_step" in key else 0)
            yield setting, round(value, 0 if scale != 1 else 2)
    if call.service in _STEPS:
        setting, step = _STEPS[call.service]
        if setting == "speed":
            own = state.attributes.get("percentage_step") if state else None
            step *= round(_number(data.get("percentage_step") or own or 1), 0)
        yield setting, min(100, round(_present(state, setting) + step, 0)) if state else nan


def _present(state: State | None, setting: str) -> float:
    attribute, scale = _ATTRIBUTES[setting]
    return _number(state.attributes.get(attribute) or 0) / scale if state else nan


def _number(value: object) -> float:
    try:
        return float(str(value))
    except ValueError:
        return nan
