"""OpenAI's Chat Completions API, which most servers speak.

The same history always gives the same request bytes, so that servers can cache the prompt.
"""

import re
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ...agent.encoding import Json, encode, plain
from ...agent.messages import AssistantMessage, Call, ToolMessage, UserMessage
from ...agent.model import Fault, ModelError, Prompt
from ...agent.model import ToolSpec as ToolSpec
from ..faults import RefusedError, affordable_tokens, refusal
from ..model import ModelInfo, StreamedModel
from ..reply import Reply
from ..request import (
    FILLER,
    result_text,
    short_id,
    system_with_structure,
    well_formed,
    wire_name,
)
from ..request import Declarations as Declarations
from ..request import function_tool as function_tool
from ..transport import MAX_EVENT_BYTES as MAX_EVENT_BYTES
from ..transport import EventReader as EventReader
from ..transport import Response
from ..transport import Transport as Transport
from ..vendors import Settings
from ..wire import as_count, as_models, as_object, as_objects, as_text
from ..wire import load as load
from .reply import ChatReply, read_chunks

_ABOUT_THINKING = re.compile(r"thinking|reasoning(?!_content|_details)|chat_template")
_NO_SUCH_FIELD = re.compile(
    r"(unknown|unrecognized|unexpected|extra|additional) (request )?(field|param|arg|input|propert)"
    r"|one or more parameters"
)
_ABOUT_FORMAT = re.compile(r"response.?format|json.?(schema|object|mode)|structured.output|grammar")
_NEEDS_CONTENT = re.compile(r"(?<![a-z_])content\b")
_MISSING = re.compile(r"missing|empty|required|null|must be")
_ABOUT_IDS = re.compile(r"tool.?call.?ids?\b|tool_calls\S*\.id\b")
_MISTRAL = re.compile(r"(mi[sx]|minis|magis|codes|devs|pix)tral", re.IGNORECASE)

# OpenRouter wants credit for the longest reply that a request allows.
_AMPLE_TOKENS = 8192
_FEWEST_TOKENS = 100

# What Gemini takes in place of a signature, on a call that it did not make.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}

_WINDOW_FIELDS = (
    ("context_length",),  # OpenRouter
    ("max_model_len",),  # vLLM
    ("context_window",),
    ("max_context_length",),
    ("token_limits", "context_window"),  # Ark
    ("meta", "n_ctx"),  # Not `n_ctx_train`, which is more than llama.cpp was started with.
)
_INPUT_FIELDS = (
    ("architecture", "input_modalities"),  # OpenRouter
    ("modalities", "input_modalities"),  # Ark
)
_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|\btts\b|dall-e|moderation|transcribe")


@dataclass(frozen=True, slots=True)
class Dialect:
    """The optional fields that requests to one model use. See `AnyDialect`."""

    switches: tuple[Json, ...]
    """Ways to switch thinking on or off. The first is sent, and dropped if it is rejected."""
    limit_field: str
    replays_thinking: bool | None
    short_ids: bool
    """Call ids must be nine letters and digits."""
    credit_limit: int | None = None
    """A limit on the reply that the account's credit covers."""
    asks_usage: bool = True
    sends_temperature: bool = True
    fills_content: bool = False
    signs_calls: bool = False
    formats: tuple[str, ...] = ("json_schema", "json_object")
    """Ways to ask for a structured reply. The first is sent, and dropped if it is rejected."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return what the vendor documents."""
        vendor = settings.vendor
        switches = vendor.thinking_on if settings.thinking else vendor.thinking_off
        short_ids = bool(_MISTRAL.search(f"{settings.model} {settings.base_url}"))
        return cls(switches, vendor.limit_field, vendor.replays_thinking, short_ids)

    def corrected(self, error: str, body: Json) -> Self | None:
        """Return a dialect that avoids the server's `error` about `body`, if there is one."""
        error = error.lower()
        return self._with_other_values(error, body) or self._with_other_fields(error, body)

    def _with_other_values(self, error: str, body: Json) -> Self | None:
        if (tokens := affordable_tokens(error)) >= _FEWEST_TOKENS:
            return replace(self, credit_limit=min(tokens * 9 // 10, _AMPLE_TOKENS))
        if "temperature" in body and "temperature" in error:
            return replace(self, sends_temperature=False)
        if not self.short_ids and _ABOUT_IDS.search(error):
            return replace(self, short_ids=True)
        return None

    def _with_other_fields(self, error: str, body: Json) -> Self | None:
        if (
            self.limit_field in body
            and self.limit_field in error
            and re.search(r"unsupported|not supported|unknown|unrecognized|extra", error)
        ):
            other = {"max_tokens": "max_completion_tokens"}.get(self.limit_field, "max_tokens")
            return replace(self, limit_field=other)
        if "response_format" in body and _ABOUT_FORMAT.search(error):
            return replace(self, formats=self.formats[1:])
        if "reasoning_content" in error:
            sent = any("reasoning_content" in message for message in body["messages"])
            return replace(self, replays_thinking=not sent)
        if re.search(r"thought.?signature", error):
            return replace(self, signs_calls=True)
        if self.asks_usage and "stream_options" in error:
            return replace(self, asks_usage=False)
        if self.switches and _ABOUT_THINKING.search(error):
            return replace(self, switches=self._other_switches(error))
        if _NEEDS_CONTENT.search(error) and _MISSING.search(error):
            return replace(self, fills_content=True)
        if _NO_SUCH_FIELD.search(error):  # The field is not named, so drop all optional ones.
            formats = () if "response_format" in body else self.formats
            return replace(self, switches=(), asks_usage=False, formats=formats)
        return None

    def _other_switches(self, error: str) -> tuple[Json, ...]:
        sent, *others = self.switches
        named = {key for key in sent if key in error}
        if len(sent) > 1:
            return tuple(switch for switch in others if not named & switch.keys())
        if _NO_SUCH_FIELD.search(error):  # Another value would fare no better.
            return tuple(switch for switch in others if switch.keys() != sent.keys())
        return tuple(others)


class ChatCompletions(StreamedModel[Dialect]):
    """A model behind `/chat/completions`."""

    _path = "chat/completions"
    _dialect_type = Dialect

    async def list_models(self) -> dict[str, ModelInfo]:
        """Return the models that can chat, or none if the server keeps no list."""
        models = await self._fetch_models()
        if models is None:
            await self.probe(self._path)
        elif self._settings.vendor.key_path:
            await self._check_key(self._settings.vendor.key_path)
        return models or {}

    async def describe(self) -> ModelInfo:
        """Ask llama.cpp what one request may use, which can be a share of the whole window."""
        if self._settings.vendor.hosted:
            return ModelInfo()
        props = await self._transport.get(
            "../props" if "/v1" in self._settings.base_url else "props"
        )
        vision = _at(props, ("modalities", "vision"))
        return ModelInfo(
            as_count(_at(props, ("default_generation_settings", "n_ctx"))),
            vision if isinstance(vision, bool) else None,
        )

    async def _reported_parameters(self) -> float:
        listed = as_models(as_object(await self._transport.get("models")).get("data"))
        # llama.cpp serves its one model under any name.
        own = [m for m in listed if m.get("id") == self._settings.model or len(listed) == 1]
        count = _at(own[0], ("meta", "n_params")) if own else 0
        return count if isinstance(count, int) else 0

    async def _fetch_models(self) -> dict[str, ModelInfo] | None:
        try:
            body = await self._transport.get("models")
        except ModelError as err:
            if isinstance(err, RefusedError) or err.fault is Fault.SERVER:
                return None  # Even a refused key may be one that is only allowed to chat.
            raise
        body = body if isinstance(body, list) else as_object(body).get("data")
        if not isinstance(body, list):
            return None
        return {
            plain(model["id"]): _model_info(model) for model in as_models(body) if _can_chat(model)
        }

    async def probe(self, path: str) -> None:
        """Check the address and the key by how an empty request is refused. It costs nothing."""
        try:
            async with self._transport.open(path, b"{}", self._transport.deadline()):
                return
        except RefusedError as err:
            if err.fault in (Fault.AUTH, Fault.UNREACHABLE) or err.status > 500:
                raise

    async def _check_key(self, path: str) -> None:
        try:
            await self._transport.get(path)
        except ModelError as err:
            if err.fault is Fault.AUTH:  # A proxy may lack the page. Trying the model settles it.
                raise

    def _chunks(self, response: Response) -> AsyncGenerator[Json]:
        return read_chunks(response)

    def _reply(self, prompt: Prompt) -> Reply:
        return ChatReply(
            prompt, self._settings.signature_scope, expect_unopened=self._expect_unopened
        )

    def _check(self, chunk: Json) -> None:
        for part in (chunk, *as_objects(chunk.get("choices"))):
            if part.get("error") or part.get("object") == "error":
                raise refusal(200, part, self._transport.secrets)

    def _is_whole(self, reply: Reply) -> bool:
        return True  # Some servers give no finish reason. `read_chunks` insists on [DONE] instead.

    def _to_remember(self, dialect: Dialect) -> Dialect:
        # A tight limit would go on cutting replies after the credit is topped up.
        return replace(dialect, credit_limit=_AMPLE_TOKENS) if dialect.credit_limit else dialect

    def _body(self, prompt: Prompt, dialect: Dialect) -> Json:
        settings = self._settings
        body: Json = {"model": settings.model, "stream": True}
        if dialect.asks_usage:
            body["stream_options"] = {"include_usage": True}
        if dialect.switches:
            body |= dialect.switches[0]
        if limits := [*filter(None, (settings.max_tokens, dialect.credit_limit))]:
            body[dialect.limit_field] = min(limits)
        temperature = self._temperature(settings.temperature)
        if dialect.sends_temperature and temperature is not None:
            body["temperature"] = temperature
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
                messages.append(self._result(message, dialect))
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
        return fields | self._vendor_fields(message.opaque)

    def _call(self, call: Call, dialect: Dialect) -> Json:
        function = {"name": wire_name(call.tool), "arguments": encode(call.arguments)}
        fields = {"id": self._id(call.id, dialect), "type": "function", "function": function}
        return (
            fields | (_UNSIGNED if dialect.signs_calls else {}) | self._vendor_fields(call.opaque)
        )

    def _vendor_fields(self, opaque: Json) -> Json:
        """Return this model's fields only, as a chat may have begun with another."""
        return as_object(opaque.get(self._settings.signature_scope))

    def _result(self, message: ToolMessage, dialect: Dialect) -> Json:
        call_id = self._id(message.call_id, dialect)
        return {"role": "tool", "tool_call_id": call_id, "content": result_text(message)}

    def _id(self, call_id: str, dialect: Dialect) -> str:
        """Replace an id that another vendor made, if this one would refuse it."""
        longest = self._settings.vendor.longest_call_id
        too_long = longest and len(call_id) > longest
        return short_id(call_id) if dialect.short_ids or too_long else call_id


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


def _model_info(model: Json) -> ModelInfo:
    windows = (as_count(_at(model, path)) for path in _WINDOW_FIELDS)
    inputs = (_at(model, path) for path in _INPUT_FIELDS)
    return ModelInfo(
        next(filter(None, windows), 0),
        next(("image" in kinds for kinds in inputs if isinstance(kinds, list)), None),
    )


def _can_chat(model: Json) -> bool:
    name = as_text(model.get("id"))
    parameters = model.get("supported_parameters")
    return bool(
        name
        and not _NOT_FOR_CHAT.search(name.lower())
        and model.get("status") != "Shutdown"
        and (not isinstance(parameters, list) or "tools" in parameters)
    )


def _at(value: object, path: Sequence[str]) -> object:
    for key in path:
        value = as_object(value).get(key)
    return value
