"""Runs a parser in a child process with a cap on its memory.

That way no file can exhaust Home Assistant's memory or hold the GIL while it is parsed.
"""

import asyncio
import json
import os
import sys
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from ...language import StoredError, TranslatedError

MOST_MEGABYTES = 100
OUTPUT_TIMEOUT_SECONDS = 120

_MAIN = Path(__file__).with_name("child_main.py")
_PACKAGE = __name__.rsplit(".", 3)[0]
_LONGEST_LINE = 4_000_000
_POLL_SECONDS = 0.1


async def run_in_child(
    parser: Callable[..., Iterable[object]],
    file: BinaryIO,
    *arguments: object,
    megabytes: int = MOST_MEGABYTES,
    on_poll: Callable[[], None] = lambda: None,
) -> AsyncGenerator[Any]:
    """Yield the JSON values that `parser(file, *arguments)` yields, or raise `TranslatedError`.

    The parser's module must not import Home Assistant, which alone would fill the cap.
    `on_poll` is called while waiting for output, and may raise to kill the child.
    """
    module = parser.__module__.removeprefix(_PACKAGE)
    job = json.dumps([module, parser.__name__, arguments, megabytes])
    try:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", _MAIN, job),  # -P keeps our modules from hiding Python's.
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},  # HA's deps.
            stdin=file,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            limit=_LONGEST_LINE,
        )
    except OSError as err:
        raise TranslatedError("knowledge", "failed", error=err.strerror) from err
    assert child.stdout
    try:
        while (line := await _next_line(child.stdout, on_poll)).endswith(b"\n"):
            message = json.loads(line)
            if "error" in message:
                raise StoredError(message["texts"], message["error"])
            yield message["item"]
        if await child.wait():  # Native code crashes where Python would raise `MemoryError`.
            raise TranslatedError("knowledge", "too_much_memory", limit=megabytes)
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.communicate()


async def _next_line(output: asyncio.StreamReader, on_poll: Callable[[], None]) -> bytes:
    await asyncio.sleep(0)  # Reading a line that is already buffered would not let others run.
    for _ in range(round(OUTPUT_TIMEOUT_SECONDS / _POLL_SECONDS)):
        on_poll()
        with suppress(TimeoutError):
            return await asyncio.wait_for(output.readline(), _POLL_SECONDS)
    raise TranslatedError("knowledge", "too_slow", seconds=OUTPUT_TIMEOUT_SECONDS)


@asynccontextmanager
async def as_file(data: bytes) -> AsyncGenerator[BinaryIO]:
    """Put bytes in an anonymous temporary file, for a child process to read."""

    def write() -> BinaryIO:
        # In memory where the system can, so that it also works with the disk full.
        in_memory = hasattr(os, "memfd_create")
        file = os.fdopen(os.memfd_create("achai"), "w+b") if in_memory else TemporaryFile()  # noqa: SIM115
        try:
            file.write(data)
            file.seek(0)
        except OSError:
            file.close()
            raise
        return file

    try:
        file = await asyncio.to_thread(write)
    except OSError as err:
        raise TranslatedError("knowledge", "failed", error=err.strerror) from err
    with file:
        yield file
