"""Tools for HA's intents that are not device commands: timers, questions, and the user's own."""

import re
from functools import partial
from typing import Any

import probatio
from homeassistant.components.intent import async_device_supports_timers
from homeassistant.core import HomeAssistant
from homeassistant.helpers import intent, llm

from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.request import Request
from ...agent.tool import Plan, Result, Tool, ToolContext, ToolError, opaque_effects
from ...agent.toolbox import Offer
from ...const import DOMAIN
from ...ha_compat.assist import response_to
from ...home.index import ASSISTANT, HomeIndex
from ...home.llm_apis import (
    DEVICE_INTENTS,
    STATE_INTENTS,
    TIMER_INTENTS,
    level_of_intent,
    require_whole_home,
    with_step_levels,
)
from ...language import keywords

_WITH_KEYWORDS = ("HassStartTimer", "HassTimerStatus", "HassCancelTimer")
_CANCELS = TIMER_INTENTS - {"HassStartTimer", "HassTimerStatus", "HassUnpauseTimer"}
# A timer's command would run later, when nobody is there to be asked.
_HIDDEN_SLOTS = ("conversation_command", "preferred_area_id", "preferred_floor_id")


class IntentTools:
    """A tool source. Models are shown only the timers; the rest serve HA's own sentences."""

    def __init__(self, hass: HomeAssistant, index: HomeIndex) -> None:
        self._hass = hass
        self._index = index

    async def __call__(self, request: Request) -> Offer:
        """Return a tool for each registered intent."""
        device_id = request.caller.device_id
        timers = bool(device_id and async_device_supports_timers(self._hass, device_id))
        return Offer(
            [
                self._tool(handler, listed=timers and handler.intent_type in TIMER_INTENTS)
                for handler in intent.async_get(self._hass)
                if handler.intent_type not in DEVICE_INTENTS
            ]
        )

    def _tool(self, handler: intent.IntentHandler, *, listed: bool) -> Tool:
        name, level = f"intent__{handler.intent_type}", level_of_intent(handler)

        async def plan(context: ToolContext, arguments: Json) -> Plan:
            if level is not Level.READ or handler.intent_type in STATE_INTENTS:
                require_whole_home(context.request, level)
            if "conversation_command" in arguments:
                raise ToolError("A timer cannot carry a command.")
            run = partial(self._run, handler.intent_type, context.request, arguments)
            effects = opaque_effects(name, _title(handler), arguments, level)
            lasting = handler.intent_type in _CANCELS
            return Plan(with_step_levels(self._index.risk, effects), run, lasting=lasting)

        own_words = keywords("devices", name) if handler.intent_type in _WITH_KEYWORDS else ""
        return Tool(
            name,
            handler.description or "",
            partial(_schema, handler) if listed else lambda: {"type": "object"},
            plan,
            reads=level is Level.READ,
            keywords=f"{keywords('devices', 'timers')} {own_words}",
            listed=listed,
        )

    async def _run(self, intent_type: str, request: Request, arguments: Json) -> Result:
        slots = {key: {"value": value} for key, value in arguments.items()}
        if here := self._index.view(request.caller).here:
            slots["preferred_area_id"] = {"value": next(iter(here.area_ids))}
        try:
            response = await intent.async_handle(
                self._hass,
                DOMAIN,
                intent_type,
                slots,
                request.text,
                request.context,
                request.language,
                ASSISTANT,
                request.caller.device_id,
                request.caller.satellite_id,
                request.agent_id,
            )
        except intent.MatchFailedError as err:
            reason, about = response_to(err)
            raise ToolError("No device fits that.", reason=reason, about=about) from err
        except intent.IntentHandleError as err:
            raise ToolError(str(err), reason=err.response_key) from err
        return Result(
            llm.IntentResponseDict(response),
            error=response.error_code is not None,
            targets=tuple(state.entity_id for state in response.matched_states),
            speech=response.speech.get("plain", {}).get("speech", ""),
        )


def _title(handler: intent.IntentHandler) -> str:
    return " ".join(re.findall("[A-Z]+[^A-Z]*|[^A-Z]+", handler.intent_type.removeprefix("Hass")))


def _schema(handler: intent.IntentHandler) -> Json:
    slots: dict[Any, Any] = {
        key: value for key, value in (handler.slot_schema or {}).items() if key not in _HIDDEN_SLOTS
    }
    return probatio.to_openapi(
        probatio.Schema(slots), custom_serializer=llm.selector_serializer, openapi_version="3.1.0"
    )
