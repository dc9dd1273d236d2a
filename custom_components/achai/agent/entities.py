"""An agent in Home Assistant's registries. Inside, it goes by its subentry's id."""

from collections.abc import Iterable

from homeassistant.config_entries import ConfigSubentry
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er

from ..const import DOMAIN


def entity_of(hass: HomeAssistant, agent: str) -> str | None:
    """Return the id that clients know an agent by, unless the agent has been removed."""
    return er.async_get(hass).async_get_entity_id(Platform.CONVERSATION, DOMAIN, agent)


def device_of(subentry: ConfigSubentry) -> dr.DeviceInfo:
    """Return the device that holds an agent's or a bot's entities."""
    return dr.DeviceInfo(
        identifiers={(DOMAIN, subentry.subentry_id)},
        name=subentry.title,
        manufacturer="Achai",
        entry_type=dr.DeviceEntryType.SERVICE,
    )


def entity_names(hass: HomeAssistant, targets: Iterable[str]) -> list[str]:
    """Name the targets that are entities. Any other may be someone's words, such as a path."""
    return [state.name for target in targets if (state := hass.states.get(target))]
