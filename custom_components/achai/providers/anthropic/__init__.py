"""Anthropic's Messages API, with prompt caching."""

from functools import partial
from urllib.parse import quote

from ...agent.encoding import Json
from ...agent.model import Fault, ModelError, Prompt, ToolSpec
from ..faults import refusal
from ..model import ModelInfo, StreamedModel
from ..reply import Reply
from ..request import Declarations as Declarations
from ..request import system_with_structure, wire_name
from ..schemas import wire_schema
from ..transport import Response as Response
from ..transport import Transport as Transport
from ..transport import json_events as json_events
from ..vendors import Settings as Settings
from ..wire import as_count, as_models, as_object, as_text
from .reply import MessageReply
from .request import Chat, Dialect, output_format

# An error within a stream has a type, but no status.
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "rate_limit_error": 429,
    "timeout_error": 504,
    "overloaded_error": 529,
}

_MIN_BUDGET = 1024
_MAX_BUDGET = 4096

_FIRST_PAGE = "models?limit=1000"
_MAX_PAGES = 10


class Anthropic(StreamedModel[Dialect]):
    """A model behind `/messages`."""

    _path = "messages"
    _dialect_type = Dialect

    async def list_models(self) -> dict[str, ModelInfo]:
        """Return the models that are still in service, newest first."""
        models = {}
        path = _FIRST_PAGE
        for _ in range(_MAX_PAGES):
            page = as_object(await self._transport.get(path))
            if not isinstance(page.get("data"), list):
                raise ModelError(Fault.UNREACHABLE, "the address gives no list of models")
            for model in as_models(page["data"]):
                if as_text(model.get("id")) and model.get("lifecycle") != "retired":
                    models[model["id"]] = _model_info(model)
            if not (page.get("has_more") and (last := as_text(page.get("last_id")))):
                break
            path = f"{_FIRST_PAGE}&after_id={quote(last, safe='')}"
        return models

    async def describe(self) -> ModelInfo:
        """Ask for the chosen model, as the list leaves out aliases."""
        return _model_info(as_object(await self._transport.get(f"models/{self._settings.model}")))

    def _headers(self) -> dict[str, str]:
        # Version 2026-10-21 refuses a temperature for every model, so the earlier one is named.
        return {"anthropic-version": "2023-06-01"} | super()._headers()

    def _declare(self, tool: ToolSpec) -> Json:
        return {
            "name": wire_name(tool.name),
            "description": tool.description,
            "input_schema": wire_schema(tool.parameters),
        }

    def _reply(self, prompt: Prompt) -> Reply:
        prefix_hash = partial(self._prefix_hash, prompt, self._dialect)
        return MessageReply(prompt, self._settings.vendor.id, prefix_hash)

    def _prefix_hash(self, prompt: Prompt, dialect: Dialect) -> str:
        return self._parts(prompt, dialect)[2].prefix_hash()

    def _check(self, chunk: Json) -> None:
        if error := chunk.get("error"):
            status = _STATUSES.get(as_text(as_object(error).get("type")), 500)
            raise refusal(status, chunk, self._transport.secrets)

    def _body(self, prompt: Prompt, dialect: Dialect) -> Json:
        head, form, chat = self._parts(prompt, dialect)
        body: Json = head | {"stream": True, "max_tokens": dialect.limit} | _switch(dialect, chat)
        if form:
            body["output_config"] = body.get("output_config", {}) | {"format": form}
        thinks = body.get("thinking", {}).get("type") in ("adaptive", "enabled")
        if dialect.temperature is not None and not thinks:
            body["temperature"] = dialect.temperature
        for key in ("tools", "system"):
            if key in body:
                body[key] = _with_cache_point(body[key])
        # Writing to the cache costs extra, and a lone question is never continued.
        if prompt.tools or len(chat.messages) > 1:
            # Also mark where the last request ended. The server looks only 20 blocks
            # back for that, which a round of many calls exceeds.
            for message in chat.messages[:-4:-2]:
                message["content"] = _with_cache_point(message["content"])
        return body | {"messages": chat.messages}

    def _parts(self, prompt: Prompt, dialect: Dialect) -> tuple[Json, Json | None, Chat]:
        form = None if prompt.structure is None else output_format(prompt.structure)
        if form and not dialect.accepts(form):
            form = None
        head: Json = {"model": self._settings.model}
        if prompt.tools:
            head["tools"] = self._tools.of(prompt.tools)
        if (system := prompt.system if form else system_with_structure(prompt)).strip():
            head["system"] = [{"type": "text", "text": system}]
        return head, form, Chat(head, prompt.messages, self._settings.vendor.id, dialect)


def _switch(dialect: Dialect, chat: Chat) -> Json:
    switch = dialect.switches[0] if dialect.switches else {}
    if switch.get("thinking") != {"type": "enabled"}:
        return switch
    # A budget must leave room for the reply, and holds for a whole turn or not at all.
    if dialect.limit <= _MIN_BUDGET or chat.began_without_thinking:
        return {}
    budget = max(_MIN_BUDGET, min(_MAX_BUDGET, dialect.limit // 2))
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def _with_cache_point(blocks: list[Json]) -> list[Json]:
    return [*blocks[:-1], blocks[-1] | {"cache_control": {"type": "ephemeral"}}]


def _model_info(model: Json) -> ModelInfo:
    vision = as_object(as_object(model.get("capabilities")).get("image_input")).get("supported")
    window = as_count(model.get("max_input_tokens"))
    return ModelInfo(window, vision if isinstance(vision, bool) else None)
