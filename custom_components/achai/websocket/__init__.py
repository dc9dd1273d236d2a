"""The WebSocket commands, which the panel and the terminal client use."""

from homeassistant.components import websocket_api
from homeassistant.core import HomeAssistant, callback

from . import (
    activity,
    bots,
    chats,
    extensions,
    guards,
    knowledge,
    memory,
    skills,
    suggestions,
    turns,
    why,
)


@callback
def async_register_commands(hass: HomeAssistant) -> None:
    """Register the commands."""
    for subject in (
        turns,
        chats,
        why,
        activity,
        memory,
        knowledge,
        skills,
        extensions,
        suggestions,
        bots,
        guards,
    ):
        for handler in subject.COMMANDS:
            websocket_api.async_register_command(hass, handler)
