"""OpenAI's Responses API on loopback, which refuses what the real one refuses."""

import json
import re
from functools import cache

from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseReasoningItem,
    ResponseTextDeltaEvent,
)
from openai.types.responses.easy_input_message_param import EasyInputMessageParam
from openai.types.responses.function_tool_param import FunctionToolParam
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from openai.types.responses.response_function_tool_call_param import ResponseFunctionToolCallParam
from openai.types.responses.response_input_param import FunctionCallOutput
from openai.types.responses.response_reasoning_item_param import ResponseReasoningItemParam
from openai.types.responses.response_text_config_param import ResponseTextConfigParam
from openai.types.shared_params import Reasoning
from pydantic import TypeAdapter, ValidationError

from tests.vendor_server import Seen, VendorServer, schema_flaw

_ITEMS = {
    "message": EasyInputMessageParam,
    "reasoning": ResponseReasoningItemParam,
    "function_call": ResponseFunctionToolCallParam,
    "function_call_output": FunctionCallOutput,
}
_USAGE = {"input_tokens": 100, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 60}}
_adapter = cache(TypeAdapter)


def event(kind, **fields):
    return {"type": f"response.{kind}", "sequence_number": 0} | fields


def _item(kind, item, *deltas):
    kind.model_validate(item)
    return [event("output_item.added", item=item), *deltas, event("output_item.done", item=item)]


class ResponsesServer(VendorServer):
    provider = "openai"

    def is_chat(self, request):
        return (request.method, request.path) == ("POST", "/v1/responses")

    def error_event(self, message):
        return {"type": "error", "code": "server_error", "message": message, "sequence_number": 0}

    def frame(self, event):
        return f"event: {event.get('type')}\ndata: {json.dumps(event)}\n\n".encode()

    def events(self, say, body):
        number = len(self.requests)
        events = [event("created", response={"status": "in_progress", "error": None})]
        if say.thinking:
            item = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
            item["encrypted_content"] = f"sealed for {body['model']}"
            thought = event("reasoning_summary_text.delta", delta=say.thinking)
            events += _item(ResponseReasoningItem, item, thought)
        if say.text:
            place = {"item_id": "msg_1", "output_index": 0, "content_index": 0, "logprobs": []}
            pieces = re.findall(r"[!-~]+\s*|.{1,2}", say.text, re.DOTALL)
            deltas = [event("output_text.delta", delta=piece, **place) for piece in pieces]
            ResponseTextDeltaEvent.model_validate(deltas[0])
            item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
            item["content"] = [{"type": "output_text", "text": say.text, "annotations": []}]
            item["phase"] = "commentary" if say.calls else "final_answer"
            events += _item(ResponseOutputMessage, item, *deltas)
        for index, (name, arguments) in enumerate(say.calls):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            item = {"type": "function_call", "call_id": f"call_{number}_{index}", "name": name}
            delta = event("function_call_arguments.delta", delta=text)
            events += _item(ResponseFunctionToolCall, item | {"arguments": text}, delta)
        status = "incomplete" if say.cut else "completed"
        details = {"reason": "max_output_tokens"} if say.cut else None
        response = {"status": status, "incomplete_details": details, "usage": _USAGE}
        return [*events, event(status, response=response)]

    def seen(self, body):
        seen = Seen(tools=[tool["name"] for tool in body.get("tools", [])])
        seen.structure = body.get("text", {}).get("format", {}).get("schema")
        for item in body["input"]:
            match item:
                case {"role": "system"}:
                    seen.system = item["content"]
                case {"role": role, "content": str(text)}:
                    seen.messages.append((role, text))
                case {"role": role, "content": parts}:
                    urls = [part["image_url"] for part in parts if "image_url" in part]
                    seen.pictures += [url.partition(";base64,")[2] for url in urls]
                    seen.messages.append((role, "".join(part.get("text", "") for part in parts)))
                case {"type": "function_call"}:
                    seen.messages.append(("call", item["name"], json.loads(item["arguments"])))
                case {"type": "function_call_output"}:
                    seen.messages.append(("result", item["output"]))
        return seen

    def flaws(self, body):
        tools = body.get("tools", [])
        parts = [(_ITEMS[item.get("type", "message")], item) for item in body["input"]]
        parts += [(FunctionToolParam, tool) for tool in tools]
        parts += [(Reasoning, body.get("reasoning", {}))]
        parts += [(ResponseTextConfigParam, body.get("text", {}))]
        for kind, part in parts:
            try:
                _adapter(kind).validate_python(part)
            except ValidationError as err:
                yield f"The request does not fit the SDK's types: {err.errors()[0]['loc']}"
        for kind, part in [(ResponseCreateParamsStreaming, body), *parts]:
            yield from (f"Unknown parameter: {key}" for key in part.keys() - kind.__annotations__)
        if body.get("max_output_tokens", 16) < 16:
            yield "Invalid 'max_output_tokens': integer below minimum value."
        for tool in tools:
            if flaw := schema_flaw(tool["parameters"]):
                yield f"Invalid schema for function '{tool['name']}': {flaw}"
        yield from _history_flaws(body)


def _history_flaws(body):
    waiting = set()
    for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
        match item.get("type"):
            case "reasoning":
                if item.get("encrypted_content") != f"sealed for {body['model']}":
                    yield f"The encrypted content for item {item['id']} could not be verified."
                if not following or following.get("role") == "user":
                    yield f"Item '{item['id']}' was provided without its required following item."
            case "function_call":
                waiting.add(item["call_id"])
                if len(item["call_id"]) > 64 or not re.fullmatch(r"[\w-]+", item["name"], re.ASCII):
                    yield "Invalid 'call_id' or 'name'."
            case "function_call_output":
                if item["call_id"] not in waiting:
                    yield "No tool call found for function call output."
                waiting.discard(item["call_id"])
    if waiting:
        yield f"No tool output found for function call {waiting}."
