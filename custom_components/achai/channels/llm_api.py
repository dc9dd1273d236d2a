"""Memory, knowledge, skills and MQTT devices as an LLM API, for agents that are not ours."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import override

import probatio
from homeassistant.core import CALLBACK_TYPE, Context, HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import llm

from ..agent.agent import Agent
from ..agent.encoding import plain
from ..agent.messages import Call
from ..agent.request import ApiCall, Request, Task
from ..agent.tool import Tool
from ..const import CONF_ALLOW, DOMAIN
from ..features.base.asking import identify
from ..features.base.feature import Feature, Shared

CHANNEL = "llm_api"

_PROMPT = (
    "Achai keeps this household's memories, documents, skills and MQTT devices. Search its "
    "memory before you say that you do not know something about the household. If a result says "
    "that an administrator is being asked, tell the user so, and do not repeat the call."
)
_ONLY_ADDS = ("memory__save",)


class OwnApi(llm.API):
    """Each call is a turn of an agent that has no model, and so passes the gate."""

    def __init__(self, shared: Shared) -> None:
        super().__init__(hass=shared.hass, id=DOMAIN, name="Achai")
        self._shared = shared
        self.is_offered = False

    @property
    def _trusted(self) -> Sequence[str]:
        return (self._shared.entry.options.get(CONF_ALLOW) or {}).get("tools") or ()

    @property
    def _agent(self) -> Agent:
        return self._shared.all_agents[DOMAIN]

    @override
    async def async_get_api_instance(self, llm_context: llm.LLMContext) -> llm.APIInstance:
        """Return all the tools, even those with nothing to find yet, as clients keep the list."""
        turn = self._agent.new_turn(await self._request(llm_context))
        tools: list[llm.Tool] = [_Offered(t, self._call) for t in await turn.toolbox.everything()]
        parts = [_PROMPT, *(source.fixed(turn) for source in self._agent.context.values())]
        return llm.APIInstance(self, "\n\n".join(filter(None, parts)), llm_context, tools)

    async def _request(self, llm_context: llm.LLMContext) -> Request:
        context, language = llm_context.context or Context(), llm_context.language
        return Request(
            text="",  # Nothing that the other model wrote may pass for the user's own words.
            caller=await identify(self.hass, context, llm_context.device_id),
            channel=CHANNEL,
            conversation_id=CHANNEL,
            language=language if language and language != "*" else self.hass.config.language,
            context=context,
            agent_id=llm_context.agent_id or "",
            kind=Task(),
        )

    async def _call(self, call: Call, llm_context: llm.LLMContext) -> llm.ToolResult:
        if not self.is_offered:  # An instance can outlive the entry.
            raise HomeAssistantError(translation_domain=DOMAIN, translation_key="not_loaded")
        # We cannot see what the other model has read, so it may add a fact, but no more unasked.
        outside = call.tool not in (*_ONLY_ADDS, *self._trusted)
        request = replace(await self._request(llm_context), kind=ApiCall(call, outside=outside))
        answer = await self._agent.ask(request)
        if not answer.results:
            return llm.ToolResult({"error": answer.speech}, error=True)
        return llm.ToolResult(plain(answer.results[0].data), answer.results[0].error)


class LlmApiChannel(Feature):
    """Offers the API while Achai is loaded."""

    def __init__(self, shared: Shared) -> None:
        self.shared, self._api = shared, OwnApi(shared)
        self._unregister: CALLBACK_TYPE = lambda: None

    async def start(self) -> None:
        """Register the API."""
        self._unregister = llm.async_register_api(self.shared.hass, self._api)
        self._api.is_offered = True

    async def stop(self) -> None:
        """Withdraw the API."""
        if self._api.is_offered:
            self._api.is_offered = False
            self._unregister()


class _Offered(llm.Tool):
    """One of our tools, as HA knows tools."""

    integration = DOMAIN

    def __init__(
        self, tool: Tool, call: Callable[[Call, llm.LLMContext], Awaitable[llm.ToolResult]]
    ) -> None:
        self._call = call
        self.name, self.description = tool.name, tool.description
        self.parameters = probatio.from_json_schema(
            tool.spec.parameters | {"additionalProperties": False}
        )
        self.annotations = llm.ToolAnnotations(
            read_only=tool.reads,
            destructive=not tool.reads and tool.name not in _ONLY_ADDS,
            idempotent=tool.reads,
            open_world=False,
        )

    @override
    async def async_call(
        self, hass: HomeAssistant, tool_input: llm.ToolInput, llm_context: llm.LLMContext
    ) -> llm.ToolResult:
        """Pass the call to the gate, which validates it."""
        return await self._call(Call(self.name, plain(tool_input.tool_args)), llm_context)
