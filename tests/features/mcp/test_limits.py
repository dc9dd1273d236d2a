"""An answer that is too large is refused while it arrives, and costs only its own call."""

import json
import random
import socket
import subprocess
import sys

import pytest

from custom_components.achai.features.mcp.wire import streams
from tests.features.mcp.rig import HERE, path_of, problems, result, start
from tests.memory_cap import memory_cap

PROGRAM = ["-IS", str(HERE / "flooding_server.py")]
LIMIT = "the limit is 16 MB and 400,000 values"
FLOODS = (
    {"kind": "text", "piece": "a", "megabytes": 200},
    {"kind": "text", "piece": "a", "megabytes": 20, "id_last": True},
    {"kind": "error", "piece": "a", "megabytes": 200},
    {"kind": "values", "piece": "[],", "megabytes": 15},
)


@pytest.fixture
def defined(socket_enabled, home):
    with socket.create_server(("127.0.0.1", 0)) as listening:
        number, url = listening.fileno(), f"http://127.0.0.1:{listening.getsockname()[1]}"
        folder = path_of(home, "flood").parent
        process = subprocess.Popen(
            [sys.executable, *PROGRAM, str(number)], pass_fds=[number], cwd=folder
        )
        web = {name: {"url": f"{url}/{name}"} for name in ("json", "gzip", "events", "sse")}
        yield web | {"stdio": {"command": sys.executable, "args": PROGRAM}}
        process.kill()
        process.wait()


async def test_each_transport_refuses_a_flood_and_goes_on(defined, home):
    assert await start(home, **defined) == []
    for name in defined:
        with memory_cap():
            for flood in FLOODS:
                said = await home.act("call_tool", tool=f"mcp__{name}__send", arguments=flood)
                assert said["error"], (name, flood)
                assert LIMIT in json.dumps(said), (name, flood)
        text = await result(home, f"{name}__send", kind="text", piece='[\\"a\\",1],', megabytes=5)
        assert text.startswith('["a",1],["a",1]')


@pytest.mark.parametrize("name", ["stdio", "json"])
async def test_a_list_of_tools_without_end_is_refused(defined, home, name):
    assert await start(home, a=defined[name]) == []
    path_of(home, "flood").touch()
    with memory_cap():
        (problem,) = await problems(home)
    assert LIMIT in problem


async def test_messages_come_out_whole_wherever_the_stream_is_cut(monkeypatch):
    monkeypatch.setattr(streams, "MAX_VALUES", 12)
    chance = random.Random(3)
    for _ in range(200):
        texts = ["".join(chance.choices('\\"[{,:a', k=30)) for _ in range(2)]
        small = [json.dumps({"id": 1, "result": text}).encode() for text in texts]
        large = json.dumps({"result": [texts[0], *range(20)], "id": 7}).encode()
        end = chance.choice([b"\n", b"\r\n", b"\r"])
        data = b"".join(b"data: " + each + end * 2 for each in (small[0], large, small[1]))
        cuts = sorted(chance.sample(range(1, len(data)), 60))

        async def pieces(data=data, cuts=cuts):
            for first, last in zip([0, *cuts], [*cuts, len(data)], strict=True):
                yield data[first:last]

        got = [json.loads(e[6:]) async for e in streams.limited(pieces(), b"\n\n", pytest.fail)]
        assert [each.get("result") or each["id"] for each in got] == [texts[0], 7, texts[1]]
