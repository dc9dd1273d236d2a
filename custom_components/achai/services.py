"""The `achai.` actions."""

from homeassistant.core import HomeAssistant, callback

from .actions import approvals, compression, knowledge, ledger, memory, pairing, shell, turns, undo


@callback
def async_register_services(hass: HomeAssistant) -> None:
    """Register the actions."""
    for subject in (
        turns,
        memory,
        knowledge,
        compression,
        approvals,
        ledger,
        undo,
        shell,
        pairing,
    ):
        subject.async_register(hass)
