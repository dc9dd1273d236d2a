"""Diagnostics that are safe to attach to a public report."""

from collections.abc import Mapping
from typing import Any

from homeassistant.config_entries import ConfigEntry, ConfigEntryState
from homeassistant.const import CONF_API_KEY, CONF_PROMPT
from homeassistant.core import HomeAssistant
from homeassistant.helpers.redact import async_redact_data

from .channels.bots.platforms import PLATFORMS
from .const import (
    CONF_BASE_URL,
    CONF_EMBEDDING_API_KEY,
    CONF_EMBEDDING_HUB,
    CONF_EMBEDDING_URL,
    CONF_GROUP_MEMORY,
    CONF_MCP_SERVERS,
    CONF_MQTT_PASSWORD,
    CONF_MQTT_USERNAME,
)
from .providers.addresses import without_credentials

# A server's key can be anywhere in its definition: the address, the arguments, the environment.
_PRIVATE = frozenset(
    {
        CONF_API_KEY,
        CONF_EMBEDDING_API_KEY,
        CONF_PROMPT,
        CONF_MCP_SERVERS,
        CONF_MQTT_PASSWORD,
        CONF_MQTT_USERNAME,
        CONF_GROUP_MEMORY,
        *(
            setting.key
            for kind in PLATFORMS.values()
            for setting in kind.settings
            if not setting.choices
        ),
    }
)


async def async_get_config_entry_diagnostics(
    hass: HomeAssistant, entry: ConfigEntry
) -> dict[str, Any]:
    """Return the settings, and the state of the integration if it is running."""
    loaded = entry.state is ConfigEntryState.LOADED
    return {
        "entry": {
            "state": entry.state.value,
            "version": f"{entry.version}.{entry.minor_version}",
            "data": _redacted(entry.data),
            "options": _redacted(entry.options),
        },
        "subentries": [
            {
                "id": subentry.subentry_id,
                "type": subentry.subentry_type,
                "title": subentry.title,
                "data": _redacted(subentry.data),
            }
            for subentry in entry.subentries.values()
        ],
        "status": entry.runtime_data.status() if loaded else None,
    }


def _redacted(data: Mapping[str, Any]) -> dict[str, Any]:
    shown = async_redact_data(dict(data), _PRIVATE)
    for key in shown.keys() & {CONF_BASE_URL, CONF_EMBEDDING_HUB, CONF_EMBEDDING_URL}:
        shown[key] = without_credentials(shown[key])
    return shown
