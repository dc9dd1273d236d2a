"""OpenAI's Responses API. Since GPT-5.4, its models can both think and call tools only here.

Nothing is stored at OpenAI: each request carries the whole chat, with its encrypted reasoning.
"""

import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Self

import aiohttp

from ...agent.encoding import Json, encode
from ...agent.messages import AssistantMessage, Message, ToolMessage, UserMessage
from ...agent.model import Completion, Fault, Prompt, Text, Thinking, ToolSpec
from ..chat_completions import ChatCompletions
from ..faults import RefusedError, refusal
from ..model import ModelInfo, StreamedModel
from ..reply import Reply
from ..request import (
    RefusedParts,
    function_tool,
    result_text,
    short_id,
    system_with_structure,
    well_formed,
    wire_name,
)
from ..transport import Response
from ..vendors import Settings
from ..wire import as_object, as_objects
from .reply import ResponseReply, read_events

_ON: tuple[Json, ...] = ({"effort": "medium", "summary": "auto"}, {"effort": "medium"})
_OFF: tuple[Json, ...] = tuple({"effort": effort} for effort in ("none", "minimal", "low"))
_LEAST_TOKENS = 16
_ACCEPTED_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")

# A proxy may lack the endpoint, a restricted key the right to it, and an old model its support.
_NOT_SERVED = re.compile(
    r"api\.responses|responses api|/responses|not implemented|(unknown|unsupported) (url|endpoint)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Dialect:
    """The optional fields that requests to one model use. See `AnyDialect`."""

    switches: tuple[Json, ...]
    """Values of `reasoning`. The first is sent, and dropped if it is rejected."""
    temperature: float | None
    asks_reasoning: bool = True
    formats: tuple[str, ...] = ("json_schema", "json_object")
    refused: RefusedParts = field(default_factory=RefusedParts)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return what the current models take."""
        return cls(_ON if settings.thinking else _OFF, settings.temperature)

    def corrected(self, error: str, body: Json) -> Self | None:
        """Return a dialect that avoids the server's `error` about `body`, if there is one."""
        error = error.lower()
        if "temperature" in body and "temperature" in error:
            return replace(self, temperature=None)
        if "include" in body and re.search(r"\binclude\b|content is not supported", error):
            return replace(self, asks_reasoning=False)
        if re.search(r"encrypted.content|\brs_", error):
            items = [item for item in body["input"] if item.get("type") == "reasoning"]
            return replace(self, refused=self.refused.plus(items))
        if "text" in body and re.search(r"format|schema", error):
            return replace(self, formats=self.formats[1:])
        if self.switches and "reasoning" in error:
            cannot_think = "unsupported parameter" in error and "summary" not in error
            if cannot_think:
                return replace(self, switches=(), asks_reasoning=False)
            return replace(self, switches=self.switches[1:])
        return None


class Responses(StreamedModel[Dialect]):
    """A model behind `/responses`, or behind `/chat/completions` where that is not served."""

    _path = "responses"
    _dialect_type = Dialect

    def __init__(self, session: aiohttp.ClientSession, settings: Settings) -> None:
        super().__init__(session, settings)
        self._chat = ChatCompletions(session, settings)
        self._is_served = True

    async def list_models(self) -> dict[str, ModelInfo]:
        """Return the models that can chat. Both APIs share the list."""
        try:
            return await self._chat.list_models()
        except RefusedError as err:
            if err.fault is not Fault.UNREACHABLE:
                raise
        await self._chat.probe(self._path)  # A proxy may serve only this API.
        return {}

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Thinking | Text | Completion]:
        """Yield pieces and then one `Completion`, or raise `ModelError`."""
        if self._is_served:
            began = False
            try:
                async with aclosing(super().stream(prompt)) as pieces:
                    async for piece in pieces:
                        began = True
                        yield piece
            except RefusedError as err:
                absent = err.fault is Fault.UNREACHABLE or err.status == 501
                if began or not (absent or _NOT_SERVED.search(err.detail)):
                    raise
            else:
                return
        async with aclosing(self._chat.stream(prompt)) as pieces:
            async for piece in pieces:
                self._is_served = False
                yield piece

    def _declare(self, tool: ToolSpec) -> Json:
        # Strict is the default here, and makes a model fill in every optional argument.
        return {"type": "function", **function_tool(tool)["function"], "strict": False}

    def _chunks(self, response: Response) -> AsyncGenerator[Json]:
        return read_events(response)

    def _reply(self, prompt: Prompt) -> Reply:
        return ResponseReply(prompt, self._scope)

    @property
    def _scope(self) -> str:
        return f"{self._settings.signature_scope} responses"

    def _check(self, chunk: Json) -> None:
        for part in (chunk, as_object(chunk.get("response"))):
            if part.get("error") or part.get("type") == "error":
                raise refusal(200, part, self._transport.secrets)

    def _body(self, prompt: Prompt, dialect: Dialect) -> Json:
        settings = self._settings
        body: Json = {"model": settings.model, "stream": True, "store": False}
        if dialect.switches:
            body["reasoning"] = dialect.switches[0]
        if dialect.asks_reasoning:
            body["include"] = ["reasoning.encrypted_content"]
        if settings.max_tokens:
            body["max_output_tokens"] = max(settings.max_tokens, _LEAST_TOKENS)
        if dialect.temperature is not None:
            body["temperature"] = dialect.temperature
        if prompt.tools:
            body["tools"] = self._tools.of(prompt.tools)
        if prompt.structure is not None and dialect.formats:
            form: Json = {"type": dialect.formats[0]}
            if form["type"] == "json_schema":
                form |= {"name": "reply", "schema": prompt.structure, "strict": False}
            body["text"] = {"format": form}
        system = system_with_structure(prompt)
        body["input"] = [{"role": "system", "content": system}] if system else []
        for message in well_formed(prompt.messages):
            body["input"] += self._items(message, dialect)
        return body

    def _items(self, message: Message, dialect: Dialect) -> Iterator[Json]:
        if isinstance(message, UserMessage):
            yield {"role": "user", "content": _content(message)}
        elif isinstance(message, ToolMessage):
            call_id, output = _id(message.call_id), result_text(message)
            yield {"type": "function_call_output", "call_id": call_id, "output": output}
        else:
            yield from self._reply_items(message, dialect)

    def _reply_items(self, message: AssistantMessage, dialect: Dialect) -> Iterator[Json]:
        kept = as_object(message.opaque.get(self._scope))
        yield from (i for i in as_objects(kept.get("reasoning")) if i not in dialect.refused)
        if message.text.strip():
            phase = {"phase": kept["phase"]} if "phase" in kept else {}
            yield {"role": "assistant", "content": message.text} | phase
        for call in message.calls:
            yield {
                "type": "function_call",
                "call_id": _id(call.id),
                "name": wire_name(call.tool),
                "arguments": encode(call.arguments),
            }


def _id(call_id: str) -> str:
    return call_id if _ACCEPTED_ID.fullmatch(call_id) else short_id(call_id)


def _content(message: UserMessage) -> str | list[Json]:
    if not message.pictures:
        return message.content
    urls = (f"data:{picture.media_type};base64,{picture.base64}" for picture in message.pictures)
    images = ({"type": "input_image", "image_url": url, "detail": "auto"} for url in urls)
    return [*images, {"type": "input_text", "text": message.content}]
