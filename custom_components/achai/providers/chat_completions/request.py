"""Write a request. The same history always gives the same bytes, so servers can cache it."""

import hashlib

from ...agent.encoding import Json, encode
from ...agent.messages import AssistantMessage, Call, ToolMessage, UserMessage
from ...agent.model import Prompt
from ..declarations import Declarations, function_tool
from ..history import FILLER, result_text, well_formed
from ..names import wire_name
from ..settings import Settings
from ..structure import system_with_structure
from ..wire import as_object
from .dialect import Dialect

# What Gemini takes in place of a signature, on a call that it did not make.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


class Requests:
    """Writes the requests to one model."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tools = Declarations(function_tool)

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
            body["tools"] = self._tools.of(prompt.tools)
        if prompt.structure is not None and dialect.formats:
            body["response_format"] = _format(dialect.formats[0], prompt.structure)
        body["messages"] = self._messages(prompt, dialect)
        return body

    def _messages(self, prompt: Prompt, dialect: Dialect) -> list[Json]:
        replays = dialect.replays_thinking
        if replays is None:
            replays = any(isinstance(m, AssistantMessage) and m.thinking for m in prompt.messages)
        messages: list[Json] = []
        if system := system_with_structure(prompt):
            messages.append({"role": "system", "content": system})
        for message in well_formed(prompt.messages):
            if isinstance(message, UserMessage):
                messages.append({"role": "user", "content": _content(message)})
            elif isinstance(message, ToolMessage):
                messages.append(self._result(message))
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
        fields = {"id": self._id(call.id), "type": "function", "function": function}
        return fields | (_UNSIGNED if dialect.signs_calls else {}) | self._own(call.opaque)

    def _own(self, opaque: Json) -> Json:
        """Return this model's fields only, as a chat may have begun with another."""
        return as_object(opaque.get(self._settings.signer))

    def _result(self, message: ToolMessage) -> Json:
        call_id = self._id(message.call_id)
        return {"role": "tool", "tool_call_id": call_id, "content": result_text(message)}

    def _id(self, call_id: str) -> str:
        """Shorten an id that another vendor made, if it is too long for this one."""
        longest = self._settings.vendor.longest_call_id
        if not longest or len(call_id) <= longest:
            return call_id
        return hashlib.sha256(call_id.encode()).hexdigest()[:longest]


def _content(message: UserMessage) -> str | list[Json]:
    if not message.pictures:
        return message.content
    urls = (f"data:{picture.media_type};base64,{picture.base64}" for picture in message.pictures)
    images = ({"type": "image_url", "image_url": {"url": url}} for url in urls)
    return [*images, {"type": "text", "text": message.content}]


def _format(kind: str, schema: Json) -> Json:
    # Not strict, as that would forbid optional fields.
    named = {kind: {"name": "reply", "schema": schema}} if kind == "json_schema" else {}
    return {"type": kind} | named
