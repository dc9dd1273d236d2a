"""Replace a key that has stopped working."""

from typing import Any

import probatio
from homeassistant.components.repairs import RepairsFlow, RepairsFlowResult
from homeassistant.config_entries import ConfigEntry, ConfigSubentry
from homeassistant.const import CONF_API_KEY
from homeassistant.helpers.aiohttp_client import async_get_clientsession

from ..agent.model import ModelError
from ..features.base.flow import PASSWORD, SECRET_KEY, FormError, is_key
from ..providers.addresses import without_credentials
from ..providers.discovery import try_model
from ..providers.settings import Settings


class NewKeyFlow(RepairsFlow):
    """Asks for a key, tests it and saves it."""

    def __init__(self, entry_id: str, subentry_id: str) -> None:
        self._entry_id = entry_id
        self._subentry_id = subentry_id

    async def async_step_init(self, user_input: dict[str, Any] | None = None) -> RepairsFlowResult:
        """Start. What Home Assistant passes here is no answer to a form."""
        return await self.async_step_key()

    async def async_step_key(self, user_input: dict[str, Any] | None = None) -> RepairsFlowResult:
        """Ask for the key."""
        entry = self.hass.config_entries.async_get_entry(self._entry_id)
        subentry = entry.subentries.get(self._subentry_id) if entry else None
        if entry is None or subentry is None:  # The model is gone, and its problem with it.
            return self.async_create_entry(data={})
        error = None
        if user_input is not None:
            try:
                await self._replace(entry, subentry, user_input[CONF_API_KEY].strip())
            except FormError as err:
                error = err
            else:
                return self.async_create_entry(data={})
        return self.async_show_form(
            step_id="key",
            data_schema=probatio.Schema({probatio.Required(SECRET_KEY): PASSWORD}),
            errors=error.errors if error else None,
            description_placeholders={
                "model": subentry.title,
                "address": without_credentials(Settings.read(subentry.data).base_url),
                "detail": error.detail if error else "",
            },
        )

    async def _replace(self, entry: ConfigEntry, subentry: ConfigSubentry, key: str) -> None:
        if not is_key(key):
            raise FormError("malformed_key", field=CONF_API_KEY)
        data = {**subentry.data, CONF_API_KEY: key}
        try:
            await try_model(async_get_clientsession(self.hass), data)
        except ModelError as err:
            raise FormError.of(err) from None
        self.hass.config_entries.async_update_subentry(entry, subentry, data=data)
