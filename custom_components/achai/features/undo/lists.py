"""Records what a call does to a to-do list's items, and takes that back for an undo."""

import logging
from dataclasses import dataclass, replace
from functools import partial

import probatio
from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import entity_registry as er

from ...agent.effects import Effect, Level, Observed
from ...agent.encoding import Json, plain
from ...agent.entities import moves, registry_ids
from ...agent.request import Request
from ...agent.tool import Plan, Result, Tool, ToolContext
from ...agent.toolbox import ToolSource, with_plans
from ...ha_compat.todo import todo_items
from ...home.index import Home
from ...home.steps import spoken_name
from ...language import translate
from ..base.undo_data import UndoData
from .planning import refusal

_LOGGER = logging.getLogger(__name__)

PUT_BACK = "todo__put_back"
_SHOPPING = "intent__HassShoppingList"
"""Begins the names of the tools that work on HA's shopping list without naming it."""

_LIST_TOOLS = ("todo__", "home__action", _SHOPPING)
_FIELDS = ("uid", "summary", "status", "due", "description")
_DONE = "completed"
_MOST_NAMED = 3


def watching_lists(hass: HomeAssistant, data: UndoData, source: ToolSource) -> ToolSource:
    """Return the source, with the items that its tools add, change or remove recorded."""
    plan = partial(_plan_recorded, hass, data)
    return with_plans(source, lambda name: name.startswith(_LIST_TOOLS), plan)


async def _plan_recorded(
    hass: HomeAssistant, data: UndoData, tool: Tool, context: ToolContext, arguments: Json
) -> Plan:
    plan = await tool.plan(context, arguments)
    lists = {effect.target: id_ for effect in plan.effects if (id_ := _list_of(hass, effect))}
    if not lists:
        return plan

    async def run() -> Result:
        before = {id_: _items(hass, id_) for id_ in lists.values()}
        result = await plan.run()
        if result.error:
            return result
        effects = result.effects or plan.effects
        changes = {
            effect.target: [
                {"list": id_, "was": was, "now": now}
                for was, now in _differences(before[id_], _items(hass, id_))
                if _is_meant(effect, was or now or {})
            ]
            for effect in effects
            if (id_ := lists.get(effect.target))
        }
        found = [change for of_list in changes.values() for change in of_list]
        # Items that the caller did not name may be anybody's words.
        unnamed = any("item" not in effect.data or effect.verb == "clear" for effect in effects)
        body = {"items": found, "registered": registry_ids(hass, before), "outside": unnamed}
        if not found or not await data.keep(context.key, context.chat_id, body):
            return result
        undoable = (
            replace(e, observed=Observed.CHANGED).undone_by(PUT_BACK, receipt=context.key)
            if changes.get(e.target)
            else replace(e, observed=e.observed or Observed.SENT)
            for e in effects
        )
        return replace(result, effects=tuple(undoable))

    return replace(plan, run=run)


async def plan_put_back(home: Home, data: UndoData, request: Request, receipt: str) -> Plan:
    """Plan to take back what one call did to lists."""
    body = await data.get(receipt)
    if "items" not in body:
        raise refusal(request, "not_kept")
    moved, language = moves(home.hass, body["registered"]), request.phrases.language
    changes = []
    for change in body["items"]:
        entity = home.catalog.entities.get(moved.get(change["list"], change["list"]))
        if entity is None:
            raise refusal(request, "hidden")
        name = spoken_name(home, entity)
        if not request.caller.may(POLICY_CONTROL, entity.id):
            raise refusal(request, "not_permitted", names=name)
        changes.append(_ItemChange(home.hass, entity.id, name, change["was"], change["now"]))

    async def run() -> Result:
        outcomes = [(change, await change.take_back(request)) for change in changes]
        worked = [key in ("item_removed", "item_back", "item_as_before") for _, key in outcomes]
        if all(worked):
            await data.drop(receipt)
        back = [change for change, key in outcomes if key == "item_back"]
        said = [(change.summary, change.name, key) for change, key in outcomes]
        if len(back) > _MOST_NAMED and len(names) == 1:
            count = translate("lists", "items", language, count=len(back))
            said = [(count, back[0].name, "item_back"), *(s for s in said if s[2] != "item_back")]
        speech = request.phrases.sentences(
            translate("undo", key, language, item=item, names=name) for item, name, key in said
        )
        return Result({"note": speech}, not any(worked), speech=speech, outside=body["outside"])

    names = {change.entity_id: change.name for change in changes}
    effects = (
        Effect(id_, name, "todo.put_back", {"receipt": receipt}, Level.ALLOW, "put_back")
        for id_, name in names.items()
    )
    return Plan(tuple(effects), run)


@dataclass(frozen=True, slots=True)
class _ItemChange:
    """One item before and after a call. An added one has no `was`, and a removed one no `now`."""

    hass: HomeAssistant
    entity_id: str
    name: str
    was: Json | None
    now: Json | None

    @property
    def summary(self) -> str:
        return str((self.was or self.now or {})["summary"])

    async def take_back(self, request: Request) -> str:
        """Put the item back if it is as the call left it, and return the key of what to say."""
        state = self.hass.states.get(self.entity_id)
        if state is None or state.state == "unavailable":
            return "unavailable"
        try:
            if self.now is None:
                return await self._add_again(request)
            return await self._revert(request, self.now)
        except (HomeAssistantError, probatio.Invalid) as err:
            _LOGGER.debug("%s refused an undo: %s", self.entity_id, type(err).__name__)
            return "item_failed"

    async def _revert(self, request: Request, now: Json) -> str:
        items, uid = _items(self.hass, self.entity_id), now["uid"]
        if now not in items:
            return "item_changed"
        # HA takes the first item that has this as its id or as its text.
        if sum(uid in (item["uid"], item["summary"]) for item in items) != 1:
            return "item_twin"
        if self.was is None:
            await self._call(request, "remove_item", {"item": [uid]})
            return "item_removed"
        await self._call(request, "update_item", {"item": uid} | _fields(self.was, now))
        return "item_as_before"

    async def _add_again(self, request: Request) -> str:
        assert self.was
        was, before = self.was, _items(self.hass, self.entity_id)
        if sum(_looks_the_same(item, was) for item in before) > was["twins"]:
            return "item_there"
        blank = was | {"due": None, "description": None}
        await self._call(request, "add_item", {"item": was["summary"]} | _fields(was, blank))
        if was["status"] == _DONE:
            for old, new in _differences(before, _items(self.hass, self.entity_id)):
                if new and not old and new["summary"] == was["summary"]:
                    await self._call(request, "update_item", {"item": new["uid"], "status": _DONE})
        return "item_back"

    async def _call(self, request: Request, service: str, data: Json) -> None:
        data = data | {"entity_id": self.entity_id}
        await self.hass.services.async_call(
            "todo", service, data, blocking=True, context=request.context
        )


def _list_of(hass: HomeAssistant, effect: Effect) -> str | None:
    if effect.target.startswith("todo."):
        return effect.target
    if not effect.target.startswith(_SHOPPING):
        return None
    entries = er.async_get(hass).entities.values()
    return next((e.entity_id for e in entries if e.platform == "shopping_list"), None)


def _items(hass: HomeAssistant, entity_id: str) -> list[Json]:
    items = todo_items(hass, entity_id)
    return [{key: plain(getattr(item, key)) or None for key in _FIELDS} for item in items]


def _differences(before: list[Json], after: list[Json]) -> list[tuple[Json | None, Json | None]]:
    """Return each item that differs, as it was and as it is. Ids need not be unique."""
    added, gone = list(after), []
    for item in before:
        if item in added:
            added.remove(item)
        else:
            gone.append(item)
    pairs: list[tuple[Json | None, Json | None]] = []
    for was in gone:
        if now := next((item for item in added if item["uid"] == was["uid"]), None):
            added.remove(now)
            pairs.append((was, now))
        else:
            # Count the look-alikes that remain, to tell later whether it was added again.
            pairs.append((was | {"twins": sum(_looks_the_same(item, was) for item in after)}, None))
    return [*pairs, *((None, item) for item in added)]


def _is_meant(effect: Effect, item: Json) -> bool:
    """Return whether the call changed this item, and not a sync of the list at the same time."""
    if "item" not in effect.data:
        return effect.action == "todo.remove_completed_items" and item["status"] == _DONE
    named = {str(name).strip().casefold() for name in cv.ensure_list(effect.data["item"])}
    return any(str(item[key]).strip().casefold() in named for key in ("uid", "summary"))


def _looks_the_same(this: Json, that: Json) -> bool:
    return all(str(this[k]).casefold() == str(that[k]).casefold() for k in ("summary", "status"))


def _fields(wanted: Json, now: Json) -> Json:
    """Return the fields of a service call that make one item into the other."""
    due = "due_datetime" if "T" in (wanted["due"] or now["due"] or "") else "due_date"
    names = {"summary": "rename", "status": "status", "description": "description", "due": due}
    return {name: wanted[key] for key, name in names.items() if wanted[key] != now[key]}
