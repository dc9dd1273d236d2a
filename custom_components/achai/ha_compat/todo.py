"""The entities of Home Assistant's to-do lists."""

from collections.abc import Sequence

from homeassistant.components.todo import TodoItem
from homeassistant.core import HomeAssistant


def todo_items(hass: HomeAssistant, entity_id: str) -> Sequence[TodoItem]:
    """Return a list's items as its entity holds them now, without calling an action."""
    component = hass.data.get("todo")
    entity = component.get_entity(entity_id) if component else None
    return getattr(entity, "todo_items", None) or ()
