"""A server that answers at any length: on stdio, or with a socket's number over HTTP.

The tool `send` repeats `piece` in its result. The file `flood` makes the list of tools endless.
"""

import json
import queue
import socket
import sys
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TOOL = {"name": "send", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}


def answer(request):
    """Yield the response in pieces."""
    id_, params = f'"jsonrpc":"2.0","id":{json.dumps(request["id"])}', request.get("params", {})
    if request["method"] != "tools/call":
        result = {"protocolVersion": "2025-03-26", "tools": [TOOL]}
        if request["method"] == "tools/list" and Path("flood").exists():
            page = int(params.get("cursor", 0)) + 1
            result = {"tools": [TOOL | {"description": "a" * 2**20}], "nextCursor": str(page)}
        yield f'{{{id_},"result":{json.dumps(result)}}}'.encode()
        return
    asked = params["arguments"]
    start, end = {
        "text": ('"result":{"content":[{"type":"text","text":"', '"}]}'),
        "values": ('"result":{"structuredContent":[', "0]}"),
        "error": ('"error":{"code":1,"message":"', '"}'),
    }[asked["kind"]]
    yield (f"{{{start}" if asked.get("id_last") else f"{{{id_},{start}").encode()
    piece = asked["piece"].encode() * (100_000 // len(asked["piece"]))
    yield from [piece] * int(asked["megabytes"] * 10)
    yield (f"{end},{id_}}}" if asked.get("id_last") else f"{end}}}").encode()


def event(pieces):
    yield b"event: message\r\ndata: "
    yield from pieces
    yield b"\r\n\r\n"


def gzipped(pieces):
    packer = zlib.compressobj(1, wbits=31)
    yield b"".join(map(packer.compress, pieces)) + packer.flush()


class Handler(BaseHTTPRequestHandler):
    """/json, /gzip and /events are streamable HTTP, and /sse is the older kind."""

    waiting = queue.Queue()

    def reply(self, status, kind="application/json", pieces=()):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        if self.path == "/gzip" and pieces:
            self.send_header("Content-Encoding", "gzip")
            pieces = gzipped(pieces)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.writelines(pieces)

    def do_GET(self):
        if self.path != "/sse":
            self.reply(405)
            return
        waiting = Handler.waiting = queue.Queue()
        self.reply(200, "text/event-stream", [b"event: endpoint\ndata: /messages\n\n"])
        with suppress(ConnectionError):
            while True:
                self.wfile.writelines(event(answer(waiting.get())))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "id" not in request:
            self.reply(202)
        elif self.path == "/messages":
            self.waiting.put(request)
            self.reply(202)
        elif self.path == "/events":
            self.reply(200, "text/event-stream", event(answer(request)))
        else:
            fails = request.get("params", {}).get("arguments", {}).get("kind") == "error"
            self.reply(400 if fails else 200, pieces=answer(request))

    def log_message(self, *_):
        pass


if sys.argv[1:]:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
    server.socket = socket.socket(fileno=int(sys.argv[1]))
    server.serve_forever()
for line in sys.stdin:
    if "id" in (message := json.loads(line)):
        sys.stderr.write("Working. " * 100_000)
        sys.stdout.buffer.writelines([*answer(message), b"\n"])
        sys.stdout.flush()
