"""The client of Home Assistant's MQTT integration."""

from collections.abc import Callable
from typing import Any

from homeassistant.core import HomeAssistant


def count_subscribers(hass: HomeAssistant, topic: str) -> int:
    """Return how many subscriptions in HA match a topic. The integration must be loaded."""
    # The integration is large, so it is not imported in homes that do not use it.
    from homeassistant.components.mqtt.models import DATA_MQTT  # noqa: PLC0415

    return sum(
        each.topic == topic or bool(each.complex_matcher and each.complex_matcher(topic))
        for each in hass.data[DATA_MQTT].client.subscriptions
    )


class SubscriptionAnswers:
    """Reads the broker's answers to subscriptions, which the integration throws away.

    It wraps two members of the integration's paho client, and passes every call on unchanged.
    """

    def __init__(self, hass: HomeAssistant, report: Callable[[str, bool], None]) -> None:
        """Call `report` with each topic, and whether the broker refused it."""
        self._hass, self._report = hass, report
        self._client: Any = None
        self._unwrap: Callable[[], None] | None = None

    def follow(self) -> None:
        """Wrap the present client, if there is one. A reload of the integration makes another."""
        client: Any = getattr(getattr(self._hass.data.get("mqtt"), "client", None), "_mqttc", None)
        if client is self._client:
            return
        self.stop()
        if client is None:
            return
        subscribe, on_subscribe = client.subscribe, client.on_subscribe
        asked: dict[int, list[str]] = {}

        def ask(topic: str | list[tuple[str, int]], *args: Any, **kwargs: Any) -> Any:
            result, mid = subscribe(topic, *args, **kwargs)
            asked[mid] = [topic] if isinstance(topic, str) else [each[0] for each in topic]
            return result, mid

        def answered(paho: Any, userdata: Any, mid: int, codes: list[Any], *rest: Any) -> None:
            on_subscribe(paho, userdata, mid, codes, *rest)
            for topic, code in zip(asked.pop(mid, ()), codes, strict=False):
                self._report(topic, code.is_failure)

        def unwrap() -> None:
            if client.on_subscribe is answered:  # Or somebody has wrapped ours since.
                client.subscribe, client.on_subscribe = subscribe, on_subscribe

        client.subscribe, client.on_subscribe = ask, answered
        self._client, self._unwrap = client, unwrap

    def stop(self) -> None:
        """Leave the client as it was."""
        if self._unwrap:
            self._unwrap()
        self._client = self._unwrap = None
