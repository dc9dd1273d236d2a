"""Inside, an agent goes by its subentry's id. Users know it by its entity's, which can change."""

from homeassistant.const import Platform
from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er

from ..const import DOMAIN


def entity_of(hass: HomeAssistant, agent: str) -> str | None:
    """Return the id that clients know an agent by, unless the agent has been removed."""
    return er.async_get(hass).async_get_entity_id(Platform.CONVERSATION, DOMAIN, agent)
