"""The parts of an Anthropic request: the dialect, the messages and the output format.

A thinking block is valid only for the model, instructions, tools and messages that preceded it.
Summaries, tools that come and go, and pictures that are sent once all change those. So thinking is
stored with a hash of what preceded it (under the key `seal`), and is left out once that differs.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ...agent.encoding import Json, encode, plain
from ...agent.messages import AssistantMessage, Message, ToolMessage, UserMessage
from ..request import FILLER, RefusedParts, well_formed, wire_name
from ..vendors import Settings
from ..wire import as_object, as_objects, as_text, dump

_ON: tuple[Json, ...] = (
    {"thinking": {"type": "adaptive", "display": "summarized"}},
    {"thinking": {"type": "enabled"}},
)
_OFF: tuple[Json, ...] = (
    {"thinking": {"type": "disabled"}},
    {"thinking": {"type": "between_tools"}},
    {"output_config": {"effort": "low"}},  # The model always thinks.
)
_REPLY_TOKENS = 8192

_CEILING = re.compile(r"max_tokens: \d+ > (\d{1,9})")
_ABOUT_BLOCKS = re.compile(r"signature|redacted_thinking|thinking`? blocks?")
_ABOUT_FORMAT = re.compile(r"format|schema|grammar|structured")

_ACCEPTED_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")

_MAX_DEPTH = 16
_SCALARS = ("string", "integer", "number", "boolean", "null")
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "uuid")


@dataclass(frozen=True, slots=True)
class Dialect:
    """The optional fields that requests to one model use. See `AnyDialect`."""

    switches: tuple[Json, ...]
    """Ways to switch thinking on or off. The first is sent, and dropped if it is rejected."""
    limit: int
    temperature: float | None
    refused: RefusedParts = field(default_factory=RefusedParts)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return what the current models take."""
        limit = settings.max_tokens or _REPLY_TOKENS * (2 if settings.thinking else 1)
        temperature = None if settings.temperature is None else min(settings.temperature, 1)
        return cls(_ON if settings.thinking else _OFF, limit, temperature)

    def accepts(self, part: Json) -> bool:
        """Return whether a thinking block or a format has not been refused."""
        return part not in self.refused

    def corrected(self, error: str, body: Json) -> Self | None:
        """Return a dialect that avoids the server's `error` about `body`, if there is one."""
        error = error.lower()
        if ceiling := _CEILING.search(error):
            return replace(self, limit=int(ceiling[1]))
        if "temperature" in body and "temperature" in error:
            return replace(self, temperature=None)
        if _ABOUT_BLOCKS.search(error):
            blocks = [block for message in body["messages"] for block in message["content"]]
            return self._without([block for block in blocks if is_thinking(block)])
        if (form := body.get("output_config", {}).get("format")) and _ABOUT_FORMAT.search(error):
            return self._without([form])
        if self.switches and re.search(r"thinking|effort", error):
            return replace(self, switches=self.switches[1:])
        return None

    def _without(self, parts: list[Json]) -> Self:
        return replace(self, refused=self.refused.plus(parts))


def is_thinking(block: Json) -> bool:
    """Return whether a block holds thinking, readable or not."""
    return block.get("type") in ("thinking", "redacted_thinking")


class Chat:
    """The messages of one request. `head` is its model, tools and instructions."""

    def __init__(
        self, head: Json, messages: Sequence[Message], vendor_id: str, dialect: Dialect
    ) -> None:
        self.messages: list[Json] = []
        self.began_without_thinking = False
        """The turn is under way, and its first reply has no thinking that can be sent."""
        self._vendor_id = vendor_id
        self._dialect = dialect
        self._unhashed = [head]
        self._digest = hashlib.sha256()
        self._ids: dict[str, str] = {}
        self._taken_ids: set[str] = set()

        opening: list[Json] = []
        for message in well_formed(messages):
            if isinstance(message, UserMessage):
                opening = []
                self._add("user", _user_content(message))
            elif isinstance(message, ToolMessage):
                self._add("user", [self._result(message)])
            else:
                if not self.messages:
                    self._add("user", [_text(FILLER)])
                blocks = self._reply(message)
                opening = opening or blocks
                self._add("assistant", blocks)
        if not self.messages or self.messages[-1]["role"] != "user":
            self._add("user", [_text(FILLER)])  # A closing reply would be refused as a prefill.
        self.began_without_thinking = bool(opening) and not is_thinking(opening[0])

    def prefix_hash(self) -> str:
        """Return a hash of the request so far. It is lazy, as only thinking needs it."""
        for part in self._unhashed:
            self._digest.update(dump(part))
        self._unhashed.clear()
        return self._digest.hexdigest()[:32]

    def _add(self, role: str, blocks: list[Json]) -> None:
        if not self.messages or self.messages[-1]["role"] != role:
            self.messages.append({"role": role, "content": []})
        self.messages[-1]["content"] += blocks
        self._unhashed.append({role: blocks})

    def _reply(self, message: AssistantMessage) -> list[Json]:
        calls = [
            {
                "type": "tool_use",
                "id": self._id(call.id),
                "name": wire_name(call.tool),
                "input": plain(call.arguments),
            }
            for call in message.calls
        ]
        vendor_fields = as_object(message.opaque.get(self._vendor_id))
        blocks = as_objects(vendor_fields.get("blocks"))
        if (
            blocks
            and vendor_fields.get("seal") == self.prefix_hash()
            and self._can_replay(blocks, message)
        ):
            return [calls.pop(0) if block.get("type") == "tool_use" else block for block in blocks]
        return [_text(message.text), *calls] if message.text.strip() else calls

    def _can_replay(self, blocks: list[Json], message: AssistantMessage) -> bool:
        """Return whether the stored parts can be sent back. Filtered text must stay out."""
        text = "".join(as_text(block.get("text")) for block in blocks)
        return (
            "".join(text.split()) == "".join(message.text.split())
            and sum(block.get("type") == "tool_use" for block in blocks) == len(message.calls)
            and all(self._dialect.accepts(block) for block in blocks if is_thinking(block))
        )

    def _id(self, call_id: str) -> str:
        """Return an id that is acceptable and new. Other servers' may be neither."""
        fitted = call_id
        while fitted in self._taken_ids or not _ACCEPTED_ID.fullmatch(fitted):
            seed = f"{len(self._taken_ids)} {fitted}".encode(errors="replace")
            fitted = f"toolu_{hashlib.sha256(seed).hexdigest()[:24]}"
        self._taken_ids.add(fitted)
        self._ids[call_id] = fitted
        return fitted

    def _result(self, message: ToolMessage) -> Json:
        block: Json = {
            "type": "tool_result",
            "tool_use_id": self._ids[message.call_id],
            "content": encode(message.data),
        }
        return block | {"is_error": True} if message.error else block


def _user_content(message: UserMessage) -> list[Json]:
    pictures: list[Json] = [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": picture.media_type, "data": picture.base64},
        }
        for picture in message.pictures
    ]
    return [*pictures, _text(message.content)]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


class _InexpressibleError(Exception):
    """Anthropic's subset of JSON Schema would forbid replies that this schema allows."""


def output_format(schema: Json) -> Json | None:
    """Return the format for `schema`, or None if it has to go into the instructions."""
    try:
        return {"type": "json_schema", "schema": _strict(schema, _MAX_DEPTH)}
    except _InexpressibleError:
        return None


def _strict(node: object, depth: int) -> Json:
    rest = dict(as_object(node))
    if not depth or rest.keys() & {"$ref", "allOf", "prefixItems", "patternProperties"}:
        raise _InexpressibleError
    kind = rest.pop("type", None)
    if isinstance(kind, list):
        return {"anyOf": [_strict(rest | {"type": one}, depth - 1) for one in kind]}
    description = as_text(rest.pop("description", None))
    strict: Json = {"type": kind}
    if kind == "object":
        properties = as_object(rest.pop("properties", None))
        if not properties or rest.pop("additionalProperties", False):
            raise _InexpressibleError
        strict["properties"] = {name: _strict(item, depth - 1) for name, item in properties.items()}
        strict["additionalProperties"] = False
        if "required" in rest:
            strict["required"] = rest.pop("required")
    elif kind == "array":
        strict["items"] = _strict(rest.pop("items", None), depth - 1)
    elif kind in _SCALARS:
        if "enum" in rest:
            strict["enum"] = rest.pop("enum")
        if rest.get("format") in _FORMATS:
            strict["format"] = rest.pop("format")
    elif isinstance(branches := rest.pop("anyOf", None) or rest.pop("oneOf", None), list):
        strict = {"anyOf": [_strict(branch, depth - 1) for branch in branches]}
    else:
        raise _InexpressibleError
    # Bounds and patterns are refused as keywords, but the model can still read them.
    if description := f"{description} {encode(rest) if rest else ''}".strip():
        strict["description"] = description
    return strict
