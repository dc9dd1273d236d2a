"""Each agent as a conversation entity."""

import time
from typing import Literal

from homeassistant.components import conversation
from homeassistant.config_entries import ConfigSubentry
from homeassistant.core import HomeAssistant
from homeassistant.helpers import llm
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .agent.agent import Agent
from .agent.entities import device_of
from .agent.pacing import admit
from .agent.running import Locks
from .agents import apis_of
from .channels.assist import converse, converse_at_once
from .language.loading import async_load
from .runtime import AchaiConfigEntry

PARALLEL_UPDATES = 0


async def async_setup_entry(
    hass: HomeAssistant, entry: AchaiConfigEntry, async_add_entities: AddConfigEntryEntitiesCallback
) -> None:
    """Add an entity for each agent."""
    for subentry_id, agent in entry.runtime_data.shared.agents.items():
        entity = AgentEntity(agent, entry.subentries[subentry_id])
        async_add_entities([entity], config_subentry_id=subentry_id)


class AgentEntity(conversation.ConversationEntity):
    """What Assist talks to."""

    _attr_has_entity_name = True
    _attr_name = None
    _attr_supports_streaming = True

    def __init__(self, agent: Agent, subentry: ConfigSubentry) -> None:
        self._agent = agent
        self._logs = Locks()
        self._arrived: dict[int, float] = {}
        self._attr_unique_id = subentry.subentry_id
        self._attr_device_info = device_of(subentry)
        if llm.LLM_API_ASSIST in apis_of(subentry):
            self._attr_supported_features = conversation.ConversationEntityFeature.CONTROL

    @property
    def supported_languages(self) -> Literal["*"]:
        """Return every language."""
        return "*"

    async def async_prepare(self, language: str | None = None) -> None:
        """Load our sentences and HA's while the user is still speaking."""
        if self._agent.reflexes:
            language = self.hass.config.language if language in (None, "*") else language
            await async_load(str(language))
            await conversation.async_prepare_agent(self.hass, None, str(language))

    async def async_process(
        self, user_input: conversation.ConversationInput
    ) -> conversation.ConversationResult:
        """Pass or wait for the chat's running turn, where HA's log would refuse as busy."""
        chat = user_input.conversation_id
        self._arrived[id(user_input)] = arrived = time.time()
        try:
            await admit()
            if (
                chat
                and self._logs[chat].locked()
                and (result := await converse_at_once(self._agent, user_input, chat, arrived))
            ):
                return result
            async with self._logs[chat or object()]:
                return await super().async_process(user_input)
        finally:
            self._arrived.pop(id(user_input), None)

    async def _async_handle_message(
        self, user_input: conversation.ConversationInput, chat_log: conversation.ChatLog
    ) -> conversation.ConversationResult:
        return await converse(self._agent, user_input, chat_log, self._arrived[id(user_input)])
