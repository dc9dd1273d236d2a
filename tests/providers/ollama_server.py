"""A scripted Ollama on loopback. Its refusals are worded as the real one's."""

import json
import re

from ollama import ChatResponse, ListResponse, ShowResponse
from ollama._types import ChatRequest
from pydantic import ValidationError

from tests.vendor_server import Body, Seen, VendorServer

_NOT_IN_THE_SDK = {"truncate", "shift"}


def line(done=False, **message):
    """Return one line of a stream."""
    message = {"role": "assistant", "content": ""} | message
    return {"model": "test-model", "message": message, "done": done}


def last_line(reason="stop", read=100, written=10):
    return line(True) | {"done_reason": reason, "prompt_eval_count": read, "eval_count": written}


class OllamaServer(VendorServer):
    provider = "ollama"
    base_path = ""
    content_type = "application/x-ndjson"

    def __init__(self, api_key=None):
        super().__init__(api_key)
        tags = {"models": [{"name": n, "model": n} for n in ("test-model", "nomic-embed-text")]}
        ListResponse.model_validate(tags)
        self.pages = {"/api/tags": Body(tags)}
        self.shown = {
            "capabilities": ["completion", "tools", "vision"],
            "model_info": {"general.architecture": "llama", "llama.context_length": 131072},
        }

    async def _handle(self, request):
        if (request.method, request.path) != ("POST", "/api/show"):
            return await super()._handle(request)
        ShowResponse.model_validate(self.shown)
        return Body(self.shown).response()

    def is_chat(self, request):
        return (request.method, request.path) == ("POST", "/api/chat")

    def error(self, status, message, headers=None):
        return Body({"error": message}, status, headers=headers or {})

    def error_event(self, message):
        return {"error": message}

    def overflow(self):
        return self.error(400, "the input length exceeds the context length")

    def flaws(self, body):
        try:
            request = ChatRequest.model_validate(_with_images_wrapped(body))
        except ValidationError as err:
            yield f"The request does not fit the SDK's types: {err.errors()[0]['loc']}"
            return
        known = request.model_dump(exclude_none=True)
        if unknown := body.keys() - known.keys() - _NOT_IN_THE_SDK:
            yield f"Unknown fields: {unknown}"
        for sent, read in zip(body["messages"], known["messages"], strict=True):
            if unknown := sent.keys() - read.keys():
                yield f"Unknown fields in a message: {unknown}"

    def events(self, say, body):
        events = [line(thinking=say.thinking)] if say.thinking else []
        events += [line(content=word) for word in re.findall(r"\S+\s*|\s+", say.text)]
        for name, arguments in say.calls:
            events.append(line(tool_calls=[{"function": {"name": name, "arguments": arguments}}]))
        events.append(last_line("length" if say.cut else "stop"))
        for event in events:
            ChatResponse.model_validate(event)
        return events

    def frame(self, event):
        return json.dumps(event, ensure_ascii=False).encode() + b"\n"

    def seen(self, body):
        tools = [tool["function"]["name"] for tool in body.get("tools", [])]
        seen = Seen(tools=tools, structure=body.get("format"))
        for message in body["messages"]:
            role, content = message["role"], message["content"]
            seen.pictures += message.get("images", [])
            if role == "system":
                seen.system = content
            elif content:
                seen.messages.append(("result" if role == "tool" else role, content))
            for call in message.get("tool_calls", []):
                seen.messages.append(("call", *call["function"].values()))
        return seen


def _with_images_wrapped(body):
    """Put each image in an object, as the SDK does until it writes a bare string."""
    messages = [
        m | {"images": [{"value": image} for image in m["images"]]} if "images" in m else m
        for m in body["messages"]
    ]
    return body | {"messages": messages}
