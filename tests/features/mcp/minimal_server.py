"""The least of servers: protocol 2024-11-05, no capabilities, and silent on unknown methods.

It lists the tools in `tools.json` of its folder, if there is one, and writes down its calls.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

PAGE = 50
NAMES = ("echo", "reply", "crash", "hang", "environment", "spawn", "pid", "announce")


def send(**message):
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
    sys.stdout.flush()


def page(cursor):
    path, start = Path("tools.json"), int(cursor or 0)
    plain = [{"name": name, "inputSchema": {"type": "object"}} for name in NAMES]
    tools = json.loads(path.read_text()) if path.exists() else plain
    more = {"nextCursor": str(start + PAGE)} if tools[start + PAGE :] else {}
    return {"tools": tools[start : start + PAGE], **more}


def answer(name, arguments):
    """Return the response's fields, or nothing to stay silent."""
    with Path("calls.txt").open("a") as calls:
        calls.write(f"{name}\n")
    value = arguments
    match name:
        case "reply":
            return arguments
        case "crash":
            sys.exit(3)
        case "hang":
            return None
        case "environment":
            value = dict(os.environ)
        case "spawn":
            sleep = ["sh", "-c", "trap '' TERM; exec sleep 60"]
            value = subprocess.Popen(sleep, start_new_session=arguments.get("apart", False)).pid
        case "pid":
            value = os.getpid()
        case "announce":
            send(method="notifications/tools/list_changed")
    return {"result": {"content": [{"type": "text", "text": json.dumps(value)}]}}


if __name__ == "__main__":
    sys.stdout.write("Starting up, which is no JSON.\n")
    for line in sys.stdin:
        request = json.loads(line)
        params = request.get("params", {})
        match request.get("method"):
            case "initialize":
                send(id=request["id"], result={"protocolVersion": "2024-11-05", "capabilities": {}})
            case "tools/list":
                send(id=request["id"], result=page(params.get("cursor")))
            case "tools/call" if fields := answer(params["name"], params["arguments"]):
                send(id=request["id"], **fields)
