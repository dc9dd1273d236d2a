"""Write a request. The same history always gives the same bytes, so Ollama can cache it."""

from dataclasses import dataclass, replace
from typing import Self

from ...agent.encoding import Json
from ...agent.messages import Message, ToolMessage, UserMessage
from ...agent.model import Prompt, ToolSpec
from ..declarations import Declarations, function_tool
from ..history import result_text, well_formed
from ..names import wire_name
from ..settings import Settings
from ..structure import system_with_structure
from ..wire import as_object


@dataclass(frozen=True, slots=True)
class Dialect:
    """The choices that go into a request."""

    switches_thinking: bool = True
    sends_schema: bool = True

    def corrected(self, complaint: str, body: Json) -> Self | None:
        """Return a dialect that answers the server's complaint about `body`, if there is one."""
        if "think" in body and "think" in complaint:
            return replace(self, switches_thinking=False)
        if "format" in body and "format" in complaint:
            return replace(self, sends_schema=False)
        return None


class Requests:
    """Writes the requests to one model."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tools = Declarations(_tool)

    def body(self, prompt: Prompt, dialect: Dialect) -> Json:
        """Return the body that asks for a streamed reply to `prompt`."""
        settings = self._settings
        options: Json = {"num_ctx": settings.context_tokens}
        if settings.max_tokens:
            options["num_predict"] = settings.max_tokens
        if settings.temperature is not None:
            options["temperature"] = settings.temperature
        body: Json = {
            "model": settings.model,
            "stream": True,
            "keep_alive": settings.keep_alive,
            # Otherwise Ollama drops what does not fit, before or during the reply, without a word.
            "truncate": False,
            "shift": False,
            "options": options,
        }
        if dialect.switches_thinking:
            body["think"] = settings.thinking
        if prompt.structure is not None:
            body["format"] = prompt.structure if dialect.sends_schema else "json"
        if prompt.tools:
            body["tools"] = self._tools.of(prompt.tools)
        system = system_with_structure(prompt)
        body["messages"] = [{"role": "system", "content": system}] if system else []
        body["messages"] += map(_message, well_formed(prompt.messages))
        return body


def _tool(tool: ToolSpec) -> Json:
    declared = function_tool(tool)
    declared["function"]["parameters"] = _without_booleans(declared["function"]["parameters"])
    return declared


def _without_booleans(node: object) -> Json:
    """Ollama refuses `true` in place of a property's schema."""
    schema = dict(as_object(node))
    if "properties" in schema:
        properties = as_object(schema["properties"])
        schema["properties"] = {name: _without_booleans(p) for name, p in properties.items()}
    if isinstance(schema.get("anyOf"), list):
        schema["anyOf"] = [_without_booleans(branch) for branch in schema["anyOf"]]
    return schema


def _message(message: Message) -> Json:
    if isinstance(message, ToolMessage):
        name = wire_name(message.tool)
        return {"role": "tool", "tool_name": name, "content": result_text(message)}
    fields: Json
    if isinstance(message, UserMessage):
        fields = {"role": "user", "content": message.content}
        if message.pictures:
            fields["images"] = [picture.base64 for picture in message.pictures]
        return fields
    fields = {"role": "assistant", "content": message.text}
    if message.thinking:
        fields["thinking"] = message.thinking
    if message.calls:
        fields["tool_calls"] = [
            {"function": {"name": wire_name(call.tool), "arguments": call.arguments}}
            for call in message.calls
        ]
    return fields
