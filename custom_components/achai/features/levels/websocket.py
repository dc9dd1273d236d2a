"""The commands that show what Achai guards and why, and set an entity's level."""

import asyncio
from itertools import batched

import probatio
from homeassistant.core import HomeAssistant, State

from ...agent.effects import Effect, Level
from ...agent.encoding import Json
from ...agent.policy import LEVELS, Policy
from ...home.expand import members_of
from ...home.levels import set_level
from ...home.openers import COVERS, RELAYS, classify
from ...home.risk import level_of, parts_of, riskiest_service, why_guarded
from ...language import TranslatedError
from ..base.websocket import ID, Command, CommandCall, command

_BATCH = 25
_SETTING = {
    probatio.Required("entity_id"): ID,
    probatio.Optional("level"): probatio.Any(None, probatio.In(tuple(LEVELS))),
}


@command("guards/list", {}, admin=True)
async def _list(call: CommandCall) -> Json:
    hass, policy = call.hass, Policy(call.hass, call.entry, parts_of)
    exposed = list(call.shared.index.view(call.caller).catalog.entities)
    rows: list[Json] = []
    for batch in batched(exposed, _BATCH, strict=False):
        states = filter(None, map(hass.states.get, batch))
        rows += (row for state in states if (row := _row(hass, policy, state))["group"])
        await asyncio.sleep(0)
    return {"entities": sorted(rows, key=lambda row: (row["name"].casefold(), row["entity_id"]))}


@command("guards/set", _SETTING, admin=True)
async def _set(call: CommandCall) -> Json:
    hass, entity_id = call.hass, call.fields["entity_id"]
    if (state := hass.states.get(entity_id)) is None:
        raise TranslatedError("panel", "entity_gone", entity_id=entity_id)
    set_level(hass, call.entry, state.entity_id, LEVELS.get(call.fields.get("level") or ""))
    return _row(hass, Policy(call.hass, call.entry, parts_of), state)


def _row(hass: HomeAssistant, policy: Policy, state: State) -> Json:
    level, reason, evidence, group = Level.ALLOW, None, "", None
    if service := riskiest_service(state):
        default = level_of(hass, state, service, {})
        effect = Effect(state.entity_id, state.name, f"{state.domain}.{service}", {}, default)
        level = policy.level_for(effect)
        reason, evidence, _ = why_guarded(hass, state)
        if level is not Level.ALLOW:
            group = "guarded"
        elif policy.set_for(state.entity_id):
            group = "allowed"
        elif state.domain in RELAYS | COVERS and members_of(state) is None:
            group = None if classify(hass, state).harmless else "unplaced"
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


COMMANDS: list[Command] = [_list, _set]
