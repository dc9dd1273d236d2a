"""The fields of `achai.ask`, from an action or from MQTT, as a turn of an agent."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from homeassistant.const import Platform
from homeassistant.core import Context, HomeAssistant
from homeassistant.exceptions import ServiceValidationError
from homeassistant.helpers import entity_registry as er
from homeassistant.util.ulid import ulid_now

from ..agent.agent import Agent
from ..agent.encoding import Json
from ..agent.request import Request
from ..attachments.reading import AttachmentReader
from ..const import DOMAIN
from ..store.requests import RequestStore
from .callers import identify
from .once import ask_once


@dataclass(frozen=True, slots=True)
class Asking:
    """Finds the agent that is meant, by default the first."""

    hass: HomeAssistant
    agents: Mapping[str, Agent]
    requests: RequestStore
    attachments: AttachmentReader

    async def ask(self, channel: str, context: Context, fields: Mapping[str, Any]) -> Json:
        """Run a turn, or replay the one that had this request id."""
        agent, request = await self.request(channel, context, fields)
        if "request_id" in fields:
            return await ask_once(agent, self.requests, request)
        return (await agent.ask(request)).as_dict()

    async def request(
        self, channel: str, context: Context, fields: Mapping[str, Any]
    ) -> tuple[Agent, Request]:
        """Return the agent, and what to ask it."""
        agent, entity_id = self._agent(fields.get("agent_id"))
        return agent, Request(
            text=fields["text"],
            caller=await identify(self.hass, context),
            channel=channel,
            conversation_id=fields.get("conversation_id") or ulid_now(),
            language=self.hass.config.language,
            context=context,
            agent_id=entity_id,
            id=fields.get("request_id") or ulid_now(),
            timeout=fields.get("timeout"),
        )

    def _agent(self, wanted: str | None) -> tuple[Agent, str]:
        registry = er.async_get(self.hass)
        for subentry_id, agent in self.agents.items():
            entity_id = registry.async_get_entity_id(Platform.CONVERSATION, DOMAIN, subentry_id)
            if entity_id and wanted in (None, entity_id) and self.hass.states.get(entity_id):
                return agent, entity_id
        if wanted:
            raise ServiceValidationError(
                translation_domain=DOMAIN,
                translation_key="unknown_agent",
                translation_placeholders={"agent_id": wanted},
            )
        raise ServiceValidationError(translation_domain=DOMAIN, translation_key="no_agent")
