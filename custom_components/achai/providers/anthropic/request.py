"""Write a request, with the marks up to which Anthropic caches it."""

from ...agent.encoding import Json
from ...agent.model import Prompt, ToolSpec
from ..declarations import Declarations
from ..names import wire_name
from ..schemas import wire_schema
from ..settings import Settings
from ..structure import system_with_structure
from .chat import Chat
from .dialect import Dialect
from .structure import output_format

_MIN_BUDGET = 1024
_MAX_BUDGET = 4096


class Requests:
    """Writes the requests to one model."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tools = Declarations(_declare)

    def body(self, prompt: Prompt, dialect: Dialect) -> Json:
        """Return the body that asks for a streamed reply to `prompt`."""
        head, form, chat = self._parts(prompt, dialect)
        body: Json = head | {"stream": True, "max_tokens": dialect.limit} | _switch(dialect, chat)
        if form:
            body["output_config"] = body.get("output_config", {}) | {"format": form}
        thinks = body.get("thinking", {}).get("type") in ("adaptive", "enabled")
        if dialect.temperature is not None and not thinks:
            body["temperature"] = dialect.temperature
        for key in ("tools", "system"):
            if key in body:
                body[key] = _marked(body[key])
        # Writing to the cache costs extra, and a lone question is never continued.
        if prompt.tools or len(chat.messages) > 1:
            # The earlier mark is where the last request ended. The server looks only 20 blocks
            # back for that, which a round of many calls exceeds.
            for message in chat.messages[:-4:-2]:
                message["content"] = _marked(message["content"])
        return body | {"messages": chat.messages}

    def seal(self, prompt: Prompt, dialect: Dialect) -> str:
        """Return the seal for the thinking in the reply to `prompt`."""
        return self._parts(prompt, dialect)[2].seal()

    def _parts(self, prompt: Prompt, dialect: Dialect) -> tuple[Json, Json | None, Chat]:
        form = None if prompt.structure is None else output_format(prompt.structure)
        if form and not dialect.takes(form):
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
    if dialect.limit <= _MIN_BUDGET or chat.began_unthinking:
        return {}
    budget = max(_MIN_BUDGET, min(_MAX_BUDGET, dialect.limit // 2))
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def _marked(blocks: list[Json]) -> list[Json]:
    return [*blocks[:-1], blocks[-1] | {"cache_control": {"type": "ephemeral"}}]


def _declare(tool: ToolSpec) -> Json:
    return {
        "name": wire_name(tool.name),
        "description": tool.description,
        "input_schema": wire_schema(tool.parameters),
    }
