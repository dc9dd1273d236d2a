"""The offer to download the built-in model. Until someone accepts it, search is by keyword."""

from collections.abc import Iterable, Mapping
from typing import Any

import probatio
from homeassistant.components.repairs import RepairsFlow, RepairsFlowResult
from homeassistant.core import HomeAssistant
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers.selector import SelectSelector, SelectSelectorConfig

from ...const import CONF_EMBEDDING, CONF_EMBEDDING_MODEL, DOMAIN
from .architecture import NEEDED
from .builtin import MEGABYTES, default_model
from .hub import folder_of

OFFER = "embedding_offer"
LATER = "later"
_FIRST_ENGLISH_MODEL = "intfloat/e5-small-v2"
_FIRST_MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def offer_choice(*more: str) -> SelectSelector:
    """Return the answers to the offer: two values of the option `embedding`, and any `more`."""
    return SelectSelector(
        SelectSelectorConfig(options=["builtin", "off", *more], translation_key=OFFER)
    )


def offer_placeholders(hass: HomeAssistant) -> dict[str, str]:
    """Return the size of the download, for the text of a form."""
    return {"megabytes": str(MEGABYTES[default_model(hass.config.language)])}


async def needs_consent(hass: HomeAssistant, options: Mapping[str, Any]) -> bool:
    """Return whether these options would download a model that nobody has asked for."""
    if not _is_default(options):
        return False
    on_disk = await hass.async_add_executor_job(_on_disk, hass)
    if default_model(hass.config.language) in on_disk:
        return False
    # If the other model is there, the language has changed since the user agreed to a size.
    return options.get(CONF_EMBEDDING) != "builtin" or bool(on_disk)


async def download_is_due(hass: HomeAssistant, options: Mapping[str, Any]) -> bool:
    """Return whether the offer was accepted, and its model has not arrived yet."""
    offered = default_model(hass.config.language)
    return (
        options.get(CONF_EMBEDDING) == "builtin"
        and (options.get(CONF_EMBEDDING_MODEL) or offered) == offered
        and offered not in await hass.async_add_executor_job(_on_disk, hass)
    )


async def with_downloaded_model(hass: HomeAssistant, options: Mapping[str, Any]) -> dict[str, Any]:
    """Name 0.1.0's default model in the options of a home that uses it, so its vectors stay."""
    is_english = hass.config.language.startswith("en")
    name = _FIRST_ENGLISH_MODEL if is_english else _FIRST_MULTILINGUAL_MODEL
    on_disk = await hass.async_add_executor_job(_on_disk, hass, [name])
    if on_disk and _is_default(options):
        return {**options, CONF_EMBEDDING_MODEL: name}
    return dict(options)


def _is_default(options: Mapping[str, Any]) -> bool:
    is_builtin = options.get(CONF_EMBEDDING) not in ("off", "endpoint")
    return is_builtin and not options.get(CONF_EMBEDDING_MODEL)


def _on_disk(hass: HomeAssistant, names: Iterable[str] = MEGABYTES) -> list[str]:
    return [name for name in names if (folder_of(hass, name) / NEEDED[-1]).exists()]


def show_offer(hass: HomeAssistant, entry_id: str) -> None:
    """Make the offer as a repair."""
    ir.async_create_issue(
        hass,
        DOMAIN,
        OFFER,
        data={"entry_id": entry_id},
        is_fixable=True,
        severity=ir.IssueSeverity.WARNING,
        translation_key=OFFER,
        translation_placeholders=offer_placeholders(hass),
    )


def withdraw_offer(hass: HomeAssistant) -> None:
    """Remove the repair, if there is one."""
    ir.async_delete_issue(hass, DOMAIN, OFFER)


class OfferFlow(RepairsFlow):
    """Asks whether to download the model, and saves the answer."""

    def __init__(self, entry_id: str) -> None:
        self._entry_id = entry_id

    async def async_step_init(self, user_input: dict[str, Any] | None = None) -> RepairsFlowResult:
        """Start. `user_input` is the repair's data here, not a form's."""
        return await self.async_step_offer()

    async def async_step_offer(self, user_input: dict[str, Any] | None = None) -> RepairsFlowResult:
        """Ask for a yes or a no."""
        if user_input is None:
            return self.async_show_form(
                step_id="offer",
                data_schema=probatio.Schema({probatio.Required(CONF_EMBEDDING): offer_choice()}),
                description_placeholders=offer_placeholders(self.hass),
            )
        entry = self.hass.config_entries.async_get_entry(self._entry_id)
        if entry and await needs_consent(self.hass, entry.options):
            options = {**entry.options, **user_input}
            if await needs_consent(self.hass, options):  # A second model is agreed to by name.
                options[CONF_EMBEDDING_MODEL] = default_model(self.hass.config.language)
            self.hass.config_entries.async_update_entry(entry, options=options)
        return self.async_create_entry(data={})
