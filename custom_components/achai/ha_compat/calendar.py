"""The entities of Home Assistant's calendars."""

from homeassistant.components.calendar import CalendarEntity
from homeassistant.components.calendar.const import DATA_COMPONENT
from homeassistant.core import HomeAssistant


def calendar_entity(hass: HomeAssistant, entity_id: str) -> CalendarEntity | None:
    """Return a calendar that can be reached. No action gives an event's id, or deletes an event."""
    component = hass.data.get(DATA_COMPONENT)
    entity = component.get_entity(entity_id) if component else None
    return entity if entity and entity.available else None
