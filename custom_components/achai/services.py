"""The `achai.` actions."""

from homeassistant.core import HomeAssistant, callback

from .actions import compression, knowledge, memory, turns


@callback
def async_register_services(hass: HomeAssistant) -> None:
    """Register the actions."""
    for subject in (turns, memory, knowledge, compression):
        subject.async_register(hass)
