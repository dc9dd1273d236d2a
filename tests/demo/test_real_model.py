"""Finding, starting and stopping the model's server, with small programs in its place."""

import asyncio
import json
import os
import sys

import pytest

from demo import DemoError, real_model
from demo.loopback import free_port

pytestmark = pytest.mark.usefixtures("socket_enabled")

SERVER = f"""#!{sys.executable}
import http.server, json, os, pathlib, sys
def flag(name):
    return sys.argv[sys.argv.index(name) + 1]
print(json.dumps({{"pid": os.getpid(), "host": flag("--host")}}), flush=True)
if pathlib.Path(flag("--model")).read_text() != "weights":
    sys.exit("failed to load model")
class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", int(flag("--port"))), Health).serve_forever()
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Return a function that puts a program on an otherwise empty PATH."""
    monkeypatch.setattr(real_model, "TOOLS", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / f"{real_model.NAME}.gguf").write_text("weights")

    def write(name, text):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)

    return write


async def test_the_server_is_on_loopback_and_ends_with_the_demo(install, tmp_path):
    install("llama-server", SERVER)
    async with real_model.real_model(port := free_port(0), tmp_path) as model:
        started = json.loads((tmp_path / real_model.LOG_FILE).read_text().splitlines()[0])
        os.kill(started["pid"], 0)
    assert (model.base_url, started["host"]) == (f"http://127.0.0.1:{port}/v1", "127.0.0.1")
    with pytest.raises(ProcessLookupError):
        os.kill(started["pid"], 0)


async def test_a_server_that_fails_is_quoted(install, tmp_path):
    install("llama-server", SERVER)
    install(f"{real_model.NAME}.gguf", "damaged")
    with pytest.raises(DemoError, match=r"(?s)status 1.*failed to load model"):
        async with real_model.real_model(free_port(0), tmp_path):
            pass


async def test_a_missing_server_says_what_to_install(install):
    with pytest.raises(DemoError, match="llama-server or micromamba"):
        await real_model.find_server()


async def test_an_installation_is_repeated_only_until_it_is_whole(install, tmp_path):
    begin = f"#!{sys.executable}\nimport os, sys\nos.mkdir(sys.argv[4])\n"
    install("micromamba", begin + "sys.exit('No space left on device')")
    with pytest.raises(DemoError, match=r"Could not fetch llama\.cpp"):
        await real_model.find_server()
    install("micromamba", begin)
    server = await real_model.find_server()
    (tmp_path / "micromamba").unlink()
    assert await real_model.find_server() == server == tmp_path / "llama.cpp/bin/llama-server"


async def test_an_interrupted_download_says_how_to_go_on(capfd):
    waits = (sys.executable, "-c", "import signal; signal.pause()")
    task = asyncio.create_task(real_model.fetch("the model", *waits))
    await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert "Run the same command to go on" in capfd.readouterr().err
