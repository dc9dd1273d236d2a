"""The sensors of the usage device."""

from collections.abc import Callable

from homeassistant.components.sensor import (
    SensorDeviceClass,
    SensorEntity,
    SensorEntityDescription,
    SensorStateClass,
)
from homeassistant.const import PERCENTAGE, EntityCategory, UnitOfTime
from homeassistant.helpers import device_registry as dr

from ...const import DOMAIN
from .counter import UsageCounter

_DEVICE = "usage"


class UsageSensor(SensorEntity):
    """One figure, written after each of the tally's batches."""

    # Being diagnostic also keeps it from being exposed to Assist by default.
    _attr_entity_category = EntityCategory.DIAGNOSTIC
    _attr_has_entity_name = True

    def __init__(
        self,
        tally: UsageCounter,
        description: SensorEntityDescription,
        read: Callable[[], float | None],
        *,
        polled: bool = False,
    ) -> None:
        self.entity_description, self._tally, self._read = description, tally, read
        self._attr_should_poll = polled
        self._attr_translation_key = description.key
        self._attr_unique_id = f"usage_{description.key}"
        self._attr_device_info = dr.DeviceInfo(
            identifiers={(DOMAIN, _DEVICE)},
            translation_key=_DEVICE,
            manufacturer="Achai",
            entry_type=dr.DeviceEntryType.SERVICE,
        )

    @property
    def native_value(self) -> float | None:
        """Return the figure."""
        return self._read()

    async def async_added_to_hass(self) -> None:
        """Follow the tally."""
        self.async_on_remove(self._tally.listen(self.async_write_ha_state))


def usage_sensors(tally: UsageCounter, count_waiting: Callable[[], int]) -> list[UsageSensor]:
    """Return them all."""
    share = SensorEntityDescription(
        key="reflex_share",
        native_unit_of_measurement=PERCENTAGE,
        state_class=SensorStateClass.MEASUREMENT,
        suggested_display_precision=0,
    )
    reply_time = SensorEntityDescription(
        key="reply_time",
        device_class=SensorDeviceClass.DURATION,
        native_unit_of_measurement=UnitOfTime.SECONDS,
        state_class=SensorStateClass.MEASUREMENT,
        suggested_display_precision=2,
    )
    waiting = SensorEntityDescription(
        key="waiting_approvals", state_class=SensorStateClass.MEASUREMENT
    )
    return [
        UsageSensor(tally, _tokens("tokens_in"), lambda: tally.stored.input_tokens),
        UsageSensor(tally, _tokens("tokens_out"), lambda: tally.stored.output_tokens),
        UsageSensor(tally, _tokens("tokens_cached"), lambda: tally.stored.cached_tokens),
        UsageSensor(tally, share, lambda: tally.reflex_percent),
        UsageSensor(tally, reply_time, lambda: tally.reply_seconds),
        # An approval whose agent or caller is gone ends without a turn, and so without a batch.
        UsageSensor(tally, waiting, count_waiting, polled=True),
    ]


def _tokens(key: str) -> SensorEntityDescription:
    return SensorEntityDescription(
        key=key, native_unit_of_measurement="tokens", state_class=SensorStateClass.TOTAL_INCREASING
    )
