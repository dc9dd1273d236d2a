"""Diagnostics that are safe to attach to a public report.

Switches and counts are shown, and any other value only under a key that is listed here. So a new
option or status is hidden until somebody decides otherwise.
"""

import re
from collections.abc import Mapping
from typing import Any

from homeassistant.config_entries import ConfigEntry, ConfigEntryState
from homeassistant.const import CONF_MODEL, CONF_PLATFORM
from homeassistant.core import HomeAssistant
from homeassistant.helpers.redact import REDACTED

from . import const
from .providers.vendors import VENDORS

# Settings whose values are chosen from a list, are a model's name, or are the id of a subentry.
_CHOICES = frozenset(
    {
        CONF_MODEL,
        CONF_PLATFORM,
        const.CONF_AGENT,
        const.CONF_EMBEDDING,
        const.CONF_EMBEDDING_MODEL,
        const.CONF_FALLBACK_MODEL,
        const.CONF_PROVIDER,
        const.CONF_SUMMARY_MODE,
        const.CONF_SUMMARY_MODEL,
        const.CONF_TOOLS,
        const.CONF_VISION_MODEL,
        "region",
    }
)
_AMOUNTS = frozenset(
    {
        const.CONF_ARCHIVE_KEEP,
        const.CONF_ARCHIVE_OVERLAP,
        const.CONF_ARCHIVE_THRESHOLD,
        const.CONF_CHUNK_OVERLAP,
        const.CONF_CHUNK_TOKENS,
        const.CONF_CONNECT_TIMEOUT,
        const.CONF_CONTEXT_TOKENS,
        const.CONF_DAILY_TOKENS,
        const.CONF_IOT_KEEP_DAYS,
        const.CONF_KEEP_ALIVE,
        const.CONF_KEYWORD_WEIGHT,
        const.CONF_MAX_ROUNDS,
        const.CONF_MAX_TOKENS,
        const.CONF_MEMORY_KEEP_DAYS,
        const.CONF_MQTT_PORT,
        const.CONF_RECEIPTS_KEEP_DAYS,
        const.CONF_STALL_TIMEOUT,
        const.CONF_TEMPERATURE,
        const.CONF_TOTAL_TIMEOUT,
        const.CONF_VECTOR_WEIGHT,
    }
)
# Keys of `achai.status` whose values are words of Achai's own.
_STATES = frozenset(
    {"blueprints", "connection", "fault", "kind", "platform", "state", "transport", "vector_search"}
)
_WORD = re.compile(r"[a-z][a-z_-]{0,39}")
# A model may be named by its file, whose path may hold a user's name.
_NAME = re.compile(r"\w[\w.:@-]{0,80}(/[\w.:@-]{1,80})?")
_PUBLIC_ADDRESSES = frozenset(v.base_url for v in VENDORS.values() if v.hosted)


async def async_get_config_entry_diagnostics(
    hass: HomeAssistant, entry: ConfigEntry
) -> dict[str, Any]:
    """Return the settings, and the state of the integration if it is running."""
    loaded = entry.state is ConfigEntryState.LOADED
    return {
        "entry": {
            "state": entry.state.value,
            "version": f"{entry.version}.{entry.minor_version}",
            "data": _settings(entry.data),
            "options": _settings(entry.options),
        },
        "subentries": [
            {"id": sub.subentry_id, "type": sub.subentry_type, "data": _settings(sub.data)}
            for sub in entry.subentries.values()
        ],
        "status": _status("", entry.runtime_data.status()) if loaded else None,
    }


def _settings(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _setting(key, value) for key, value in data.items()}


def _setting(key: str, value: object) -> object:
    match value:
        case None | bool() | "":
            return value
        case int() | float() if key in _AMOUNTS:
            return value
        case str() if key in _CHOICES and _NAME.fullmatch(value):
            return value
        case str() if key == const.CONF_BASE_URL and value in _PUBLIC_ADDRESSES:
            return value
        case list() | tuple():
            return [_setting(key, item) for item in value]
    return REDACTED


def _status(key: str, value: object) -> object:
    match value:
        case None | int() | float():
            return value
        case str() if key in _STATES and _WORD.fullmatch(value):
            return value
        case list() | tuple():
            return [_status(key, item) for item in value]
        case Mapping() if key == "blueprints":  # By the names of our own files.
            return {name: _status(key, item) for name, item in value.items()}
        # A mapping whose keys users chose, such as the trusted scripts, is hidden whole.
        case Mapping() if all(map(_WORD.fullmatch, map(str, value))) and key != "trusted":
            return {name: _status(name, item) for name, item in value.items()}
    return REDACTED
