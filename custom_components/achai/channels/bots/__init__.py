"""Bots on chat platforms."""

from types import MappingProxyType

from homeassistant.const import Platform
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from ...const import SUBENTRY_BOT
from ...features.base.feature import Feature
from .actions import ACTIONS
from .bots import Bots
from .flow import BotFlow
from .websocket import COMMANDS


class BotsChannel(Bots, Feature):
    """The feature. Other features reach its chats through the `ChatPlatform` protocol."""

    actions = ACTIONS
    commands = COMMANDS
    subentry_flows = MappingProxyType({SUBENTRY_BOT: BotFlow})
    live_settings = (SUBENTRY_BOT,)

    async def add_entities(self, platform: Platform, add: AddConfigEntryEntitiesCallback) -> None:
        """Give each bot its entities of this platform, now and later."""
        self.entities.add_platform(platform, add)
