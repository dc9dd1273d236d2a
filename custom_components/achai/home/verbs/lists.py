"""To-do and shopping lists."""

from typing import Annotated

from homeassistant.components.todo.const import TodoListEntityFeature as Feature
from homeassistant.core import State

from ..steps import Step
from .verb import has, verb

type Item = Annotated[str, {"minLength": 1, "maxLength": 500}]


@verb("todo__HassListAddItem", "todo", "name item", single=True)
def add_item(state: State, item: Item) -> Step | None:
    """Add an item to a to-do or shopping list."""
    if state.domain != "todo" or not has(state, Feature.CREATE_TODO_ITEM):
        return None
    return Step("add_item", "add", None, {"item": item[:1].upper() + item[1:]}, item)


@verb("todo__HassListCompleteItem", "todo", "name item", single=True)
def complete_item(state: State, item: Item) -> Step | None:
    """Mark an item of a list as done."""
    if state.domain != "todo" or not has(state, Feature.UPDATE_TODO_ITEM):
        return None
    return Step("HassListCompleteItem", "complete", None, {"item": item}, item)


@verb("todo__HassListRemoveItem", "todo", "name item", single=True)
def remove_item(state: State, item: Item) -> Step | None:
    """Remove an item from a list."""
    if state.domain != "todo" or not has(state, Feature.DELETE_TODO_ITEM):
        return None
    return Step("HassListRemoveItem", "remove", None, {"item": item}, item)
