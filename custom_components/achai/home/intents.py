"""HA's intents that are not device commands: timers, questions, and the user's own."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import probatio
from homeassistant.auth.permissions.const import POLICY_CONTROL, POLICY_READ
from homeassistant.components.intent import async_device_supports_timers
from homeassistant.core import HomeAssistant
from homeassistant.helpers import intent, llm

from ..agent.effects import Effect, Level
from ..agent.encoding import Json
from ..agent.policy import highest
from ..agent.request import Request
from ..agent.tool import Plan, Result, Tool, ToolContext, ToolError, opaque_effects
from ..agent.toolbox import Offer
from ..const import DOMAIN
from .index import ASSISTANT, HomeIndex
from .risk import is_built_in, is_scripted, parts_of
from .verbs import VERBS

DEVICE_INTENTS = frozenset(name.partition("__")[2] for name in VERBS)

_TIMER_WORDS = "timer countdown 计时 定时 倒计"
_TIMERS = {
    "HassStartTimer": "minute second hour 分钟 秒",
    "HassTimerStatus": "left remaining 还剩 还有",
    "HassCancelTimer": "cancel 取消",
    "HassCancelAllTimers": "",
    "HassIncreaseTimer": "",
    "HassDecreaseTimer": "",
    "HassPauseTimer": "",
    "HassUnpauseTimer": "",
}
_ABOUT_ENTITIES = frozenset({"HassGetState", "HassClimateGetTemperature", "HassGetWeather"})
_READS = _ABOUT_ENTITIES | {
    "HassGetCurrentDate",
    "HassGetCurrentTime",
    "HassNevermind",
    "HassRespond",
    "HassShoppingListLastItems",
    "HassTimerStatus",
}
_HARMLESS = {*_TIMERS, "HassBroadcast", "HassShoppingListAddItem", "HassShoppingListCompleteItem"}
_CANCELS = frozenset(_TIMERS) - {"HassStartTimer", "HassTimerStatus", "HassUnpauseTimer"}
# A timer's command would run later, when nobody is there to be asked.
_HIDDEN_SLOTS = ("conversation_command", "preferred_area_id", "preferred_floor_id")


def level_of_intent(handler: intent.IntentHandler) -> Level:
    """Judge an intent. A user's own can do anything, even under the name of one of HA's."""
    if is_scripted(handler):
        config = getattr(handler, "config", {"action": True})
        return Level.CONFIRM if config.get("action") else Level.READ
    if is_built_in(handler):
        if handler.intent_type in _READS:
            return Level.READ
        if handler.intent_type in _HARMLESS:
            return Level.ALLOW
    return Level.CONFIRM


def as_read(hass: HomeAssistant, effects: tuple[Effect, ...]) -> tuple[Effect, ...]:
    """Give a script or a user's own intent the level of its steps."""
    return tuple(
        replace(effect, level=highest(*(part.level for part in parts)))
        if (parts := parts_of(hass, effect))
        else effect
        for effect in effects
    )


def require_whole_home(request: Request, level: Level) -> None:
    """Refuse a user with limited rights a tool whose entities we cannot know."""
    if not request.caller.may(POLICY_READ if level is Level.READ else POLICY_CONTROL):
        speech = request.phrases.say("no_rights")
        raise ToolError("This user's permissions do not allow this tool.", speech=speech)


class IntentTools:
    """A source of tools. Models are told only of timers; the rest are for HA's sentences."""

    def __init__(self, hass: HomeAssistant, index: HomeIndex) -> None:
        self._hass = hass
        self._index = index

    async def __call__(self, request: Request) -> Offer:
        """Return a tool for each registered intent."""
        device_id = request.caller.device_id
        timers = bool(device_id and async_device_supports_timers(self._hass, device_id))
        return Offer(
            [
                self._tool(handler, listed=timers and handler.intent_type in _TIMERS)
                for handler in intent.async_get(self._hass)
                if handler.intent_type not in DEVICE_INTENTS
            ]
        )

    def _tool(self, handler: intent.IntentHandler, *, listed: bool) -> Tool:
        name, level = f"intent__{handler.intent_type}", level_of_intent(handler)

        async def plan(context: ToolContext, arguments: Json) -> Plan:
            if level is not Level.READ or handler.intent_type in _ABOUT_ENTITIES:
                require_whole_home(context.request, level)
            if "conversation_command" in arguments:
                raise ToolError("A timer cannot carry a command.")
            run = partial(self._run, handler.intent_type, context.request, arguments)
            effects = opaque_effects(name, _title(handler), arguments, level)
            lasting = handler.intent_type in _CANCELS
            return Plan(as_read(self._hass, effects), run, lasting=lasting)

        own_words = _TIMERS.get(handler.intent_type, "")
        return Tool(
            name,
            handler.description or "",
            partial(_schema, handler) if listed else lambda: {"type": "object"},
            plan,
            reads=level is Level.READ,
            keywords=f"{_TIMER_WORDS} {own_words}",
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
    return probatio.to_openapi(probatio.Schema(slots), custom_serializer=llm.selector_serializer)
