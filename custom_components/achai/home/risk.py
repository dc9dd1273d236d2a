"""Works out the approval level that an action needs, from every entity that it can reach."""

import re
from collections.abc import Iterable, Iterator

from homeassistant.core import CALLBACK_TYPE, HomeAssistant, State
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import intent

from ..agent.effects import Effect, Level
from ..agent.encoding import Json, encode
from ..agent.policy import ANY, Part, PartsOf, highest
from ..ha_compat.scripts import intent_script_steps, is_intent_script, raw_config, wrapped_switch
from .expand import EntityCall, inner_calls, members_of, read_script, triggered_by
from .openers import COVERS, RELAYS, SEQUENCES, Classification
from .roles import Roles

_ORDINARY = frozenset(
    "button calendar camera climate counter cover date datetime fan humidifier input_boolean "
    "input_button input_datetime input_number input_select input_text lawn_mower light "
    "media_player notify number remote select siren switch text time timer todo vacuum valve "
    "water_heater weather".split()
)
_CLOSING = re.compile(r"(?:close|stop)_")
_HELPERS = frozenset({"input_boolean", "input_button"})
_RISKIEST = {
    "alarm_control_panel": "alarm_disarm",
    "automation": "trigger",
    "cover": "open_cover",
    "group": "turn_on",
    "lock": "unlock",
    "scene": "turn_on",
    "script": "turn_on",
    "valve": "open_valve",
}
_DEEPEST_GROUP = 8


class Risk:
    """Judges actions by the entities' roles, and by the levels that their definitions ask for."""

    def __init__(self, roles: Roles) -> None:
        self._hass, self._roles = roles.hass, roles
        self._minimums: dict[str, list[Level]] = {}

    def require_level(self, entity_id: str, level: Level) -> CALLBACK_TYPE:
        """Make every action on an entity need at least `level`, until the result is called."""
        minimums = self._minimums
        minimums.setdefault(entity_id, []).append(level)

        def withdraw() -> None:
            minimums[entity_id].remove(level)
            if not minimums[entity_id]:
                del minimums[entity_id]

        return withdraw

    def minimum_level(self, entity_id: str) -> Level:
        """Return the highest level that `require_level` has set on an entity or its members."""
        if not (minimums := self._minimums):
            return Level.ALLOW
        seen, waiting = set[str](), [entity_id]
        while waiting:
            if (current := waiting.pop()) in seen:
                continue
            seen.add(current)
            if state := self._hass.states.get(current):
                waiting += members_of(state) or ()
            waiting += wrapped_switch(self._hass, current)
        return highest(*(level for id_ in seen for level in minimums.get(id_, ())))

    def level_of(self, state: State, service: str, data: Json) -> Level:
        """Judge a service on an entity, by all that it reaches. What cannot be judged asks."""
        parts = self._reached([EntityCall(state.entity_id, service, data)])
        return highest(*(part.level for part in parts))

    def parts_of(self, effect: Effect) -> list[Part]:
        """Return all that an effect reaches, if its target is an entity or a user's own intent."""
        return self._reached(self.calls_of(effect))

    def calls_of(self, effect: Effect) -> list[EntityCall | Level]:
        """Return the calls that an effect starts with, not yet followed into groups or scripts."""
        if self._hass.states.get(effect.target):
            action, data = effect.action, effect.data
            if action == "time__command":  # A delayed command reaches what it will do later.
                action, data = data["later"]["action"], data["later"]["data"]
            service = action.rpartition(".")[2]
            joined = (str(speaker).lower() for speaker in cv.ensure_list(data.get("group_members")))
            moved = (effect.target, *joined)
            return [EntityCall(id_, service, data) for id_ in moved]
        if effect.target.rpartition("__")[0].endswith(("intent", "intent_script")):
            for handler in intent.async_get(self._hass):
                if handler.intent_type == effect.target.rpartition("__")[2] and is_intent_script(
                    handler
                ):
                    return list(read_script(self._hass, intent_script_steps(handler)))
        return []

    def _reached(self, start: Iterable[EntityCall | Level]) -> list[Part]:
        """Follow calls through groups, scripts and scenes, and give each entity reached a level."""
        minimums = self._minimums
        parts, seen, waiting = list[Part](), set[tuple[str, str, bool]](), list(start)
        while waiting:
            if isinstance(call := waiting.pop(), Level):
                parts.append(Part(None, call))
            elif call.entity_id.endswith(ANY):
                prefix = call.entity_id.removesuffix(ANY)
                demanded = (
                    level for id_ in minimums if id_.startswith(prefix) for level in minimums[id_]
                )
                parts.append(Part(call.entity_id, highest(Level.CONFIRM, *demanded)))
            elif (key := (call.entity_id, call.service, call.position == 0)) not in seen:
                seen.add(key)
                state = self._hass.states.get(call.entity_id)
                inner = inner_calls(self._hass, state, call) if state else []
                safe = self._is_safe(state, call, inner) if state else _secures(call)
                own = Level.ALLOW if safe else Level.CONFIRM
                least = highest(*minimums.get(call.entity_id, ()))
                # Steps that cannot be read all look alike, so there the script's own words count.
                unread = any(isinstance(step, Level) for step in inner)
                words = encode(raw_config(self._hass, state)) if state and unread else ""
                parts.append(
                    Part(call.entity_id, highest(own, least), f"{call.service} {words}", least)
                )
                for id_ in wrapped_switch(self._hass, call.entity_id):
                    least = highest(*minimums.get(id_, ()))
                    parts.append(Part(id_, highest(own, least), least=least))
                waiting += inner
                waiting += self.triggered_calls(call.entity_id)
        return parts

    def triggered_calls(self, entity_id: str) -> list[EntityCall]:
        """Return the calls that open the house in the automations which this helper triggers."""
        if entity_id.partition(".")[0] not in _HELPERS:
            return []
        start = [
            EntityCall(automation, "trigger") for automation in triggered_by(self._hass, entity_id)
        ]
        return [
            call
            for call, state in _walk(self._hass, start)
            if state.domain not in SEQUENCES and not self._is_safe(state, call, [])
        ]

    def _is_safe(self, state: State, call: EntityCall, inner: list[EntityCall | Level]) -> bool:
        """Judge the entity itself, apart from what is inside it."""
        if state.domain == "alarm_control_panel":  # Going from away to home disarms some zones.
            return call.service.startswith("alarm_arm") and state.state == "disarmed"
        if state.domain in SEQUENCES:
            # A relay does not say what it is wired to, but "Open the gate" around it does.
            return not (self._roles.opener(state).reason and self._works_a_relay(inner))
        if state.domain == "group":
            return members_of(state) is not None
        return _secures(call) or not self._opens(state)

    def _works_a_relay(self, steps: list[EntityCall | Level]) -> bool:
        return any(
            state.domain in RELAYS
            or (
                state.domain in COVERS
                and not (_secures(call) or self._roles.opener(state).harmless)
            )
            for call, state in _walk(self._hass, steps)
        )

    def is_guarded(self, state: State) -> bool:
        """Return whether some action on it, or on a member of it, needs an approval."""
        return self._lets_in(state) or self.minimum_level(state.entity_id) is not Level.ALLOW

    def _lets_in(self, state: State, depth: int = 0) -> bool:
        """Return whether some action on it, or on a member of it, could let somebody or gas in."""
        if (members := members_of(state)) is not None:
            states = [self._hass.states.get(member) for member in members]
            if depth > _DEEPEST_GROUP or any(not s or self._lets_in(s, depth + 1) for s in states):
                return True
            if state.domain in ("group", "scene"):
                return False
        return self._opens(state) or bool(self.triggered_calls(state.entity_id))

    def _opens(self, state: State) -> bool:
        return state.domain not in _ORDINARY or self._roles.opener(state).reason is not None

    def why_guarded(self, state: State) -> Classification:
        """Return why its riskiest service asks by default, if it does."""
        if state.domain in ("lock", "alarm_control_panel"):
            return Classification(state.domain)
        parts = self._reached([EntityCall(state.entity_id, riskiest_service(state) or "")])
        asking = [part for part in parts if part.level is not Level.ALLOW]
        if asking and asking[0].entity_id == state.entity_id:
            if (own := self._roles.opener(state)).reason:
                return own
            if asking[0].least is not Level.ALLOW:
                return Classification("definition")
        for part in asking:
            if part.entity_id != state.entity_id and (
                inner := self._hass.states.get(part.entity_id or "")
            ):
                return Classification("reaches", inner.name)
        return Classification("unreadable" if asking else None)


def _walk(
    hass: HomeAssistant, steps: Iterable[EntityCall | Level]
) -> Iterator[tuple[EntityCall, State]]:
    """Yield the steps that can be read, and theirs, to any depth."""
    seen, waiting = set[tuple[str, str, bool]](), list(steps)
    while waiting:
        if isinstance(call := waiting.pop(), Level):
            continue
        key = (call.entity_id, call.service, call.position == 0)
        if key not in seen and (state := hass.states.get(call.entity_id)):
            seen.add(key)
            yield call, state
            waiting += inner_calls(hass, state, call)


def _secures(call: EntityCall) -> bool:
    """Return whether the call only closes, stops or locks."""
    domain = call.entity_id.partition(".")[0]
    if domain in ("cover", "valve"):
        shuts = call.service == f"set_{domain}_position" and call.position == 0
        return shuts or bool(_CLOSING.match(call.service))
    return domain == "lock" and call.service == "lock"


def riskiest_service(state: State) -> str | None:
    """Return a service that needs as high a level as any, or None if it cannot be worked."""
    return _RISKIEST.get(state.domain, "turn_on" if state.domain in _ORDINARY else None)


def default_parts(hass: HomeAssistant) -> PartsOf:
    """List what effects reach, only to follow renames: the levels lack what admins have set."""
    return Risk(Roles(hass)).parts_of
