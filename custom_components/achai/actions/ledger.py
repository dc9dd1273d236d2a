"""The actions of ledger."""

from homeassistant.core import HomeAssistant, callback


@callback
def async_register(hass: HomeAssistant) -> None:
    """Register them."""
