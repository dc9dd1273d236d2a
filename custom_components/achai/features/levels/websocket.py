"""The commands that show what Achai guards and why, and set an entity's level or role."""

import asyncio
from itertools import batched

import probatio
from homeassistant.core import State

from ...agent.effects import Effect, Level
from ...agent.encoding import Json
from ...agent.policy import LEVELS, Policy
from ...home.catalog import Role
from ...home.expand import members_of
from ...home.levels import corrected_roles, set_level, set_role
from ...home.openers import COVERS, RELAYS
from ...home.risk import riskiest_service
from ...home.roles import choices
from ...language import TranslatedError
from ..base.websocket import ID, Command, CommandCall, command

_BATCH = 25
_SETTING = {
    probatio.Required("entity_id"): ID,
    probatio.Optional("level"): probatio.Any(None, probatio.In(tuple(LEVELS))),
}
_CORRECTION = {
    probatio.Required("entity_id"): ID,
    probatio.Optional("role"): probatio.Any(None, probatio.In(tuple(map(str, Role)))),
}


@command("guards/list", {}, admin=True)
async def _list(call: CommandCall) -> Json:
    hass, policy = call.hass, _policy(call)
    exposed = list(call.shared.index.view(call.caller).catalog.entities)
    rows: list[Json] = []
    for batch in batched(exposed, _BATCH, strict=False):
        states = filter(None, map(hass.states.get, batch))
        rows += (row for state in states if (row := _row(call, policy, state))["group"])
        await asyncio.sleep(0)
    return {"entities": sorted(rows, key=lambda row: (row["name"].casefold(), row["entity_id"]))}


@command("guards/set", _SETTING, admin=True)
async def _set(call: CommandCall) -> Json:
    state = _state(call)
    set_level(call.hass, call.entry, state.entity_id, LEVELS.get(call.fields.get("level") or ""))
    return _row(call, _policy(call), state)


@command("roles/list", {}, admin=True)
async def _list_roles(call: CommandCall) -> Json:
    home = call.shared.index.view(call.caller)
    entities = sorted(home.catalog.entities.values(), key=lambda e: (e.name.casefold(), e.id))
    rows = (_role_row(call, home.state(entity), entity.role) for entity in entities)
    return {"entities": [row for row in rows if row["choices"]]}


@command("roles/set", _CORRECTION, admin=True)
async def _set_role(call: CommandCall) -> Json:
    state, index = _state(call), call.shared.index
    if (role := call.fields.get("role")) and role not in choices(state):
        raise TranslatedError("panel", "not_a_role", entity_id=state.entity_id, role=role)
    set_role(call.hass, call.entry, state.entity_id, Role(role) if role else None)
    index.set_corrections(corrected_roles(call.entry))
    return _role_row(call, state, index.roles.of(state))


def _state(call: CommandCall) -> State:
    if (state := call.hass.states.get(call.fields["entity_id"])) is None:
        raise TranslatedError("panel", "entity_gone", entity_id=call.fields["entity_id"])
    return state


def _policy(call: CommandCall) -> Policy:
    return Policy(call.hass, call.entry, call.shared.index.risk.parts_of)


def _role_row(call: CommandCall, state: State, role: Role) -> Json:
    return {
        "entity_id": state.entity_id,
        "name": state.name,
        "role": role,
        "corrected": call.shared.index.roles.corrected(state.entity_id) is not None,
        "choices": choices(state),
    }


def _row(call: CommandCall, policy: Policy, state: State) -> Json:
    index = call.shared.index
    level, reason, evidence, group = Level.ALLOW, None, "", None
    if service := riskiest_service(state):
        default = index.risk.level_of(state, service, {})
        effect = Effect(state.entity_id, state.name, f"{state.domain}.{service}", {}, default)
        level = policy.level_for(effect)
        reason, evidence, _ = index.risk.why_guarded(state)
        if level is not Level.ALLOW:
            group = "guarded"
        elif policy.set_for(state.entity_id):
            group = "allowed"
        elif state.domain in RELAYS | COVERS and members_of(state) is None:
            group = None if index.roles.opener(state).harmless else "unplaced"
    return {
        "entity_id": state.entity_id,
        "name": state.name,
        "group": group,
        "level": level,
        "set": policy.listed(state.entity_id),
        "set_for_device": policy.set_for(state.entity_id) is not None
        and policy.listed(state.entity_id) is None,
        "reason": reason,
        "evidence": evidence,
    }


COMMANDS: list[Command] = [_list, _set, _list_roles, _set_role]
