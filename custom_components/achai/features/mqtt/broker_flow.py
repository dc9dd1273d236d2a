"""The MQTT broker, chat over it, and how long readings are kept."""

from homeassistant.config_entries import ConfigFlowResult
from homeassistant.helpers.selector import BooleanSelector

from ...const import (
    CONF_IOT_KEEP_DAYS,
    CONF_MQTT_CHAT,
    CONF_MQTT_CLIENT_ID,
    CONF_MQTT_HOST,
    CONF_MQTT_PASSWORD,
    CONF_MQTT_PORT,
    CONF_MQTT_TLS,
    CONF_MQTT_TOPIC_IN,
    CONF_MQTT_TOPIC_OUT,
    CONF_MQTT_USERNAME,
    DEFAULT_TOPIC_IN,
    DEFAULT_TOPIC_OUT,
)
from ...language import TranslatedError
from ..base.flow import PASSWORD, TEXT, Answers, OptionSteps, filled_in, whole_number
from .broker import check_broker
from .chat import check_topics

_FIELDS = {
    CONF_MQTT_HOST: TEXT,
    CONF_MQTT_PORT: whole_number(1, 65535),
    CONF_MQTT_USERNAME: TEXT,
    CONF_MQTT_PASSWORD: PASSWORD,
    CONF_MQTT_CLIENT_ID: TEXT,
    CONF_MQTT_TLS: BooleanSelector(),
    CONF_MQTT_CHAT: BooleanSelector(),
    CONF_MQTT_TOPIC_IN: TEXT,
    CONF_MQTT_TOPIC_OUT: TEXT,
    CONF_IOT_KEEP_DAYS: whole_number(1, 3650),
}
_LOGIN = (CONF_MQTT_HOST, CONF_MQTT_PORT, CONF_MQTT_USERNAME)


class BrokerSteps(OptionSteps):
    """A step of the options flow."""

    subjects = ("broker",)

    async def async_step_broker(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Test and save the settings."""
        stored, error = self.config_entry.options, None
        if user_input is not None:
            given = dict.fromkeys(_FIELDS) | filled_in(user_input)
            # The stored password is never shown, and never goes to another broker.
            is_same = all(given[key] == stored.get(key) for key in _LOGIN)
            given[CONF_MQTT_PASSWORD] = user_input.get(CONF_MQTT_PASSWORD) or (
                stored.get(CONF_MQTT_PASSWORD) if is_same else None
            )
            try:
                check_topics(
                    given[CONF_MQTT_TOPIC_IN] or DEFAULT_TOPIC_IN,
                    given[CONF_MQTT_TOPIC_OUT] or DEFAULT_TOPIC_OUT,
                )
                if given[CONF_MQTT_HOST]:
                    await check_broker(self.hass, {k: v for k, v in given.items() if v})
            except TranslatedError as err:
                error = err
            else:
                return self._save(given)
        shown = {**stored, CONF_MQTT_PASSWORD: None} if user_input is None else user_input
        return self._form("broker", _FIELDS, shown, error)
