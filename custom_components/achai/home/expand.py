"""Expands groups to their members, and scripts, automations and scenes to the calls they make.

Nothing is run. `risk.py` judges what is found here.
"""

import re
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.target import TargetSelection, async_extract_referenced_entity_ids
from homeassistant.helpers.template import Template

from ..agent.effects import Level
from ..agent.encoding import encode
from ..agent.policy import ANY
from ..const import DOMAIN
from ..ha_compat.scripts import Steps, raw_config, referenced_entities, scene_states, script_steps


def members_of(state: State) -> list[str] | None:
    """Return a group's or a scene's members, or None if it does not list any."""
    members = state.attributes.get("entity_id") or state.attributes.get("group_entities")
    return list(map(str, members)) if isinstance(members, list | tuple | set) else None


def all_members(hass: HomeAssistant, entity_id: str) -> set[str]:
    """Return an entity's members, and theirs, to any depth."""
    found, waiting = set[str](), [entity_id]
    while waiting:
        if state := hass.states.get(waiting.pop()):
            new = set(members_of(state) or ()) - found
            found |= new
            waiting += new
    return found


def leaves_of(hass: HomeAssistant, state: State) -> list[str]:
    """Return the devices that a group or a scene stands for, through any groups within it."""
    leaves, seen, waiting = [], {state.entity_id}, members_of(state) or []
    while waiting:
        if (entity_id := waiting.pop(0)) in seen:
            continue
        seen.add(entity_id)
        if (member := hass.states.get(entity_id)) and (inner := members_of(member)):
            waiting += inner
        else:
            leaves.append(entity_id)
    return leaves


class EntityCall(NamedTuple):
    """One service on one entity."""

    entity_id: str
    service: str
    data: Mapping[str, Any] = MappingProxyType({})
    """The call's fields. In a script, any of them may be a template."""

    @property
    def position(self) -> object:
        """Return where it moves a cover or a valve to, if it says so."""
        return self.data.get("position")


type Calls = Iterator[EntityCall | Level]
"""For a step whose targets cannot be known, the level that it needs is yielded in its place."""

_INERT = frozenset(
    "condition delay set_conversation_response stop variables wait_for_trigger "
    "wait_template".split()
)
_MESSAGES = frozenset({"logbook", "notify", "persistent_notification", "system_log", "tts"})
_SWITCHING = ("turn_on", "turn_off", "toggle")
_TARGET_KEYS = ("entity_id", "device_id", "area_id", "floor_id", "label_id")


def read_entity(hass: HomeAssistant, state: State) -> Calls:
    """Yield the calls of a script, an automation or a scene."""
    if state.domain != "scene":
        yield from read_script(hass, script_steps(hass, state))
    elif (states := scene_states(hass, state)) is not None:
        yield from (_scene_call(id_, wanted) for id_, wanted in states.items())
    elif members := state.attributes.get("entity_id"):  # Another integration's: states unknown.
        yield from (EntityCall(member, "turn_on") for member in cv.ensure_list(members))
    else:
        yield Level.CONFIRM


def read_script(hass: HomeAssistant, steps: Steps | None) -> Calls:
    """Yield the calls of a script's steps. Every branch counts, taken or not."""
    yield from [Level.CONFIRM] if steps is None else _steps(hass, steps)


def inner_calls(hass: HomeAssistant, state: State, call: EntityCall) -> list[EntityCall | Level]:
    """Return the calls that one on a group, a scene, a script or an automation leads to."""
    if state.domain == "automation":
        return list(read_entity(hass, state)) if call.service == "trigger" else []
    if state.domain in ("scene", "script"):
        return [] if call.service == "turn_off" else list(read_entity(hass, state))
    return [call._replace(entity_id=member) for member in members_of(state) or ()]


def triggered_by(hass: HomeAssistant, entity_id: str) -> Iterator[str]:
    """Yield the automations that are on, and have a trigger that names the entity."""
    named = re.compile(rf"\b{re.escape(entity_id)}\b")
    for state in hass.states.async_all("automation"):
        if state.state == "on" and entity_id in referenced_entities(hass, state):
            config = raw_config(hass, state) or {}
            if named.search(encode(config.get("triggers") or config.get("trigger"))):
                yield state.entity_id


def _scene_call(entity_id: str, wanted: State) -> EntityCall:
    """Return the call by which a scene puts an entity into a state."""
    domain = entity_id.partition(".")[0]
    if domain == "lock":
        return EntityCall(entity_id, "lock" if wanted.state == "locked" else "unlock")
    if domain == "alarm_control_panel":
        return EntityCall(
            entity_id, "alarm_arm" if wanted.state.startswith("armed") else "alarm_disarm"
        )
    if domain in ("cover", "valve"):
        ajar = any(map(wanted.attributes.get, ("current_position", "current_tilt_position")))
        verb = "close" if wanted.state == "closed" and not ajar else "open"
        position = wanted.attributes.get("current_position")
        return EntityCall(entity_id, f"{verb}_{domain}", {"position": position})
    data = {**wanted.attributes} | ({"value": wanted.state} if domain.endswith("number") else {})
    return EntityCall(entity_id, "turn_off" if wanted.state == "off" else "turn_on", data)


def _steps(hass: HomeAssistant, steps: Steps) -> Calls:
    for step in steps:
        match kind := cv.determine_script_action(step):
            case "call_service":
                yield from _service(hass, step)
            case "scene":
                yield EntityCall(step["scene"], "turn_on")
            case "device":
                yield _device(hass, step)
            case "sequence" | "parallel":
                yield from _steps(hass, step[kind])
            case "repeat":
                yield from _steps(hass, step["repeat"]["sequence"])
            case "if":
                yield from _steps(hass, [*step["then"], *step.get("else", ())])
            case "choose":
                yield from _steps(hass, [s for each in step["choose"] for s in each["sequence"]])
                yield from _steps(hass, step.get("default", ()))
            case _ if kind not in _INERT:  # An event can set off anything.
                yield Level.CONFIRM


def _device(hass: HomeAssistant, step: Mapping[str, Any]) -> EntityCall | Level:
    entity_id = er.async_resolve_entity_id(er.async_get(hass), str(step.get("entity_id", "")))
    domain, kind = step["domain"], str(step.get("type"))
    if not entity_id or not entity_id.startswith(f"{domain}."):
        return Level.CONFIRM
    if domain == "alarm_control_panel":
        return EntityCall(entity_id, f"alarm_{kind}")
    if domain in ("cover", "valve"):
        service = f"set_{domain}_position" if kind == "set_position" else f"{kind}_{domain}"
        return EntityCall(entity_id, service, step)
    return EntityCall(entity_id, kind, step)


def _service(hass: HomeAssistant, step: Mapping[str, Any]) -> Calls:
    action = step.get("action")
    blocks = [step.get(key, {}) for key in ("data", "data_template", "target")]
    if not isinstance(action, str) or not all(map(_has_plain_keys, blocks)):
        domain, _, service = (action if isinstance(action, str) else "homeassistant").partition(".")
        yield from _any_of(domain, EntityCall("", service))
        return
    domain, _, service = action.partition(".")
    if domain == DOMAIN:  # Achai's own actions approve, and speak in the caller's name.
        yield Level.ADMIN
    elif domain == "script" and service not in (*_SWITCHING, "reload"):
        registered = er.async_get(hass).async_get_entity_id("script", "script", service)
        yield EntityCall(registered or action, "turn_on")
    elif domain not in _MESSAGES:
        # Any of these places may name targets, so all of them count.
        naming = [block for block in (step, *blocks) if block.keys() & _TARGET_KEYS]
        if not naming or (domain == "homeassistant" and service not in _SWITCHING):
            yield Level.CONFIRM
        call = EntityCall("", service, {**blocks[0], **blocks[1]})
        for block in naming:
            yield from _targets(hass, block, domain, call)


def _any_of(domain: str, call: EntityCall) -> Calls:
    """Stand for a template, which may name any entity of the action's domain."""
    yield Level.CONFIRM
    if domain in ("scene", "script"):
        yield EntityCall(ANY, "")
    else:
        yield call._replace(entity_id=ANY if domain == "homeassistant" else f"{domain}.{ANY}")


def _has_plain_keys(block: object) -> bool:
    return isinstance(block, Mapping) and all(isinstance(key, str) for key in block)


def _targets(hass: HomeAssistant, block: Mapping[str, Any], domain: str, call: EntityCall) -> Calls:
    named = {key: cv.ensure_list(block[key]) for key in _TARGET_KEYS if key in block}
    for key, values in named.items():
        values[:] = [v.template if isinstance(v, Template) and v.is_static else v for v in values]
        if not all(isinstance(value, str) for value in values):
            yield from _any_of(domain, call)
        named[key] = [p.strip() for v in values if isinstance(v, str) for p in v.split(",")]
    registry, anywhere = er.async_get(hass), domain == "homeassistant"
    direct = [id_.lower() for id_ in named.pop("entity_id", ())]
    if "all" in direct:
        direct = hass.states.async_entity_ids(None if anywhere else domain)
    for id_ in direct:
        entity_id = er.async_resolve_entity_id(registry, id_) or id_
        if anywhere or entity_id.startswith((f"{domain}.", "group.")):
            yield call._replace(entity_id=entity_id)
        else:  # An integration's own action, which may do anything with the entity.
            yield from (Level.CONFIRM, call._replace(entity_id=entity_id))
    if not named:
        return
    if not anywhere and not hass.states.async_entity_ids_count(domain):
        yield Level.CONFIRM
    found = async_extract_referenced_entity_ids(
        hass, TargetSelection(named), expand_group=False, primary_entities_only=False
    )
    for entity_id in sorted(found.referenced | found.indirectly_referenced):
        own = entity_id.partition(".")[0]
        reached = hass.services.has_service(own, call.service) if anywhere else own == domain
        if (reached or own == "group") and hass.states.get(entity_id):
            yield call._replace(entity_id=entity_id)
