"""What admins have set about levels."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er
from homeassistant.util.hass_dict import HassKey

from ..const import CONF_ADMIN, CONF_ALLOW, CONF_CONFIRM, DOMAIN
from .effects import Effect, Level
from .encoding import Json
from .limits import UNDO
from .tool import Plan, Tool, opaque_effects


class Part(NamedTuple):
    """One thing that an effect reaches, such as the lock in a scene, with its default level."""

    entity_id: str | None
    """None for a step that cannot be read."""
    level: Level
    deed: str = ""
    """What is done to it, in any words that change when that does."""
    least: Level = Level.ALLOW
    """What its own definition demands, which only a level set for itself can lower."""


PARTS: HassKey[Callable[[Effect], Sequence[Part]]] = HassKey(f"{DOMAIN}_parts")
"""Looks inside an effect. That takes knowledge of the home, which this package has none of."""

_RUN_PROGRAMS = ("shell__", "skill__")
# The strictest comes last, and so wins for what is listed twice.
_LEVELS = {CONF_ALLOW: Level.ALLOW, CONF_CONFIRM: Level.CONFIRM, CONF_ADMIN: Level.ADMIN}


def highest(*levels: Level) -> Level:
    """Return the strictest, and at least `allow`."""
    if Level.ADMIN in levels:
        return Level.ADMIN
    return Level.CONFIRM if Level.CONFIRM in levels else Level.ALLOW


def level_needed(effects: Sequence[Effect]) -> Level:
    """Return what it takes to have all of these."""
    return highest(*(effect.level for effect in effects))


class Policy:
    """For one agent. An entity's level wins over its device's, and that over the tool's."""

    def __init__(self, options: Mapping[str, Any], read_only: bool) -> None:
        self.read_only = read_only
        self._entities, self._devices, self._tools = (
            {
                name: level
                for key, level in _LEVELS.items()
                for name in (options.get(key) or {}).get(kind) or ()
            }
            for kind in ("entities", "devices", "tools")
        )

    def apply(
        self, hass: HomeAssistant, tool: Tool, arguments: Json, plan: Plan, *, wraps: bool
    ) -> Plan:
        """Return the plan with the admins' levels. One that `wraps` other calls only tightens."""
        plan = self._levelled(hass, tool, arguments, plan, wraps=wraps)
        if level_needed(plan.effects) is Level.ALLOW:
            return plan
        return replace(plan, effects=tuple(_pinned(hass, effect) for effect in plan.effects))

    def _levelled(
        self, hass: HomeAssistant, tool: Tool, arguments: Json, plan: Plan, *, wraps: bool
    ) -> Plan:
        if not (self._entities or self._devices or self._tools):
            return plan
        of_tool = self._tools.get(tool.name)
        if of_tool is Level.ALLOW and tool.name == UNDO:  # Its steps keep their own levels.
            of_tool = None
        if not plan.effects and of_tool in (Level.CONFIRM, Level.ADMIN):
            return replace(plan, effects=opaque_effects(tool.name, "", arguments, of_tool))
        effects = []
        for effect in plan.effects:
            made_by = (self._tools.get(name) for name in plan.undoes.get(effect.target, ()))
            lent = [level for level in made_by if level in (Level.CONFIRM, Level.ADMIN)]
            of_step = highest(of_tool or Level.ALLOW, *lent) if lent else of_tool
            level = self._level(hass, effect, of_step)
            if wraps or tool.name.startswith(_RUN_PROGRAMS):
                level = highest(level, effect.level)
            effects.append(replace(effect, level=level))
        return replace(plan, effects=tuple(effects))

    def _level(self, hass: HomeAssistant, effect: Effect, of_tool: Level | None) -> Level:
        parts, of_target = _parts(hass, effect), self._set_for(hass, effect.target)

        def instead_of(default: Level) -> Level:
            # Whoever makes a tool ask does not mean a yes to stand in for an admin.
            of_call = highest(of_tool, default) if of_tool is Level.CONFIRM else of_tool
            return of_target or of_call or default

        # Allowing a script or a tool does not lift what was set for an entity that it reaches.
        levels = [
            self._set_for(hass, part.entity_id) or highest(instead_of(part.level), part.least)
            for part in parts
        ]
        if not parts or effect.level.rank > highest(*(part.level for part in parts)).rank:
            levels.append(instead_of(effect.level))  # The tool knows of a risk that no part shows.
        return highest(*levels)

    def _set_for(self, hass: HomeAssistant, entity_id: str | None) -> Level | None:
        if entity_id is None:
            return None
        if level := self._entities.get(entity_id):
            return level
        entry = er.async_get(hass).async_get(entity_id)
        if entry is None:
            return None
        return self._entities.get(entry.id) or self._devices.get(entry.device_id)


def _parts(hass: HomeAssistant, effect: Effect) -> Sequence[Part]:
    return hass.data[PARTS](effect) if PARTS in hass.data else ()


def _pinned(hass: HomeAssistant, effect: Effect) -> Effect:
    """Tie an approval to what a script, scene or group holds now, as it may be edited."""
    deeds = "\n".join(sorted(f"{part.entity_id} {part.deed}" for part in _parts(hass, effect)))
    return replace(effect, reach=hashlib.sha256(deeds.encode(errors="replace")).hexdigest()[:16])
