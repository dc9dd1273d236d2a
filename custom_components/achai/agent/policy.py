"""The approval level of each effect: its default, changed by what admins have set."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er

from ..const import CONF_ADMIN, CONF_ALLOW, CONF_CONFIRM
from .effects import Effect, Level, reach_of
from .encoding import Json
from .request import Request
from .tool import Plan, Tool, opaque_effects
from .toolbox import UNDO


class Part(NamedTuple):
    """One thing that an effect reaches, such as the lock in a scene, with its default level."""

    entity_id: str | None
    """None for a step that cannot be read."""
    level: Level
    deed: str = ""
    """A description of what is done to it. It is only compared, to notice edits."""
    least: Level = Level.ALLOW
    """The minimum level that the entity's own definition sets, as an MQTT device's file can.

    Only a level that an admin sets for this entity can lower it.
    """


type PartsOf = Callable[[Effect], Sequence[Part]]
"""Lists all that an effect reaches. It is passed in, as `home/` reads scripts and scenes."""


class Objection(NamedTuple):
    """An effect that no approval can allow."""

    effect: Effect
    why: Callable[[str], str]
    """Words the reason in a language, as a whole sentence."""
    later: bool = False
    """The call only arranges the effect, which is judged again when its time comes."""


type Veto = Callable[[Request, Sequence[Effect]], Awaitable[list[Objection]]]

ANY = "*"
"""Ends the id of a part that a template chooses: `lock.*` is any lock."""

_NEVER_LOWERED = ("shell__", "skill__", "rules__")
# The strictest comes last, and so wins for what is listed twice.
LEVELS = {CONF_ALLOW: Level.ALLOW, CONF_CONFIRM: Level.CONFIRM, CONF_ADMIN: Level.ADMIN}


def highest(*levels: Level) -> Level:
    """Return the strictest, and at least `allow`."""
    if Level.ADMIN in levels:
        return Level.ADMIN
    return Level.CONFIRM if Level.CONFIRM in levels else Level.ALLOW


def level_needed(effects: Sequence[Effect]) -> Level:
    """Return what it takes to have all of these."""
    return highest(*(effect.level for effect in effects))


class Policy:
    """Applies admins' levels. An entity's wins over its device's, and that over the tool's."""

    def __init__(
        self,
        hass: HomeAssistant,
        entry: ConfigEntry,
        parts_of: PartsOf,
        vetoes: Sequence[Veto] = (),
        *,
        read_only: bool = False,
    ) -> None:
        self.parts_of, self.vetoes, self.read_only = parts_of, vetoes, read_only
        self._hass, self._entry = hass, entry
        self._options: Mapping[str, Any] | None = None
        self._by_kind: dict[str, dict[str | None, Level]] = {}

    def _levels(self, kind: str) -> dict[str | None, Level]:
        """Return the levels of entities, devices or tools, which can change without a reload."""
        if (options := self._entry.options) is not self._options:
            self._options, self._by_kind = options, {}
        if kind not in self._by_kind:
            self._by_kind[kind] = {
                name: level
                for key, level in LEVELS.items()
                for name in (options.get(key) or {}).get(kind) or ()
            }
        return self._by_kind[kind]

    def apply(self, tool: Tool, arguments: Json, plan: Plan, *, wraps: bool) -> Plan:
        """Return the plan with the levels that admins have set.

        `wraps` means that the tool planned another call, as a delayed command does. Admins'
        settings can then raise the plan's levels, but not lower them.
        """
        plan = self._with_levels(tool, arguments, plan, wraps=wraps)
        if level_needed(plan.effects) is Level.ALLOW:
            return plan
        return replace(plan, effects=tuple(self._with_reach(effect) for effect in plan.effects))

    def _with_levels(self, tool: Tool, arguments: Json, plan: Plan, *, wraps: bool) -> Plan:
        if not any(map(self._levels, ("entities", "devices", "tools"))):
            return plan
        of_tool = self._levels("tools").get(tool.name)
        if of_tool is Level.ALLOW and tool.name == UNDO:  # Its steps keep their own levels.
            of_tool = None
        if not plan.effects and of_tool in (Level.CONFIRM, Level.ADMIN):
            return replace(plan, effects=opaque_effects(tool.name, "", arguments, of_tool))
        effects = []
        for effect in plan.effects:
            made_by = (
                self._levels("tools").get(name) for name in plan.undoes.get(effect.target, ())
            )
            inherited = [level for level in made_by if level in (Level.CONFIRM, Level.ADMIN)]
            of_step = highest(of_tool or Level.ALLOW, *inherited) if inherited else of_tool
            level = self.level_for(effect, of_step)
            if wraps or tool.name.startswith(_NEVER_LOWERED):
                level = highest(level, effect.level)
            effects.append(replace(effect, level=level))
        return replace(plan, effects=tuple(effects))

    def level_for(self, effect: Effect, of_tool: Level | None = None) -> Level:
        """Return what an effect needs, with all that it reaches."""
        parts, of_target = self.parts_of(effect), self.set_for(effect.target)

        def instead_of(default: Level) -> Level:
            # Setting a tool to `confirm` never lowers what needs an admin.
            of_call = highest(of_tool, default) if of_tool is Level.CONFIRM else of_tool
            return of_target or of_call or default

        # Allowing a script or a tool does not lift what was set for an entity that it reaches.
        levels = [
            self.set_for(part.entity_id) or highest(instead_of(part.level), part.least)
            for part in parts
        ]
        if not parts or effect.level.rank > highest(*(part.level for part in parts)).rank:
            levels.append(instead_of(effect.level))  # The tool knows of a risk that no part shows.
        if not of_target and any(self._may_need_admin(part) for part in parts):
            return Level.ADMIN
        return highest(*levels)

    def _may_need_admin(self, part: Part) -> bool:
        """Return whether a template could name an entity whose level is `admin`."""
        if not part.entity_id or not part.entity_id.endswith(ANY):
            return False
        ids = self._hass.states.async_entity_ids(part.entity_id.rpartition(".")[0] or None)
        return any(self.set_for(entity_id) is Level.ADMIN for entity_id in ids)

    def listed(self, entity_id: str) -> Level | None:
        """Return the level that is set for the entity itself."""
        entry, levels = er.async_get(self._hass).async_get(entity_id), self._levels("entities")
        return levels.get(entity_id) or (levels.get(entry.id) if entry else None)

    def set_for(self, entity_id: str | None) -> Level | None:
        """Return the level that is set for the entity, or else for its device."""
        if entity_id is None:
            return None
        entry = er.async_get(self._hass).async_get(entity_id)
        of_device = self._levels("devices").get(entry.device_id) if entry else None
        return self.listed(entity_id) or of_device

    def _with_reach(self, effect: Effect) -> Effect:
        """Add a digest of a script's, scene's or group's contents. An edit voids the approval."""
        deeds = ((part.entity_id, part.deed) for part in self.parts_of(effect))
        return replace(effect, reach=reach_of(deeds))
