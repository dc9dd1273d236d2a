"""Write a request. The same history always gives the same bytes, so servers can cache it."""

from ...agent.encoding import Json, encode
from ...agent.messages import AssistantMessage, Call, ToolMessage, UserMessage
from ...agent.model import Prompt, ToolSpec
from ..history import FILLER, well_formed
from ..names import wire_name
from ..schemas import wire_schema
from ..settings import Settings
from ..wire import as_object
from .dialect import Dialect

# What Gemini takes in place of a signature, on a call that it did not make.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
_MAX_KEPT_TOOLS = 1024


class Requests:
    """Writes the requests to one model."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tools: dict[str, tuple[ToolSpec, Json]] = {}

    def body(self, prompt: Prompt, dialect: Dialect) -> Json:
        """Return the body that asks for a streamed reply to `prompt`."""
        settings = self._settings
        body: Json = {"model": settings.model, "stream": True}
        if dialect.asks_usage:
            body["stream_options"] = {"include_usage": True}
        if dialect.switches:
            body |= dialect.switches[0]
        if settings.max_tokens:
            body[dialect.limit_field] = settings.max_tokens
        if settings.temperature is not None:
            body["temperature"] = settings.temperature
        if prompt.tools:
            body["tools"] = [self._tool(tool) for tool in prompt.tools]
        body["messages"] = self._messages(prompt, dialect)
        return body

    def _tool(self, tool: ToolSpec) -> Json:
        # Walking every schema on every turn would take longer than all the rest.
        kept = self._tools.get(tool.name)
        if kept is None or kept[0] != tool:
            if len(self._tools) >= _MAX_KEPT_TOOLS:
                self._tools.clear()
            function = {
                "name": wire_name(tool.name),
                "description": tool.description,
                "parameters": wire_schema(tool.parameters),
            }
            kept = self._tools[tool.name] = (tool, {"type": "function", "function": function})
        return kept[1]

    def _messages(self, prompt: Prompt, dialect: Dialect) -> list[Json]:
        replays = dialect.replays_thinking
        if replays is None:
            replays = any(isinstance(m, AssistantMessage) and m.thinking for m in prompt.messages)
        messages: list[Json] = []
        if prompt.system:
            messages.append({"role": "system", "content": prompt.system})
        for message in well_formed(prompt.messages):
            if isinstance(message, UserMessage):
                messages.append({"role": "user", "content": message.content})
            elif isinstance(message, ToolMessage):
                messages.append(_result(message))
            else:
                messages.append(self._assistant(message, dialect))
                if replays:
                    messages[-1]["reasoning_content"] = message.thinking
        return messages

    def _assistant(self, message: AssistantMessage, dialect: Dialect) -> Json:
        absent = FILLER if dialect.fills_content else None
        fields: Json = {
            "role": "assistant",
            "content": message.text if message.text.strip() else absent,
        }
        if message.calls:
            fields["tool_calls"] = [self._call(call, dialect) for call in message.calls]
        return fields | self._own(message.opaque)

    def _call(self, call: Call, dialect: Dialect) -> Json:
        function = {"name": wire_name(call.tool), "arguments": encode(call.arguments)}
        fields = {"id": call.id, "type": "function", "function": function}
        return fields | (_UNSIGNED if dialect.signs_calls else {}) | self._own(call.opaque)

    def _own(self, opaque: Json) -> Json:
        """Return this vendor's fields only, as a chat may have begun with another."""
        return as_object(opaque.get(self._settings.vendor.id))


def _result(message: ToolMessage) -> Json:
    # The protocol has no flag for a failure, so the content has to say it.
    unmarked = message.error and "error" not in message.data
    content = encode({"error": message.data} if unmarked else message.data)
    return {"role": "tool", "tool_call_id": message.call_id, "content": content}
