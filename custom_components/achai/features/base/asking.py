"""Turn the fields of `achai.ask`, from an action, the panel or MQTT, into a request and run it."""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import probatio
from homeassistant.core import Context, HomeAssistant
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import llm, selector
from homeassistant.util.ulid import ulid_now

from ...agent.agent import Agent
from ...agent.answer import Answer, Event, Status
from ...agent.codes import LONG_TEXT, hide_in_text, hide_in_thread
from ...agent.encoding import Json, encode, plain
from ...agent.entities import entity_of
from ...agent.request import GROUP, Caller, GroupContext, Limits, Request, Structure
from ...agent.storage import StoreError
from ...agent.turn import BY_REFLEX
from ...attachments.reading import AttachmentReader
from ...const import DOMAIN
from ...language import TranslatedError
from ...store.receipts import RequestStore

_LOGGER = logging.getLogger(__name__)

_NAME = probatio.All(str, probatio.Length(min=1, max=200))
TIMEOUT = probatio.All(probatio.Coerce(float), probatio.Range(min=0, max=600, min_included=False))
LIMITS = {
    probatio.Optional("read_only"): cv.boolean,
    probatio.Optional("tools"): probatio.All(cv.ensure_list, [_NAME], probatio.Length(max=500)),
}
MOST_CHARACTERS = 32_000
_FIELD = {
    probatio.Optional("description"): str,
    probatio.Optional("required"): bool,
    probatio.Required("selector"): selector.validate_selector,
}
STRUCTURE_SCHEMA = probatio.Schema({str: _FIELD})


@dataclass(frozen=True, slots=True)
class Asking:
    """Makes requests for the agent that the fields name, by default the first, and runs them."""

    hass: HomeAssistant
    agents: Mapping[str, Agent]
    requests: RequestStore
    attachments: AttachmentReader

    async def ask(self, channel: str, context: Context, fields: Mapping[str, Any]) -> Json:
        """Run a turn, or replay the one that had this request id."""
        agent, request = await self.request(channel, context, fields)
        if structure := fields.get("structure"):
            request = replace(request, structure=structure_of(validator_of(structure)))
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
            # Compared by name, since a camera's picture differs on every read.
            "attachments": named or None,
            "structure": request.structure and request.structure.schema,
            "read_only": request.limits.read_only or None,
            "tools": request.limits.tools,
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
            limits=Limits(
                timeout=fields.get("timeout"),
                read_only=fields.get("read_only", False),
                tools=_names(fields["tools"]) if "tools" in fields else None,
            ),
        )

    async def _with_attachments(self, request: Request, named: list[Json]) -> Request:
        """Read them within the request's time, and leave the turn what remains of it."""
        start, timeout = self.hass.loop.time(), request.limits.timeout
        async with asyncio.timeout(timeout):
            attachments = await self.attachments.named(named, request.caller)
        left = timeout and timeout - (self.hass.loop.time() - start)
        limits = replace(request.limits, timeout=left)
        return replace(request, attachments=attachments, limits=limits)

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
    """Run the turn, or replay its response. `more` holds the fields that a repeat must match."""
    key = (agent.id, request.caller.key, request.id)
    # A redo's text may have been looked up, and then a repeat comes without it.
    more = dict(more)
    text = more.pop("text", request.text)
    text = await hide_in_thread(text) if len(text) > LONG_TEXT else hide_in_text(text)
    identity = text + (f"\0{encode(more)}" if more else "")
    digest = hashlib.sha256(identity.encode(errors="replace")).hexdigest()
    async with agent.running.locks[key]:
        if (seen := await requests.claim(key, digest, request.conversation_id)) is None:
            response = response_to(request, await agent.ask(request, listen))
            try:
                await requests.finish(key, response)
            except StoreError:  # Still respond. A retry with this id gets the status `unknown`.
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


async def describe_caller(hass: HomeAssistant, key: str, sender: str | None = None) -> Json:
    """Name a person or a satellite. One that has been removed has no name."""
    kind, _, id_ = key.partition(":")
    name = None
    if kind in ("user", GROUP) and (user := await hass.auth.async_get_user(sender or id_)):
        name = user.name
    elif state := hass.states.get(id_):
        name = state.name
    elif device := dr.async_get(hass).async_get(id_):
        name = device.name_by_user or device.name
    return {"kind": kind, "name": name}


async def identify(
    hass: HomeAssistant,
    context: Context,
    device_id: str | None = None,
    satellite_id: str | None = None,
) -> Caller:
    """Return the caller. One who claims a user that is gone is refused, not made anonymous."""
    user = None
    if context.user_id and (user := await hass.auth.async_get_user(context.user_id)) is None:
        raise HomeAssistantError(translation_domain=DOMAIN, translation_key="unknown_user")
    if isinstance(context, GroupContext):
        return Caller(user, in_group=True, has_memory=context.has_memory)
    return Caller(user, device_id, satellite_id)


def validator_of(fields: Mapping[str, Mapping[str, Any]]) -> probatio.Schema:
    """Return the validator for a `structure` field, as `ai_task.generate_data` has it."""
    schema = {}
    for name, field in fields.items():
        marker = probatio.Required if field.get("required") else probatio.Optional
        key = marker(name, description=field.get("description"))
        schema[key] = selector.selector(field["selector"])
    return probatio.Schema(schema)


def structure_of(validator: probatio.Schema) -> Structure:
    """Return the validator together with the JSON Schema that a model is given."""
    try:
        converted = probatio.to_openapi(
            validator, custom_serializer=llm.selector_serializer, openapi_version="3.1.0"
        )
    except (TypeError, ValueError, KeyError) as err:
        raise TranslatedError("requests", "bad_structure", detail=err) from err
    schema: Json = plain(converted)
    if schema.get("type") != "object":
        raise TranslatedError("requests", "structure_without_fields")
    if len(encode(schema)) > MOST_CHARACTERS:
        raise TranslatedError("requests", "large_structure", limit=MOST_CHARACTERS)
    return Structure(schema, validator)
