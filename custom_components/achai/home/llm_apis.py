"""Offers the tools of HA's LLM APIs through our gate, and gives HA's intents their levels."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import probatio
from homeassistant.auth.permissions.const import POLICY_CONTROL, POLICY_READ
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import intent, llm

from ..agent.effects import Effect, Level
from ..agent.encoding import Json
from ..agent.planning import is_blank
from ..agent.policy import highest
from ..agent.request import Request, Task
from ..agent.tool import Plan, Result, Tool, ToolContext, ToolError, opaque_effects
from ..agent.tool_search import search
from ..agent.toolbox import Offer, Toolbox, ToolSource
from ..const import DOMAIN
from ..ha_compat.assist import llm_platforms
from ..ha_compat.scripts import intent_script_steps, is_built_in, is_intent_script
from ..language import keywords
from ..language.speech import spoken
from .index import ASSISTANT
from .risk import Risk
from .verbs import TOOL_OF_INTENT

_LOGGER = logging.getLogger(__name__)

_API_SECONDS = 10
_LONGEST_PROMPT = 4000
_MOST_ALWAYS_SHOWN = 12
# We have our own of all that these offer, and the first alone lists the whole home each time.
_REPLACED = frozenset(
    "homeassistant calendar climate fan humidifier intent lawn_mower light llm media_player todo "
    "vacuum".split()
)
_WITH_KEYWORDS = ("assist_satellite__HassBroadcast",)

TIMER_INTENTS = frozenset(
    "HassStartTimer HassTimerStatus HassCancelTimer HassCancelAllTimers "
    "HassIncreaseTimer HassDecreaseTimer HassPauseTimer HassUnpauseTimer".split()
)
DEVICE_INTENTS = frozenset(TOOL_OF_INTENT)

STATE_INTENTS = frozenset({"HassGetState", "HassClimateGetTemperature", "HassGetWeather"})

_READS = STATE_INTENTS | {
    "HassGetCurrentDate",
    "HassGetCurrentTime",
    "HassNevermind",
    "HassRespond",
    "HassShoppingListLastItems",
    "HassTimerStatus",
}

_HARMLESS = {
    *TIMER_INTENTS,
    "HassBroadcast",
    "HassShoppingListAddItem",
    "HassShoppingListCompleteItem",
}


def level_of_intent(handler: intent.IntentHandler) -> Level:
    """Judge an intent. A user's own can do anything, even under the name of one of HA's."""
    if is_intent_script(handler):
        return Level.READ if intent_script_steps(handler) == [] else Level.CONFIRM
    if is_built_in(handler):
        if handler.intent_type in _READS:
            return Level.READ
        if handler.intent_type in _HARMLESS:
            return Level.ALLOW
    return Level.CONFIRM


def with_step_levels(risk: Risk, effects: tuple[Effect, ...]) -> tuple[Effect, ...]:
    """Give the effect of a script or a user's own intent the highest level of its steps."""
    return tuple(
        replace(effect, level=highest(*(part.level for part in parts)))
        if (parts := risk.parts_of(effect))
        else effect
        for effect in effects
    )


def require_whole_home(request: Request, level: Level) -> None:
    """Refuse a user with limited rights a tool whose entities we cannot know."""
    if not request.caller.may(POLICY_READ if level is Level.READ else POLICY_CONTROL):
        speech = request.phrases.say("no_rights")
        raise ToolError("This user's permissions do not allow this tool.", speech=speech)


class ApiTools:
    """The tool source for one LLM API that an admin chose."""

    def __init__(
        self, hass: HomeAssistant, risk: Risk, api_id: str, api: llm.API | None = None
    ) -> None:
        self._hass, self._risk = hass, risk
        self._api_id, self._api = api_id, api

    async def __call__(self, request: Request) -> Offer:
        """Return the API's tools for this request."""
        registered = (a for a in llm.async_get_apis(self._hass) if a.id == self._api_id)
        api = self._api or next(registered, None)
        # An admin's API ignores exposure and can run any action, so no gate could judge it.
        if api is None or api.requires_admin:
            return Offer(())
        context = llm.LLMContext(
            DOMAIN,
            request.context,
            request.language,
            ASSISTANT,
            request.caller.device_id,
            request.agent_id,
        )
        if api.id == llm.LLM_API_ASSIST:
            tools, prompt = await self._rest_of_assist(context)
            instance = llm.APIInstance(api, prompt, context, tools, llm.selector_serializer)
        else:
            async with asyncio.timeout(_API_SECONDS):
                instance = await api.async_get_api_instance(context)
        wrapped = (self._tool(instance, tool) for tool in instance.tools)
        offered = list(filter(None, wrapped))
        if not request.caller.may(POLICY_READ):  # Their schemas and prompts name entities.
            return Offer([replace(tool, listed=False) for tool in offered])
        return Offer(offered, instance.api_prompt[:_LONGEST_PROMPT])

    async def _rest_of_assist(self, context: llm.LLMContext) -> tuple[list[llm.Tool], str]:
        tools: list[llm.Tool] = []
        prompts = []
        platforms = await llm_platforms(self._hass)
        for domain in sorted(platforms.keys() - _REPLACED):
            try:
                offered = platforms[domain].async_get_tools(self._hass, context, self._api_id)
            except Exception:
                _LOGGER.exception("The tools of %s are left out of this turn", domain)
            else:
                tools += offered.tools if offered else ()
                prompts += [offered.prompt] if offered and offered.prompt else []
        return tools, "\n".join(prompts)

    def _tool(self, instance: llm.APIInstance, theirs: llm.Tool) -> Tool | None:
        if (level := self._level(theirs)) is None:
            return None

        async def plan(context: ToolContext, arguments: Json) -> Plan:
            require_whole_home(context.request, level)
            arguments = _accepted(theirs, arguments)

            async def run() -> Result:
                call = llm.ToolInput(theirs.name, dict(arguments))
                if theirs.name.endswith("HassBroadcast"):
                    call.tool_args["message"] = spoken(arguments["message"])
                try:
                    result = await instance.async_call_tool(call)
                except HomeAssistantError as err:  # It may quote a server.
                    data = {"error": str(err) or type(err).__name__}
                    return Result(data, error=True, outside=True)
                return Result(result.data, result.error, outside=True)

            needed = context.level_of_undeclared if _is_undeclared(theirs, level) else level
            return Plan(with_step_levels(self._risk, _effects(theirs, arguments, needed)), run)

        return Tool(
            theirs.name,
            theirs.description or theirs.title or theirs.name,
            lambda: _schema(theirs, instance.custom_serializer),
            plan,
            reads=level is Level.READ,
            keywords=_keywords(theirs),
            keeps_blanks=True,
        )

    def _level(self, tool: llm.Tool) -> Level | None:
        """Return nothing for a tool that would be a way around our own device tools."""
        while isinstance(tool, llm.NamespacedTool):
            tool = tool.tool
        if isinstance(tool, llm.IntentTool):
            handlers = (
                h for h in intent.async_get(self._hass) if h.intent_type == tool.intent_type
            )
            handler = next(handlers, None)
            if handler is None or tool.intent_type in DEVICE_INTENTS:
                return None
            return level_of_intent(handler)
        if isinstance(tool, llm.ActionTool):
            return Level.CONFIRM
        if tool.name.rpartition("__")[2] in DEVICE_INTENTS:  # As from an MCP server that is HA.
            return Level.CONFIRM
        return Level.READ if tool.annotations.read_only else Level.ALLOW


class GivenApis:
    """The tool source for the API that an AI Task came with, if any."""

    def __init__(
        self, hass: HomeAssistant, risk: Risk, own: Mapping[str, Sequence[ToolSource]]
    ) -> None:
        self._hass, self._risk = hass, risk
        self._own = own
        """Our own tools that stand in for those of an API, by its id."""

    async def __call__(self, request: Request) -> Offer:
        """Return the tools. The chat's id names the APIs, for a verdict that comes later."""
        brought = request.kind.api if isinstance(request.kind, Task) else None
        given = {api.id: api for api in _parts(brought)}
        sources: list[ToolSource] = []
        for api_id in request.conversation_id.split("|")[1:]:
            sources += self._own.get(api_id, ())
            if api_id != DOMAIN:
                sources.append(ApiTools(self._hass, self._risk, api_id, given.get(api_id)))
        toolbox = Toolbox(sources, request)
        tools = await toolbox.everything()
        if sum(tool.listed for tool in tools) > _MOST_ALWAYS_SHOWN:
            tools.append(search)
        else:
            tools = [replace(tool, core=True) for tool in tools]
        return Offer(tools, "\n\n".join(toolbox.instructions))


def chat_for(api: llm.API | None) -> str:
    """Return the id of the chat in which the approvals of tasks with this API wait."""
    return "|".join(["task", *(part.id for part in _parts(api))])


def _parts(api: llm.API | None) -> list[llm.API]:
    if isinstance(api, llm.MergedAPI):
        return [part for merged in api.llm_apis for part in _parts(merged)]
    return [api] if api else []


def _keywords(tool: llm.Tool) -> str:
    if tool.name in _WITH_KEYWORDS:
        return keywords("devices", tool.name)
    return f"{tool.name.rpartition('__')[2]} {tool.title or ''}"


def _is_undeclared(tool: llm.Tool, level: Level) -> bool:
    """Return whether a tool may be destructive. HA says so of every tool that declares nothing."""
    while isinstance(tool, llm.NamespacedTool):
        tool = tool.tool
    judged_by_us = isinstance(tool, llm.IntentTool) or level is not Level.ALLOW
    return tool.annotations.destructive and not judged_by_us


def _effects(tool: llm.Tool, arguments: Json, level: Level) -> tuple[Effect, ...]:
    effects = opaque_effects(tool.name, tool.title or "", arguments, level)
    while isinstance(tool, llm.NamespacedTool):
        tool = tool.tool
    if isinstance(tool, llm.ActionTool) and tool.integration == "script":
        return tuple(replace(e, target=tool.name.replace("__", ".", 1)) for e in effects)
    return effects


def _accepted(tool: llm.Tool, arguments: Json) -> Json:
    """Check with the tool's own validator, which may refuse a blank that its JSON Schema allows."""
    try:
        tool.parameters(dict(arguments))
    except probatio.Invalid as err:
        key = str(err.path[0]) if err.path else ""
        if key not in arguments or not is_blank(arguments[key]):
            raise ToolError(f"Invalid arguments: {err}"[:300]) from err
        return _accepted(tool, {k: v for k, v in arguments.items() if k != key})
    return arguments


def _schema(tool: llm.Tool, serializer: Callable[[Any], Any] | None) -> Json:
    # Only from 3.1 on is OpenAPI's schema a JSON Schema, which the gate checks calls against.
    schema: Json = probatio.to_openapi(
        tool.parameters, custom_serializer=serializer, openapi_version="3.1.0"
    )
    return schema
