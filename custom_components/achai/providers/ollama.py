"""Ollama's own API. Its OpenAI-compatible one cannot set the context window."""

import json
import re
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace
from typing import Self

from ..agent.encoding import Json, plain
from ..agent.messages import Call, Message, ToolMessage, UserMessage
from ..agent.model import Completion, Fault, ModelError, Prompt, Text, Thinking, ToolSpec, Usage
from ..agent.references import inlined
from ..const import DEFAULT_CONTEXT_TOKENS
from .faults import RefusedError
from .model import ModelInfo, StreamedModel, parameters_in
from .reply import Reply, check_call_count
from .request import (
    function_tool,
    result_text,
    system_with_structure,
    well_formed,
    wire_name,
)
from .transport import Response, json_lines
from .vendors import Settings
from .wire import as_count, as_models, as_object, as_objects, as_text, dump, load

_NOT_FOR_CHAT = re.compile(r"embed|rerank", re.IGNORECASE)
_NUM_CTX = re.compile(r"^num_ctx\s+(\d{1,9})$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Dialect:
    """The optional fields that requests to one model use. See `AnyDialect`."""

    switches_thinking: bool = True
    sends_schema: bool = True

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return what the current Ollama accepts."""
        return cls()

    def corrected(self, error: str, body: Json) -> Self | None:
        """Return a dialect that avoids the server's `error` about `body`, if there is one."""
        if "think" in body and "think" in error:
            return replace(self, switches_thinking=False)
        if "format" in body and "format" in error:
            return replace(self, sends_schema=False)
        return None


class Ollama(StreamedModel[Dialect]):
    """A model behind `/api/chat`."""

    _path = "api/chat"
    _dialect_type = Dialect

    async def list_models(self) -> dict[str, ModelInfo]:
        """Return the models that have been pulled."""
        tags = as_object(await self._transport.get("api/tags"))
        if "models" not in tags:
            raise RefusedError(Fault.UNREACHABLE, "the server is not Ollama", 200)
        names = (plain(as_text(model.get("name"))) for model in as_models(tags["models"]))
        return {name: ModelInfo() for name in names if name and not _NOT_FOR_CHAT.search(name)}

    async def describe(self) -> ModelInfo:
        """Return the window to ask for, and whether the model can see."""
        body = dump({"model": self._settings.model})
        async with self._transport.open("api/show", body, self._transport.deadline()) as response:
            shown = as_object(load(await response.read_all()))
        info = as_object(shown.get("model_info"))
        trained = as_count(info.get(f"{info.get('general.architecture')}.context_length"))
        # Ollama sets memory aside for the whole window, so the trained length is only a ceiling.
        chosen = _NUM_CTX.search(as_text(shown.get("parameters")))
        window = (int(chosen[1]) if chosen else 0) or DEFAULT_CONTEXT_TOKENS
        capabilities = shown.get("capabilities")
        return ModelInfo(
            min(window, trained or window),
            "vision" in capabilities if isinstance(capabilities, list) else None,
            parameters_in(as_text(as_object(shown.get("details")).get("parameter_size"))),
        )

    def _chunks(self, response: Response) -> AsyncGenerator[Json]:
        return json_lines(response)

    def _reply(self, prompt: Prompt) -> Reply:
        return OllamaReply(prompt, self._settings, expect_unopened=self._expect_unopened)

    def _declare(self, tool: ToolSpec) -> Json:
        # Ollama drops `$ref` and `allOf`, which would leave the model a property with no type.
        declared = function_tool(replace(tool, parameters=inlined(tool.parameters)))
        declared["function"]["parameters"] = _without_booleans(declared["function"]["parameters"])
        return declared

    def _body(self, prompt: Prompt, dialect: Dialect) -> Json:
        settings = self._settings
        options: Json = {"num_ctx": settings.context_tokens}
        if settings.max_tokens:
            options["num_predict"] = settings.max_tokens
        if (temperature := self._temperature(settings.temperature)) is not None:
            options["temperature"] = temperature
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


def _without_booleans(node: object) -> Json:
    """Ollama refuses `true` in place of a property's schema."""
    schema = dict(as_object(node))
    if "properties" in schema:
        properties = as_object(schema["properties"])
        schema["properties"] = {name: _without_booleans(p) for name, p in properties.items()}
    if "oneOf" in schema:  # It drops this too.
        schema.setdefault("anyOf", schema.pop("oneOf"))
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


class OllamaReply(Reply):
    """Collects the chunks of one reply."""

    def __init__(self, prompt: Prompt, settings: Settings, *, expect_unopened: bool) -> None:
        super().__init__(prompt, settings.vendor.id, expect_unopened=expect_unopened)
        self._window = settings.context_tokens
        self._calls: list[Json] = []
        self._usage = Usage()

    def feed(self, chunk: Json) -> list[Thinking | Text]:
        """Take a line of a stream, and return its pieces."""
        message = as_object(chunk.get("message"))
        self._count_size(*(calls := as_objects(message.get("tool_calls"))))
        self._calls += calls
        check_call_count(len(self._calls))
        if chunk.get("done"):
            self._finish(chunk)
        pieces = self.filter.think(as_text(message.get("thinking")))
        return pieces + self.filter.feed(as_text(message.get("content")))

    def completion(self) -> Completion:
        """Return the whole reply, once the filter has finished."""
        return self._complete([self._finished(call) for call in self._calls], self._usage, {})

    def _whole_calls(self) -> list[str]:
        functions = (as_object(call.get("function")) for call in self._calls)
        return [f"{function.get('name')}{function.get('arguments')}" for function in functions]

    def _finish(self, chunk: Json) -> None:
        self._stopped(as_text(chunk.get("done_reason")) or "stop")
        read, written = as_count(chunk.get("prompt_eval_count")), as_count(chunk.get("eval_count"))
        self._usage = Usage(read, written, as_count(chunk.get("prompt_eval_cached_count")))
        # A server too old to know `truncate` cuts the prompt to exactly the window.
        if read == self._window or (self._cut and read + written >= self._window):
            raise ModelError(Fault.OVERFLOW, f"the window of {self._window} tokens is full")

    def _finished(self, call: Json) -> Call:
        function = as_object(call.get("function"))
        arguments = function.get("arguments")
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        cut = self._cut and call is self._calls[-1]
        name = as_text(function.get("name"))
        return self._call(name, None if cut else text, as_text(call.get("id")), {})
