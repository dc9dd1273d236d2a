"""Anthropic's Messages API on loopback, which refuses what the real one refuses."""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import cache

from anthropic._constants import ANTHROPIC_API_VERSION
from anthropic.types import RawMessageStreamEvent
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from pydantic import TypeAdapter, ValidationError

from tests.vendor_server import Body, Seen, VendorServer, schema_flaw

_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
# Version 2023-06-01 takes a temperature. The SDK speaks a later one, which does not.
_FIELDS = {*MessageCreateParamsStreaming.__annotations__, "temperature"}
_THINKING = ("thinking", "redacted_thinking")
_ENFORCED = {"type", "description", "enum", "format", "required", "additionalProperties"}


@cache
def _adapter(kind):
    return TypeAdapter(kind)


def listed(name, **fields):
    """Return an entry of the list of models."""
    return {
        "id": name,
        "type": "model",
        "display_name": name,
        "created_at": "2026-01-01T00:00:00Z",
        "lifecycle": "active",
        "max_input_tokens": 200_000,
    } | fields


def stream(*blocks, stop="end_turn"):
    """Return the events of a reply. Each block is its start and then its deltas."""
    usage = {
        "input_tokens": 15,
        "cache_creation_input_tokens": 25,
        "cache_read_input_tokens": 60,
        "output_tokens": 1,
    }
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "test-model"}
    events = [{"type": "message_start", "message": message | {"content": [], "usage": usage}}]
    for index, (start, *deltas) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            *({"type": "content_block_delta", "index": index, "delta": d} for d in deltas),
            {"type": "content_block_stop", "index": index},
        ]
    events += [
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    ]
    for event in events:
        _adapter(RawMessageStreamEvent).validate_python(event)
    return [events[0], {"type": "ping"}, *events[1:]]


def text_block(text):
    pieces = re.findall(r"[!-~]+\s*|.{1,2}", text, re.DOTALL)
    return [{"type": "text", "text": ""}, *({"type": "text_delta", "text": p} for p in pieces)]


def call_block(name, arguments, call_id):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments) if arguments else ""
    halves = (text[: len(text) // 2], text[len(text) // 2 :])
    return [
        {"type": "tool_use", "id": call_id, "name": name, "input": {}},
        *({"type": "input_json_delta", "partial_json": half} for half in halves),
    ]


def thinking_block(text, body):
    return [
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "thinking_delta", "thinking": text},
        {"type": "signature_delta", "signature": sign(text, body, body["messages"])},
    ]


def sign(text, body, before):
    """Bind thinking to its model and to all that came before it, as the newest models do."""
    blocks = [*body.get("tools", []), *body.get("system", []), *_blocks(before)]
    unmarked = [block | {"cache_control": None} for block in blocks]
    bound = json.dumps([text, body["model"], unmarked], sort_keys=True)
    return hashlib.sha256(bound.encode()).hexdigest()


class AnthropicServer(VendorServer):
    provider = "anthropic"

    def __init__(self, api_key=None):
        super().__init__(api_key)
        self.pages = {
            "/v1/models": Body({"data": [listed("test-model")], "has_more": False}),
            "/v1/models/test-model": Body(listed("test-model")),
        }

    def is_chat(self, request):
        versioned = request.headers.get("anthropic-version") in (
            "2023-06-01",
            ANTHROPIC_API_VERSION,
        )
        return versioned and (request.method, request.path) == ("POST", "/v1/messages")

    def error(self, status, message, headers=None):
        error = {"type": _ERRORS.get(status, "api_error"), "message": message}
        return Body({"type": "error", "error": error}, status, headers=headers or {})

    def error_event(self, message):
        return self.error(529, message).content

    def overflow(self):
        return self.error(400, "prompt is too long: 200251 tokens > 200000 maximum")

    def frame(self, event):
        return f"event: {event.get('type')}\ndata: {json.dumps(event)}\n\n".encode()

    def events(self, say, body):
        blocks = [thinking_block(say.thinking, body)] if say.thinking else []
        if say.text:
            blocks.append(text_block(say.text))
        for index, (name, arguments) in enumerate(say.calls):
            blocks.append(call_block(name, arguments, f"toolu_{len(self.requests)}_{index}"))
        stop = "max_tokens" if say.cut else "tool_use" if say.calls else "end_turn"
        return stream(*blocks, stop=stop)

    def seen(self, body):
        seen = Seen(
            system="".join(block["text"] for block in body.get("system", [])),
            tools=[tool["name"] for tool in body.get("tools", [])],
            structure=body.get("output_config", {}).get("format", {}).get("schema"),
        )
        for message in body["messages"]:
            for block in message["content"]:
                match block["type"]:
                    case "text":
                        seen.messages.append((message["role"], block["text"]))
                    case "tool_use":
                        seen.messages.append(("call", block["name"], block["input"]))
                    case "tool_result":
                        seen.messages.append(("result", block["content"]))
                    case "image":
                        seen.pictures.append(block["source"]["data"])
        return seen

    def flaws(self, body):
        try:
            _exhaust(_adapter(MessageCreateParamsStreaming).validate_python(body))
        except ValidationError as err:
            yield f"The request does not fit the SDK's types: {err.errors()[0]['loc']}"
            return
        yield from (f"{key}: Extra inputs are not permitted" for key in body.keys() - _FIELDS)
        tools = body.get("tools", [])
        blocks = [*tools, *body.get("system", []), *_blocks(body["messages"])]
        marked = [block for block in blocks if "cache_control" in block]
        if len(marked) > 4 or any(block.get("type") in _THINKING for block in marked):
            yield "At most 4 blocks may have cache_control, and none of thinking."
        if any(block.get("type") == "text" and not block["text"].strip() for block in blocks):
            yield "text content blocks must contain non-whitespace text"
        if not all(re.fullmatch(r"[\w-]{1,128}", b.get("name", "x"), re.ASCII) for b in blocks):
            yield "name: String should match pattern"
        if len({tool["name"] for tool in tools}) < len(tools):
            yield "tools: Tool names must be unique."
        for at, schema in enumerate(tool["input_schema"] for tool in tools):
            where = f"tools.{at}.custom.input_schema"
            if schema_flaw(schema):
                yield f"{where}: JSON schema is invalid. It must match JSON Schema draft 2020-12"
            if not all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in _keys(schema)):
                yield f"{where}.properties: Property keys should match pattern"
            if schema.get("type") != "object" or schema.keys() & {"anyOf", "oneOf", "allOf"}:
                yield "input_schema does not support oneOf, allOf, or anyOf at the top level"
        if form := body.get("output_config", {}).get("format"):
            yield from _format_flaws(form["schema"])
        yield from _history_flaws(body["messages"])
        yield from _thinking_flaws(body)


def _blocks(messages):
    return [block for message in messages for block in message["content"]]


def _keys(node):
    if isinstance(node, dict):
        yield from node.get("properties", ())
    if isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from _keys(item)


def _format_flaws(schema):
    if extra := schema.keys() - _ENFORCED - {"properties", "items", "anyOf"}:
        yield f"output_config.format.schema: {extra} is not supported"
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        yield "output_config.format.schema: 'additionalProperties' must be false"
    items = [schema["items"]] if "items" in schema else []
    for inner in (*schema.get("properties", {}).values(), *schema.get("anyOf", []), *items):
        yield from _format_flaws(inner)


def _history_flaws(messages):
    if not messages or {messages[0]["role"], messages[-1]["role"]} != {"user"}:
        yield "The conversation must begin and end with a user message."
    ids = [block["id"] for block in _blocks(messages) if block["type"] == "tool_use"]
    if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[A-Za-z0-9_-]+", i) for i in ids):
        yield "tool_use ids must be unique, and match the pattern"
    waiting = []
    for message in messages:
        content = message["content"]
        if not content:
            yield "all messages must have non-empty content"
        answered = [block.get("tool_use_id", "") for block in content[: len(waiting)]]
        if sorted(answered) != sorted(waiting):
            yield "tool_use ids were found without tool_result blocks immediately after"
        if any(block["type"] == "tool_result" for block in content[len(waiting) :]):
            yield "unexpected tool_use_id found in tool_result blocks"
        waiting = [block["id"] for block in content if block["type"] == "tool_use"]


def _thinking_flaws(body):
    messages, thinking = body["messages"], body.get("thinking", {})
    opening = None
    for at, message in enumerate(messages):
        if message["role"] == "assistant":
            opening = opening or message["content"][0]
        elif any(block["type"] == "text" for block in message["content"]):
            opening = None
        for block in message["content"]:
            if block["type"] == "thinking" and (
                block["signature"] != sign(block["thinking"], body, messages[:at])
            ):
                yield "Invalid `signature` in `thinking` block."
    if thinking.get("type") in ("enabled", "adaptive") and body.get("temperature", 1) != 1:
        yield "`temperature` may only be set to 1 when thinking is enabled."
    if thinking.get("type") == "enabled":
        if not 1024 <= thinking["budget_tokens"] < body["max_tokens"]:
            yield "`max_tokens` must be greater than `thinking.budget_tokens`."
        if opening and opening["type"] not in _THINKING:
            yield "A final `assistant` message must start with a thinking block."


def _exhaust(value):
    """Walk a validated value, as pydantic checks an `Iterable` only while it is read."""
    if isinstance(value, dict | list | Iterator):
        for item in value.values() if isinstance(value, dict) else value:
            _exhaust(item)
