"""The Companion app's phones.

Its notify services only log a push that fails, and two phones of one name share a service. Its
notify entities do raise, but take no buttons. So this calls what both of them call.
"""

import sys
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.aiohttp_client import async_get_clientsession

_APP = "mobile_app"


def phones(hass: HomeAssistant) -> list[ConfigEntry]:
    """Return the registrations that take notifications. Each has its `user_id` in its data."""
    return [
        entry
        for entry in hass.config_entries.async_loaded_entries(_APP)
        if {"push_url", "push_websocket_channel"} & entry.data.get("app_data", {}).keys()
    ]


def phone_behind(hass: HomeAssistant, notifier: str) -> ConfigEntry | None:
    """Return the phone that a notify service or entity sends to, if it is one."""
    entity = er.async_get(hass).async_get(notifier)
    service = hass.data.get(_APP, {}).get("notify")
    webhook_id = getattr(service, "registered_targets", {}).get(notifier.partition(".")[2])
    for phone in phones(hass):
        if phone.data["webhook_id"] == webhook_id or (
            entity and entity.config_entry_id == phone.entry_id
        ):
            return phone
    return None


async def push(hass: HomeAssistant, phone: ConfigEntry, notification: dict[str, Any]) -> None:
    """Send a `message` with its `title` and `data`, or raise `HomeAssistantError`."""
    app, webhook_id = hass.data[_APP], phone.data["webhook_id"]
    send = getattr(
        sys.modules.get(f"homeassistant.components.{_APP}.notify"), "_send_message", None
    )
    is_local = webhook_id in app["push_channel"] or "push_url" not in phone.data["app_data"]
    if send and not is_local:
        await send(async_get_clientsession(hass), phone.title, phone.data, notification)
    else:
        await app["notify"].async_send_message(**notification, target=[webhook_id])
