"""Chats through actions and the WebSocket API, as the panel and the terminal use them."""

from ...features.base.feature import Feature
from . import turns, websocket, why
from .actions import ACTIONS


class ChatsChannel(Feature):
    """The chat actions and commands. It keeps no state of its own."""

    actions = ACTIONS
    commands = (*turns.COMMANDS, *websocket.COMMANDS, *why.COMMANDS)
