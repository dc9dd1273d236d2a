"""The stdio transport.

The `mcp` package's client leaves grandchildren running when the child exits by itself, misses the
child's death while one of them holds its pipes, limits no message, and does not redact stderr.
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
from ..definition import Redactor, Server
from .streams import ConnectionState, Streams, limited, streams_over

GRACE_SECONDS = 1.0  # Before each stronger signal.

_EXIT_SECONDS = 1.0
_LAST_OUTPUT_SECONDS = 0.1
_CHUNK_BYTES = 65_536
_KEPT_BYTES = 16_000
_SHOWN_CHARACTERS = 250
_LAUNCHERS = frozenset("npx uvx node npm pnpm yarn bunx bun deno uv pipx docker".split())


class _ChildProtocol(SubprocessStreamProtocol):
    """Keeps the end of stderr, and signals the exit at once: `Process.wait` waits for the pipes."""

    def __init__(self) -> None:
        super().__init__(_CHUNK_BYTES, asyncio.get_running_loop())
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
async def stdio_streams(
    server: Server, folder: Path, state: ConnectionState
) -> AsyncGenerator[Streams]:
    """Run the server, and end it and all that it started on leaving."""
    process, child = await _spawn(server, folder)

    def exit_error() -> TranslatedError:
        code = process.get_returncode()
        error = (
            TranslatedError("mcp", "closed")
            if code is None
            else TranslatedError("mcp", "exited", code=code)
        )
        output = " ".join(Redactor(server).text(child.errors.decode(errors="replace")).split())
        return (
            TranslatedError("mcp", "last_words", cause=error, output=output[-_SHOWN_CHARACTERS:])
            if output
            else error
        )

    async def output() -> AsyncGenerator[bytes]:
        assert child.stdout
        while chunk := await child.stdout.read(_CHUNK_BYTES):
            yield chunk

    async def lines() -> AsyncGenerator[str]:
        async for line in limited(output(), b"\n", state.fail):
            yield line.decode(errors="replace").lstrip("\ufeff")
        await child.wait(_EXIT_SECONDS)
        await asyncio.sleep(_LAST_OUTPUT_SECONDS)
        state.fail(exit_error())

    async def send(text: bytes) -> None:
        assert child.stdin
        with suppress(ConnectionError):  # `lines` reports the exit.
            child.stdin.write(text + b"\n")
            await child.stdin.drain()

    async def watch() -> None:
        await child.exited.wait()
        await asyncio.sleep(_LAST_OUTPUT_SECONDS)
        state.fail(exit_error())

    watching = asyncio.create_task(watch())
    try:
        async with aclosing(lines()) as incoming, streams_over(incoming, send) as streams:
            yield streams
    finally:
        watching.cancel()
        await _terminate(process, child)


async def _spawn(
    server: Server, folder: Path
) -> tuple[asyncio.SubprocessTransport, _ChildProtocol]:
    cwd = str(folder / server.cwd)
    try:
        return await asyncio.get_running_loop().subprocess_exec(
            _ChildProtocol,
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


async def _terminate(process: asyncio.SubprocessTransport, child: _ChildProtocol) -> None:
    """Close stdin, then send SIGTERM, then SIGKILL, as the MCP specification says."""
    assert child.stdin
    groups = {process.get_pid()}
    try:
        if not child.exited.is_set():
            groups |= await asyncio.to_thread(_groups_under, process.get_pid())
            child.stdin.close()
            await child.wait(GRACE_SECONDS)
            _signal(groups, signal.SIGTERM)
            await child.wait(GRACE_SECONDS)
    finally:
        _signal(groups, signal.SIGKILL)
        try:
            await child.wait(_EXIT_SECONDS)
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
