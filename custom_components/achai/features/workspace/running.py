"""Run one command through the launcher."""

import asyncio
import base64
import json
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ...files.workspace import MOST_BYTES, Folder
from ...language import TranslatedError

PYTHON = os.path.realpath(sys.executable)

_LAUNCHER = str(Path(__file__).with_name("launcher.py"))
_GRACE_SECONDS = 5
_MEASURE_SECONDS = 0.25
_KEPT_BYTES = 6000


@dataclass(frozen=True, slots=True)
class Limits:
    """What one command may use."""

    seconds: float = 60
    memory_bytes: int = 512_000_000
    processes: int = 64
    file_bytes: int = 50_000_000
    tmp_bytes: int = 64_000_000
    output_bytes: int = 1_000_000
    workspace_bytes: int = MOST_BYTES


@dataclass(frozen=True, slots=True)
class Command:
    """A program, perhaps with a script that is one of `files`."""

    program: Sequence[str]
    arguments: Sequence[str] = ()
    script: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, line: str) -> Command:
        """Return a command line for the system's shell."""
        return cls(["/bin/sh", "-c"], [line])


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a command ended."""

    output: str
    """Its start, with stdout and stderr together."""
    output_bytes: int
    exit_code: int | None
    stopped: str
    """The limit that ended it, or "cancelled"."""


class Run:
    """One command. However `outcome` ends, the command's processes have ended before."""

    def __init__(self, folder: Folder, hidden: Sequence[str], limits: Limits) -> None:
        self._folder, self._hidden, self._limits = folder, hidden, limits
        self._process: asyncio.subprocess.Process | None = None
        self._stopped = ""
        self._over = asyncio.Event()

    def stop(self, reason: str = "cancelled") -> None:
        """Have the launcher end it."""
        self._stopped = self._stopped or reason
        if self._process and self._process.stdin:
            self._process.stdin.close()

    async def outcome(self, command: Command, *, confined: bool) -> Outcome:
        """Run it, or raise `TranslatedError`."""
        task = asyncio.create_task(self._run(command, confined))
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            self.stop()
            with suppress(TranslatedError):
                await asyncio.shield(task)
            raise

    async def _run(self, command: Command, confined: bool) -> Outcome:
        # A workspace that is too full already can still be tidied by a command.
        most = max(await asyncio.to_thread(self._folder.size), self._limits.workspace_bytes)
        before = await asyncio.to_thread(self._folder.walk)
        order = await asyncio.to_thread(self._order, command, confined)
        pipe = asyncio.subprocess.PIPE
        try:
            process = self._process = await asyncio.create_subprocess_exec(
                *(PYTHON, "-I", "-S", _LAUNCHER),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env={},
                start_new_session=True,
            )
        except OSError as err:
            raise TranslatedError("workspace", "not_started", error=err.strerror) from err
        assert process.stdin
        assert process.stdout
        assert process.stderr
        if self._stopped:
            process.stdin.close()
        else:
            process.stdin.write(order)
        measuring = asyncio.create_task(self._measure(most))
        output, size, report = b"", 0, b""
        try:
            async with asyncio.timeout(self._limits.seconds + _GRACE_SECONDS):
                while data := await process.stdout.read(65536):
                    output, size = (output + data)[:_KEPT_BYTES], size + len(data)
                    if size > self._limits.output_bytes:
                        self.stop("output")
                report = await process.stderr.read()
                await process.wait()
        except TimeoutError:
            self.stop("time")
            with suppress(ProcessLookupError):
                process.kill()
        finally:
            process.stdin.close()
            self._over.set()
            await measuring
            await asyncio.to_thread(self._folder.sweep, before)
        return self._read(report, output.decode(errors="replace"), size)

    def _read(self, report: bytes, output: str, size: int) -> Outcome:
        try:
            told = json.loads(report)
        except ValueError:
            told = {"error": report[-200:].decode(errors="replace") or "the launcher was killed"}
        if "error" in told and not self._stopped:
            raise TranslatedError("workspace", "not_started", error=told["error"])
        stopped = self._stopped or told.get("stopped", "")
        return Outcome(output, size, told.get("exit_code"), stopped)

    def _order(self, command: Command, confined: bool) -> bytes:
        files = {name: base64.b64encode(data).decode() for name, data in command.files.items()}
        order = asdict(self._limits) | asdict(command) | {"files": files, "confined": confined}
        order |= {"workspace": str(self._folder.path), "hidden": self._hidden, "python": PYTHON}
        return f"{json.dumps(order)}\n".encode()

    async def _measure(self, most: int) -> None:
        while not self._stopped:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._over.wait(), _MEASURE_SECONDS)
                return
            with suppress(TranslatedError):
                if await asyncio.to_thread(self._folder.size) <= most:
                    continue
            self.stop("workspace size")
