"""The fields of `achai.ask`, from an action or from MQTT, as a turn of an agent."""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import probatio
from homeassistant.core import Context, HomeAssistant
from homeassistant.exceptions import ServiceValidationError
from homeassistant.helpers import config_validation as cv
from homeassistant.util.ulid import ulid_now

from ...agent.agent import Agent
from ...agent.answer import Answer, Event, Status
from ...agent.codes import hide_in_text
from ...agent.encoding import Json, encode
from ...agent.entities import entity_of
from ...agent.request import Request
from ...agent.storage import StoreError
from ...agent.turn import BY_REFLEX
from ...attachments.reading import AttachmentReader
from ...const import DOMAIN
from ...store.requests import RequestStore
from .callers import identify
from .structures import json_schema_of, validator_of

_NAME = probatio.All(str, probatio.Length(min=1, max=200))
TIMEOUT = probatio.All(probatio.Coerce(float), probatio.Range(min=0, max=600, min_included=False))
LIMITS = {
    probatio.Optional("read_only"): cv.boolean,
    probatio.Optional("tools"): probatio.All(cv.ensure_list, [_NAME], probatio.Length(max=500)),
}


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
        if structure := fields.get("structure"):
            validator = validator_of(structure)
            request = replace(request, structure=json_schema_of(validator), check_data=validator)
        named, key = fields.get("attachments"), (agent.id, request.caller.key, request.id)
        # A repeat is replayed, even if what it attaches has gone meanwhile.
        if named and not await self.requests.has(key):
            try:
                request = await self._with_attachments(request, named)
            except TimeoutError:
                speech = request.phrases.say("out_of_time", "failure")
                late = Answer(speech, Status.FAILED, BY_REFLEX, request.conversation_id, request.id)
                return response_to(request, late)
        if "request_id" not in fields:
            return response_to(request, await agent.ask(request))
        more = {
            "attachments": named or None,  # By name, as a camera never shows the same twice.
            "structure": request.structure,
            "read_only": request.read_only or None,
            "tools": request.only_tools,
        }
        given = {key: value for key, value in more.items() if value is not None}
        return await ask_once(agent, self.requests, request, given)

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
            read_only=fields.get("read_only", False),
            only_tools=_names(fields["tools"]) if "tools" in fields else None,
        )

    async def _with_attachments(self, request: Request, named: list[Json]) -> Request:
        """Read them within the request's time, and leave the turn what remains of it."""
        start = self.hass.loop.time()
        async with asyncio.timeout(request.timeout):
            attachments = await self.attachments.named(named, request.caller)
        left = request.timeout and request.timeout - (self.hass.loop.time() - start)
        return replace(request, attachments=attachments, timeout=left)

    def _agent(self, wanted: str | None) -> tuple[Agent, str]:
        for subentry_id, agent in self.agents.items():
            entity_id = entity_of(self.hass, subentry_id)
            if entity_id and wanted in (None, entity_id) and self.hass.states.get(entity_id):
                return agent, entity_id
        if wanted:
            raise ServiceValidationError(
                translation_domain=DOMAIN,
                translation_key="unknown_agent",
                translation_placeholders={"agent_id": wanted},
            )
        raise ServiceValidationError(translation_domain=DOMAIN, translation_key="no_agent")


def _names(tools: list[str]) -> tuple[str, ...]:
    """Read `light__*` and `light__` as the namespace `light`."""
    return tuple(sorted({name.strip().removesuffix("*").removesuffix("__") for name in tools}))


_LOGGER = logging.getLogger(__name__)


def response_to(request: Request, answer: Answer) -> Json:
    """Return the response of `achai.ask`. If data was asked for, it has that key, even if empty."""
    return answer.as_dict() | ({"data": answer.data} if request.structure else {})


async def ask_once(
    agent: Agent,
    requests: RequestStore,
    request: Request,
    more: Json,
    listen: Callable[[Event], None] = lambda _: None,
) -> Json:
    """Run the turn, or replay its response. `more` is what else makes it this request."""
    key = (agent.id, request.caller.key, request.id)
    # A redo's text may have been looked up, and then a repeat comes without it.
    more = dict(more)
    asked = hide_in_text(more.pop("text", request.text)) + (f"\0{encode(more)}" if more else "")
    digest = hashlib.sha256(asked.encode(errors="replace")).hexdigest()
    async with agent.running.locks[key]:
        if (seen := await requests.claim(key, digest, request.conversation_id)) is None:
            response = response_to(request, await agent.ask(request, listen))
            try:
                await requests.finish(key, response)
            except StoreError:  # The caller must still hear what happened. A repeat is `unknown`.
                _LOGGER.exception("Could not keep the response to a request")
            return response
    if seen.digest != digest:
        raise ServiceValidationError(
            translation_domain=DOMAIN,
            translation_key="request_reused",
            translation_placeholders={"request_id": request.id},
        )
    speech = request.phrases.say("interrupted", "failure")
    lost = Answer(
        speech, Status.UNKNOWN, BY_REFLEX, seen.conversation_id, request.id, seen.receipts
    )
    return (seen.response or response_to(request, lost)) | {"replayed": True}
