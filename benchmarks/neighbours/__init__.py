"""A model, a push relay, an MQTT broker and an MCP server that can fail, in other processes.

So they add nothing to what is measured in Home Assistant's.
"""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import BenchError
from benchmarks.neighbours import phones
from demo import HOST, ROOT, Json
from demo.flows import Model

COMMAND_TOPIC, READING_TOPIC = "bench/sign", "bench/probe"


@dataclass(frozen=True)
class Neighbours:
    model: Model
    relay: str
    options: Json  # With which Achai uses them all.


@asynccontextmanager
async def neighbours(journal: Path, seed: int | None = None) -> AsyncIterator[Neighbours]:
    """Start them. They note their effects and faults in `journal`. With no seed, none fails."""
    python, arguments = (sys.executable, "-P", "-m"), (str(journal), json.dumps(seed))
    pipe, env = asyncio.subprocess.PIPE, {"PYTHONPATH": str(ROOT)}
    child = await asyncio.create_subprocess_exec(
        *python, __name__, *arguments, stdin=pipe, stdout=pipe, env=os.environ | env
    )
    try:
        if not (line := await child.stdout.readline()):
            raise BenchError("The model and the broker did not start; the cause is above.")
        model_port, broker_port = json.loads(line)
        url = f"http://{HOST}:{model_port}/v1"
        server = [*python[1:], f"{__name__}.mcp_server", *arguments]
        options = {
            "embedding": "endpoint",
            "embedding_url": url,
            "embedding_model": "stub",
            "mqtt_host": HOST,
            "mqtt_port": broker_port,
            "mqtt_chat": True,
            "iot_devices": [
                {"name": "sign", "topic": COMMAND_TOPIC, "type": "string", "access": "write"}
                | {"qos": 1},
                {"name": "probe", "topic": READING_TOPIC, "type": "int"},
            ],
            "mcp_servers": {
                "desk": {"command": sys.executable, "args": server, "env": env, "timeout": 3}
            },
        }
        yield Neighbours(Model(url, "stub"), f"http://{HOST}:{model_port}{phones.PATH}", options)
    finally:
        child.stdin.close()
        await child.wait()
