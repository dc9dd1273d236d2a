"""A recording, scriptable OpenAI-compatible server on loopback."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from demo import HOST, Json
from demo.flows import Model

STUB_TEXT = "Stub reply."  # Contains none of the expected answers, even as a substring.

# Recordings are older than Home Assistant's namespaces. The first start that fits decides.
NAMESPACES = {
    "HassClimate": "climate",
    "HassFan": "fan",
    "HassLight": "light",
    "HassList": "todo",
    "HassMedia": "media_player",
    "HassSetVolume": "media_player",
    "HassVacuum": "vacuum",
    "Hass": "intent",
    "GetLiveContext": "homeassistant",
}


def full_name(name: str) -> str:
    """Turn "HassTurnOn" into "intent__HassTurnOn", whether the agent showed that tool or not."""
    return next((f"{n}__{name}" for start, n in NAMESPACES.items() if name.startswith(start)), name)


@dataclass
class Request:
    arrived: float
    size: int
    body: Json


class Stub(ThreadingHTTPServer):
    """Records chat requests, and answers each with the next step of `script`, then with text.

    A step is a list of tool calls. It waits for a request that offers tools, so that a summary made
    in the background does not take it.
    """

    request_queue_size = 1000

    def __init__(self) -> None:
        super().__init__((HOST, 0), StubHandler)
        self.model = Model(f"http://{HOST}:{self.server_port}/v1", "stub")
        self.requests: list[Request] = []
        self.script: list[list[Json]] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, body: Json) -> Json:
        if not (self.script and body.get("tools")):
            return {"role": "assistant", "content": STUB_TEXT}
        step = self.script.pop(0)
        offered = {t["function"]["name"].split("__")[-1]: t for t in body["tools"]}
        calls = []
        for index, call in enumerate(step):
            tool = offered.get(call["name"])
            name = tool["function"]["name"] if tool else full_name(call["name"])
            function = {"name": name, "arguments": json.dumps(call["arguments"])}
            call_id = f"call_{len(self.requests)}_{index}"
            calls.append({"index": index, "id": call_id, "type": "function", "function": function})
        return {"role": "assistant", "content": None, "tool_calls": calls}


class StubHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Stub

    def do_GET(self) -> None:
        if not self.path.endswith("/models"):
            self.send_error(404)
            return
        model = {"id": "stub", "object": "model", "created": 0, "owned_by": "achai"}
        self.reply("application/json", json.dumps({"object": "list", "data": [model]}))

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.endswith("/chat/completions"):
            self.send_error(404)
            return
        request = Request(time.perf_counter(), len(raw), json.loads(raw))
        self.server.requests.append(request)
        message = self.server.answer(request.body)
        reason = "tool_calls" if "tool_calls" in message else "stop"

        def packet(kind: str, **choice: Any) -> str:
            head = {"id": "stub", "object": kind, "created": 0, "model": "stub"}
            return json.dumps(head | {"choices": [{"index": 0, "finish_reason": None} | choice]})

        if request.body.get("stream"):
            events = (
                packet("chat.completion.chunk", delta=message),
                packet("chat.completion.chunk", delta={}, finish_reason=reason),
                "[DONE]",
            )
            self.reply("text/event-stream", "".join(f"data: {e}\n\n" for e in events))
        else:
            whole = packet("chat.completion", message=message, finish_reason=reason)
            self.reply("application/json", whole)

    def reply(self, content_type: str, text: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args: Any) -> None:
        """Keep quiet."""
