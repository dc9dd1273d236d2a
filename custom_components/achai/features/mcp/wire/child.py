"""The stdio transport.

The library's own leaves grandchildren running when the child exits politely, misses the child's
death while one of them holds its pipes, and passes its stderr on unread.
"""

import asyncio
import os
import signal
from asyncio.subprocess import SubprocessStreamProtocol
from collections.abc import AsyncGenerator
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path

from mcp.client.stdio import get_default_environment

from ....language import TranslatedError
from ..definition import Server
from ..redaction import Redactor
from .link import Link, Streams, streams_over
from .sizes import limited

_GRACE_SECONDS = 1.0
_LAST_OUTPUT_SECONDS = 0.1
_PIECE_BYTES = 65_536
_KEPT_BYTES = 16_000
_SHOWN_CHARACTERS = 250
_LAUNCHERS = frozenset("npx uvx node npm pnpm yarn bunx bun deno uv pipx docker".split())


class _Child(SubprocessStreamProtocol):
    """Tells of the exit at once, where `Process.wait` also waits for the pipes."""

    def __init__(self) -> None:
        super().__init__(_PIECE_BYTES, asyncio.get_running_loop())
        self.exited = asyncio.Event()
        self.errors = b""

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == 2 and isinstance(data, bytes):
            self.errors = (self.errors + data)[-_KEPT_BYTES:]
        else:
            super().pipe_data_received(fd, data)

    def process_exited(self) -> None:
        super().process_exited()
        self.exited.set()

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.exited.wait()


@asynccontextmanager
async def child_streams(server: Server, folder: Path, link: Link) -> AsyncGenerator[Streams]:
    """Run the server, and end it and all that it started on leaving."""
    process, child = await _spawn(server, folder)

    def why() -> TranslatedError:
        code = process.get_returncode()
        cause = (
            TranslatedError("mcp", "closed")
            if code is None
            else TranslatedError("mcp", "exited", code=code)
        )
        output = " ".join(Redactor(server).text(child.errors.decode(errors="replace")).split())
        return (
            TranslatedError("mcp", "last_words", cause=cause, output=output[-_SHOWN_CHARACTERS:])
            if output
            else cause
        )

    async def output() -> AsyncGenerator[bytes]:
        assert child.stdout
        while piece := await child.stdout.read(_PIECE_BYTES):
            yield piece

    async def lines() -> AsyncGenerator[str]:
        async for line in limited(output(), b"\n", link.lose):
            yield line.decode(errors="replace").lstrip("\ufeff")
        await child.wait(_GRACE_SECONDS)
        await asyncio.sleep(_LAST_OUTPUT_SECONDS)
        link.lose(why())

    async def send(text: bytes) -> None:
        assert child.stdin
        with suppress(ConnectionError):  # The reader will tell why.
            child.stdin.write(text + b"\n")
            await child.stdin.drain()

    async def watch() -> None:
        await child.exited.wait()
        await asyncio.sleep(_LAST_OUTPUT_SECONDS)
        link.lose(why())

    watching = asyncio.create_task(watch())
    try:
        async with aclosing(lines()) as incoming, streams_over(incoming, send) as streams:
            yield streams
    finally:
        watching.cancel()
        await _end(process, child)


async def _spawn(server: Server, folder: Path) -> tuple[asyncio.SubprocessTransport, _Child]:
    cwd = str(folder / server.cwd)
    try:
        return await asyncio.get_running_loop().subprocess_exec(
            _Child,
            server.command,
            *server.args,
            env=get_default_environment() | dict(server.env),
            cwd=cwd,
            start_new_session=True,
        )
    except OSError as err:
        command = Redactor(server).text(server.command.partition(" ")[0])
        if err.filename == cwd:
            raise TranslatedError("mcp", "no_folder") from None
        if not isinstance(err, FileNotFoundError):
            raise TranslatedError(
                "mcp", "not_started", command=command, error=err.strerror
            ) from None
        launcher = Path(command).stem in _LAUNCHERS
        raise TranslatedError(
            "mcp", "no_launcher" if launcher else "no_command", command=command
        ) from None


async def _end(process: asyncio.SubprocessTransport, child: _Child) -> None:
    """Close its input, then ask, then insist, as the protocol has it."""
    assert child.stdin
    groups = {process.get_pid()}
    try:
        if not child.exited.is_set():
            groups |= await asyncio.to_thread(_groups_under, process.get_pid())
            child.stdin.close()
            await child.wait(_GRACE_SECONDS)
            _signal(groups, signal.SIGTERM)
            await child.wait(_GRACE_SECONDS)
    finally:
        _signal(groups, signal.SIGKILL)
        try:
            await child.wait(_GRACE_SECONDS)
        finally:
            process.close()


def _signal(groups: set[int], number: signal.Signals) -> None:
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)


def _groups_under(pid: int) -> set[int]:
    """Return the process groups of all its descendants: a browser, for one, starts its own."""
    children: dict[int, list[tuple[int, int]]] = {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            _, parent, group, *_ = (path / "stat").read_bytes().rpartition(b")")[2].split()
            children.setdefault(int(parent), []).append((int(path.name), int(group)))
    family = [(pid, pid)]
    for member, _ in family:
        family += children.pop(member, ())
    return {group for _, group in family}
