"""The tools for lists. Those that Assist has too keep its names and arguments."""

import asyncio
from collections import defaultdict
from dataclasses import asdict, replace
from typing import Literal

from homeassistant.components.todo import TodoItem, TodoListEntityFeature

from ...agent.effects import Level, Observed
from ...agent.encoding import Json, plain
from ...agent.phrasebook import Phrasebook
from ...agent.policy import highest
from ...agent.request import Request
from ...agent.tool import Plan, Result, Tool, ToolContext, ToolError, object_schema, tool
from ...agent.toolbox import Offer
from ...ha_compat.todo import todo_items
from ...home.catalog import Entity
from ...home.index import Home, HomeIndex
from ...home.resolver import Resolver
from ...home.steps import Step, plan_steps, spoken_name
from ...home.target import SLOTS, read_target
from ...home.verbs import ADD_ITEM, COMPLETE_ITEM, REMOVE_ITEM
from ...home.verbs.verb import has
from ...language import keywords, table, translate
from .items import is_open, meant_by, same_as

CLEAR, GET_ITEMS = "todo__clear", "todo__get_items"

_TEXT = {"type": "string"}
_ITEM = _TEXT | {"minLength": 1, "maxLength": 500}
_SCHEMA = object_schema(SLOTS | {"item": _ITEM}, ["item"])
_SHOWN = object_schema({"name": _TEXT, "item": _ITEM}, ["item"])
_DOMAINS = frozenset({"todo"})


class ListTools:
    """A tool source. A model is shown its tools only if the caller can see a list."""

    def __init__(self, index: HomeIndex) -> None:
        self._index = index
        self._adding: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        tools = [
            Tool(name, text, lambda: _SCHEMA, plan, keywords=keywords("lists", name), shown=_SHOWN)
            for name, text, plan in (
                (ADD_ITEM, "Add an item to a to-do or shopping list.", self._add),
                (COMPLETE_ITEM, "Mark an item of a list as done.", self._complete),
                (REMOVE_ITEM, "Remove an item from a list.", self._remove),
            )
        ]
        tools += (
            tool(CLEAR, keywords=keywords("lists", CLEAR))(self._clear),
            tool(GET_ITEMS, level=Level.READ, keywords=keywords("lists", GET_ITEMS))(self._read),
        )
        self._offer, self._unlisted = Offer(tools), Offer([replace(t, listed=False) for t in tools])

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        has_lists = "todo" in self._index.view(request.caller).catalog.in_domain
        return self._offer if has_lists else self._unlisted

    async def _add(self, context: ToolContext, arguments: Json) -> Plan:
        request, text = context.request, arguments["item"].strip()
        home, entity = self._list(request, arguments, TodoListEntityFeature.CREATE_TODO_ITEM)
        if not text:
            raise ToolError("Invalid arguments: item is blank.")
        step = Step("add_item", "add", None, {"item": text[:1].upper() + text[1:]}, text)
        plan = plan_steps(home, request, [(entity, step)])

        async def run() -> Result:
            # The list is read only now, as the call may have waited, or may run beside another.
            async with self._adding[entity.id]:
                now = self._index.view(request.caller)
                there = next(iter(same_as(text, todo_items(now.hass, entity.id))), None)
                if there is None or now.state(entity).state == "unavailable":
                    return await plan.run()
                if is_open(there):
                    effect = replace(plan.effects[0], observed=Observed.ALREADY)
                    line = f"{effect.name}: the item was there already"
                    return Result({"unchanged": [line]}, effects=(effect,))
                # A finished task that had a date is another task than the new one.
                if there.due or not has(now.state(entity), TodoListEntityFeature.UPDATE_TODO_ITEM):
                    return await plan.run()
                data = {"item": there.uid, "status": "needs_action"}
                reopen = replace(step, service="update_item", data=data)
                return await plan_steps(now, request, [(entity, reopen)]).run()

        return replace(plan, run=run)

    async def _complete(self, context: ToolContext, arguments: Json) -> Plan:
        request, text = context.request, arguments["item"]
        home, entity = self._list(request, arguments, TodoListEntityFeature.UPDATE_TODO_ITEM)
        item = _item(home, request, entity, text)
        step = Step("HassListCompleteItem", "complete", None, {"item": item.uid}, text)
        plan = plan_steps(home, request, [(entity, step)])

        async def done_before() -> Result:
            effect = replace(plan.effects[0], observed=Observed.ALREADY)
            return Result({"unchanged": [f"{effect.name}: it was done already"]}, effects=(effect,))

        return plan if is_open(item) else replace(plan, run=done_before)

    async def _remove(self, context: ToolContext, arguments: Json) -> Plan:
        request, text = context.request, arguments["item"]
        home, entity = self._list(request, arguments, TodoListEntityFeature.DELETE_TODO_ITEM)
        data = {"item": _item(home, request, entity, text).uid}
        step = Step("HassListRemoveItem", "remove", None, data, text)
        return plan_steps(home, request, [(entity, step)])

    async def _clear(self, context: ToolContext, name: str, *, only_done: bool = False) -> Plan:
        """Delete all items of a list, or only those that are done."""
        request, language = context.request, context.request.phrases.language
        home, entity = self._list(request, {"name": [name]}, TodoListEntityFeature.DELETE_TODO_ITEM)
        items = _items(home, request, entity)
        if not (uids := [item.uid for item in items if not (only_done and is_open(item))]):
            key = "none_done" if only_done else "empty"
            speech = say(home, request.phrases, key, entity)
            raise ToolError("The list has no such items.", speech=speech)
        key = ("done_" if only_done else "") + ("item" if len(uids) == 1 else "items")
        count = translate("lists", key, language, count=len(uids))
        step = Step("remove_item", "clear", None, {"item": uids}, count)
        plan = plan_steps(home, request, [(entity, step)])
        effects = tuple(replace(e, level=highest(e.level, Level.CONFIRM)) for e in plan.effects)
        return replace(plan, effects=effects)

    async def _read(
        self,
        context: ToolContext,
        todo_list: str,
        status: Literal["needs_action", "completed", "all"] = "needs_action",
    ) -> Result:
        """Get the items of a to-do or shopping list."""
        home, entity = self._list(context.request, {"name": [todo_list]})
        items = [
            {key: plain(value) for key, value in asdict(item).items() if value is not None}
            for item in _items(home, context.request, entity)
            if status == "all" or is_open(item) == (status == "needs_action")
        ]
        return Result({"items": items}, targets=(entity.id,), outside=True)

    def _list(self, request: Request, arguments: Json, feature: int = 0) -> tuple[Home, Entity]:
        """Return the one list that the arguments name."""
        home = self._index.view(request.caller)

        def can(entity: Entity) -> bool:
            return entity.domain == "todo" and (not feature or has(home.state(entity), feature))

        resolver = Resolver(home, request.phrases, can, _DOMAINS, single=True)
        found = resolver.resolve(read_target(home, arguments))
        if len(found) > 1:
            raise ToolError("Name one list.", candidates=[entity.name for entity in found])
        return home, found[0]


def say(home: Home, phrases: Phrasebook, key: str, entity: Entity, **values: object) -> str:
    """Return a sentence of `lists.toml` about a list."""
    name = phrases.named(spoken_name(home, entity))
    text: str = table(phrases.language, "lists")[key].format(name=name, **values)
    return text[:1].upper() + text[1:]


def _items(home: Home, request: Request, entity: Entity) -> list[TodoItem]:
    if home.state(entity).state in ("unavailable", "unknown"):
        speech = say(home, request.phrases, "unavailable", entity)
        raise ToolError(f"{entity.name} is unavailable.", speech=speech)
    return list(todo_items(home.hass, entity.id))


def _item(home: Home, request: Request, entity: Entity, text: str) -> TodoItem:
    if (item := meant_by(text, _items(home, request, entity))) is None:
        speech = say(home, request.phrases, "not_there", entity, item=text)
        raise ToolError(f"There is no such item. Read the list with {GET_ITEMS}.", speech=speech)
    return item
