"""What the entities of all devices have in common."""

from typing import Any

from homeassistant.core import callback
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers.entity import Entity

from ..agent.ages import Age, track_age
from ..agent.effects import Level
from ..const import DOMAIN
from ..home.risk import require_level
from ..home.steps import RETAINED
from ..problems import CauseError
from .link import CAUSES
from .live import LiveDevice

UNIQUE_PREFIX = "iot_"


class DeviceEntity(Entity):
    """Shows a live device."""

    _attr_has_entity_name = True
    _attr_should_poll = False
    _unrecorded_attributes = frozenset({"description"})

    def __init__(self, live: LiveDevice) -> None:
        self._live, self._device = live, live.device
        self._attr_unique_id = UNIQUE_PREFIX + live.device.key
        self._attr_name = live.device.title
        self._attr_assumed_state = not live.device.state_topic

    @property
    def available(self) -> bool:
        """Return whether its state can be trusted."""
        # Home Assistant skips an action on an unavailable entity, and a write must fail aloud.
        return self._live.reachable or not self._device.state_topic

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        """Return the description, and whether the value is one that was kept from earlier."""
        attributes = {"description": self._device.description, RETAINED: self._live.retained}
        return {key: value for key, value in attributes.items() if value}

    async def async_added_to_hass(self) -> None:
        """Follow the device. This runs again when the entity's id is changed."""
        self.async_on_remove(self._live.watch(self._on_news))
        self.async_on_remove(track_age(self.hass, self.entity_id, self._age))
        if self._device.approval is not Level.ALLOW:
            self.async_on_remove(require_level(self.hass, self.entity_id, self._device.approval))

    def _age(self) -> Age | None:
        return self._live.age if self.available else None

    @callback
    def _on_news(self) -> None:
        self.async_write_ha_state()

    async def _write(self, given: object) -> None:
        kind: type[HomeAssistantError] = ServiceValidationError
        try:
            value = self._live.accept(given)
            kind = HomeAssistantError
            await self._live.send(value)
        except CauseError as err:
            said = (
                err
                if err.key == "unacknowledged"
                else CAUSES("cannot_set", name=self._device.title, cause=err)
            )
            raise kind(
                translation_domain=DOMAIN,
                translation_key="turn_failed",
                translation_placeholders={"speech": said.text(self.hass.config.language)},
            ) from err
