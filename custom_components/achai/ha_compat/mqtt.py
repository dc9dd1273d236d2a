"""The client of Home Assistant's MQTT integration."""

from homeassistant.core import HomeAssistant


def count_subscribers(hass: HomeAssistant, topic: str) -> int:
    """Return how many subscriptions in HA match a topic. The integration must be loaded."""
    # The integration is large, so it is not imported in homes that do not use it.
    from homeassistant.components.mqtt.models import DATA_MQTT  # noqa: PLC0415

    return sum(
        each.topic == topic or bool(each.complex_matcher and each.complex_matcher(topic))
        for each in hass.data[DATA_MQTT].client.subscriptions
    )
