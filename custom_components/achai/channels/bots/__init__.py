"""Bots on chat platforms."""

from types import MappingProxyType

from homeassistant.const import Platform
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from ...const import SUBENTRY_BOT
from ...features.base.feature import Feature
from .actions import ACTIONS
from .bots import Bots
from .entities import BotRestart, BotState, BotSwitch, ChatNotify
from .flow import BotFlow
from .websocket import COMMANDS

_ENTITIES = {Platform.BUTTON: BotRestart, Platform.SENSOR: BotState, Platform.SWITCH: BotSwitch}


class BotsChannel(Bots, Feature):
    """Follows the `ChatPlatform` protocol."""

    actions = ACTIONS
    commands = COMMANDS
    subentry_flows = MappingProxyType({SUBENTRY_BOT: BotFlow})

    async def add_entities(self, platform: Platform, add: AddConfigEntryEntitiesCallback) -> None:
        """Give each bot its entities of this platform, now and later."""
        if platform in _ENTITIES:
            self.entities.add_platform(_ENTITIES[platform], add)
        elif platform is Platform.NOTIFY:
            self.entities.add_chat_platform(ChatNotify, add)
