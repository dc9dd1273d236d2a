"""Runs a parser in a child process with a cap on its memory.

No parser can then take Home Assistant's memory or hold its interpreter's lock, whatever the file.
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
SILENT_SECONDS = 120

_MAIN = Path(__file__).with_name("child_main.py")
_PACKAGE = __name__.rsplit(".", 3)[0]
_LONGEST_LINE = 4_000_000
_LOOK_SECONDS = 0.1


async def run_in_child(
    parser: Callable[..., Iterable[object]],
    file: BinaryIO,
    *arguments: object,
    megabytes: int = MOST_MEGABYTES,
    meanwhile: Callable[[], None] = lambda: None,
) -> AsyncGenerator[Any]:
    """Yield what `parser(file, *arguments)` yields, by way of JSON, or raise `TranslatedError`.

    The parser's module must not import Home Assistant, which alone would fill the cap.
    `meanwhile` is called often, and may raise to end the child.
    """
    module = parser.__module__.removeprefix(_PACKAGE)
    order = json.dumps([module, parser.__name__, arguments, megabytes])
    try:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", _MAIN, order),  # -P keeps our modules from hiding Python's.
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
        while (line := await _next_line(child.stdout, meanwhile)).endswith(b"\n"):
            said = json.loads(line)
            if "cause" in said:
                raise StoredError(said["texts"], said["cause"])
            yield said["item"]
        if await child.wait():  # Native code crashes where Python would raise `MemoryError`.
            raise TranslatedError("knowledge", "too_much_memory", limit=megabytes)
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.communicate()


async def _next_line(output: asyncio.StreamReader, meanwhile: Callable[[], None]) -> bytes:
    await asyncio.sleep(0)  # Reading a line that is already buffered would not let others run.
    for _ in range(round(SILENT_SECONDS / _LOOK_SECONDS)):
        meanwhile()
        with suppress(TimeoutError):
            return await asyncio.wait_for(output.readline(), _LOOK_SECONDS)
    raise TranslatedError("knowledge", "too_slow", seconds=SILENT_SECONDS)


@asynccontextmanager
async def as_file(data: bytes) -> AsyncGenerator[BinaryIO]:
    """Put bytes in a file that has no name, for a child to read."""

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
