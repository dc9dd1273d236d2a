"""Fetch a real small model, and serve it with llama.cpp for as long as the demo runs."""

import asyncio
import os
import shutil
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO

import aiohttp

from demo import HOST, ROOT, DemoError
from demo.flows import Model
from demo.terminal import note

REPOSITORY = "ibm-granite/granite-4.0-350m"
NAME = REPOSITORY.partition("/")[2]
TOOLS = ROOT / ".tools"
LOG_FILE = "llama-server.log"
CONTEXT_TOKENS = 16_384
START_SECONDS = 180
STOP_SECONDS = 5


@asynccontextmanager
async def process(
    *command: str | Path, output: IO[bytes] | int = 2, **variables: str
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Run a program until the block ends. It prints to stderr, as the replies have stdout."""
    try:
        child = await asyncio.create_subprocess_exec(
            *command,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | variables,
        )
    except OSError as err:
        raise DemoError(f"Cannot run {command[0]}: {err.strerror}.") from err
    try:
        yield child
    finally:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, TimeoutError):
                child.send_signal(number)
                await asyncio.wait_for(child.wait(), STOP_SECONDS)


async def fetch(what: str, *command: str | Path, **variables: str) -> None:
    try:
        async with process(*command, **variables) as child:
            status = await child.wait()
    except asyncio.CancelledError:
        note(f"Interrupted while fetching {what}. Run the same command to go on.")
        raise
    if status:
        cause = f"it was ended by signal {-status}" if status < 0 else "the cause is above"
        raise DemoError(f"Could not fetch {what}; {cause}.")


async def find_server() -> str | Path:
    """Return the llama-server on PATH, or else conda-forge's."""
    if found := shutil.which("llama-server"):
        return found
    prefix = TOOLS / "llama.cpp"
    stamp = prefix / "installed.txt"
    if not stamp.exists():
        if not shutil.which("micromamba"):
            raise DemoError(
                "--real-model needs llama-server or micromamba on PATH. "
                "Install either one, as with `brew install llama.cpp`."
            )
        # On Linux, the solver would otherwise take gigabytes of CUDA where it finds a driver.
        package = "llama.cpp" if sys.platform == "darwin" else "llama.cpp=*=cpu*"
        note(f"Installing llama.cpp from conda-forge into {prefix}")
        shutil.rmtree(prefix, ignore_errors=True)
        create = ("micromamba", "create", "--yes", "--prefix", prefix)
        await fetch("llama.cpp", *create, "--override-channels", "--channel=conda-forge", package)
        stamp.write_text(package)
    return prefix / "bin/llama-server"


async def find_weights() -> Path:
    weights = TOOLS / f"{NAME}.gguf"
    if not weights.exists():
        note(f"Fetching {REPOSITORY} from Hugging Face (0.7 GB, Apache-2.0)")
        uv = (sys.executable, "-m", "uv", "run", "--quiet", "--python", sys.executable)
        script = ("--script", Path(__file__).with_name("fetch_model.py"), REPOSITORY, weights)
        # Only plain HTTP resumes a file, and mirrors have nothing else.
        await fetch(NAME, *uv, *script, HF_HUB_DISABLE_XET="1")
    return weights


async def is_ready(session: aiohttp.ClientSession, port: int) -> bool:
    with suppress(aiohttp.ClientError):
        async with session.get(f"http://{HOST}:{port}/health") as response:
            return response.ok
    return False


async def await_server(server: asyncio.subprocess.Process, port: int, log: Path) -> None:
    cause = f"did not start in {START_SECONDS} seconds"
    with suppress(TimeoutError):
        async with asyncio.timeout(START_SECONDS), aiohttp.ClientSession() as session:
            while server.returncode is None:
                if await is_ready(session, port):
                    return
                await asyncio.sleep(0.1)
        cause = f"ended with status {server.returncode}"
    last_lines = (await asyncio.to_thread(log.read_text, "utf-8", "replace")).splitlines()[-5:]
    raise DemoError("\n".join([f"llama-server {cause}. The end of {log}:", *last_lines]))


@asynccontextmanager
async def real_model(port: int, folder: Path) -> AsyncIterator[Model]:
    try:
        TOOLS.mkdir(exist_ok=True)
        program, weights = await find_server(), await find_weights()
        log = (folder / LOG_FILE).open("wb")
    except OSError as err:
        raise DemoError(f"Cannot write {err.filename or TOOLS}: {err.strerror}.") from err
    note(f"Starting {NAME}…")
    address = ("--host", HOST, "--port", str(port))
    model = ("--model", weights, "--alias", NAME, "--ctx-size", str(CONTEXT_TOKENS), "--jinja")
    with log:
        async with process(program, *address, *model, "--parallel", "1", output=log) as server:
            await await_server(server, port, folder / LOG_FILE)
            yield Model(f"http://{HOST}:{port}/v1", NAME, provider="llama_cpp")
