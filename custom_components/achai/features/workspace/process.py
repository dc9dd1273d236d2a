"""Run one command through `launcher.py`, within limits, and check that confinement works."""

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
LAUNCHER = str(Path(__file__).with_name("launcher.py"))

_GRACE_SECONDS = 5
_MEASURE_SECONDS = 0.25
_KEPT_BYTES = 6000

PROBE_PASSED = "confined"

_PROBE = """
import json, os, sys
namespaces, hidden = json.loads(sys.argv[1])
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
mounts = [line.split() for line in open("/proc/self/mounts")]
def identity(path):
    return os.path.exists(path) and list(os.stat(path)[1:3])
checks = {
    "namespaces": all(os.readlink("/proc/self/ns/" + k) != v for k, v in namespaces.items()),
    "user": 0 not in (*os.getresuid(), *os.getresgid()),
    "capabilities": not any(int(v, 16) for k, v in status.items() if k.startswith("Cap")),
    "no_new_privs": int(status["NoNewPrivs"]) == 1,
    "mounts": {m[1] for m in mounts if "rw" in m[3].split(",")} == {"/workspace", "/tmp"},
    "root": bool(os.statvfs("/").f_flag & os.ST_RDONLY),
    "configuration": all(identity(path) != was for path, was in hidden.items()),
    "workspace": os.access("/workspace", os.W_OK),
}
print(", ".join(name for name, held in checks.items() if not held) or "confined")
"""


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
    """The first bytes of stdout and stderr, interleaved."""
    output_bytes: int
    exit_code: int | None
    stopped: str
    """The limit that ended it, or "cancelled"."""


class Run:
    """One run of a command. All its processes are gone when `outcome` returns or raises."""

    def __init__(self, folder: Folder, hidden: Sequence[str], limits: Limits) -> None:
        self._folder, self._hidden, self._limits = folder, hidden, limits
        self._process: asyncio.subprocess.Process | None = None
        self._stopped = ""
        self._finished = asyncio.Event()

    def stop(self, reason: str = "cancelled") -> None:
        """End the command, by closing the launcher's stdin."""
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
        job = await asyncio.to_thread(self._job, command, confined)
        pipe = asyncio.subprocess.PIPE
        try:
            process = self._process = await asyncio.create_subprocess_exec(
                *(PYTHON, "-I", "-S", LAUNCHER),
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
            process.stdin.write(job)
        watching = asyncio.create_task(self._watch_size(most))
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
            self._finished.set()
            await watching
            await asyncio.to_thread(self._folder.sweep, before)
        return self._read(report, output.decode(errors="replace"), size)

    def _read(self, report: bytes, output: str, size: int) -> Outcome:
        try:
            ended = json.loads(report)
        except ValueError:
            ended = {"error": report[-200:].decode(errors="replace") or "the launcher was killed"}
        if "error" in ended and not self._stopped:
            raise TranslatedError("workspace", "not_started", error=ended["error"])
        stopped = self._stopped or ended.get("stopped", "")
        return Outcome(output, size, ended.get("exit_code"), stopped)

    def _job(self, command: Command, confined: bool) -> bytes:
        files = {name: base64.b64encode(data).decode() for name, data in command.files.items()}
        job = asdict(self._limits) | asdict(command) | {"files": files, "confined": confined}
        job |= {"workspace": str(self._folder.path), "hidden": self._hidden, "python": PYTHON}
        return f"{json.dumps(job)}\n".encode()

    async def _watch_size(self, most: int) -> None:
        while not self._stopped:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._finished.wait(), _MEASURE_SECONDS)
                return
            with suppress(TranslatedError):
                if await asyncio.to_thread(self._folder.size) <= most:
                    continue
            self.stop("workspace size")


def probe_command(hidden: Sequence[str]) -> Command:
    """Return a command that checks its own confinement. This blocks.

    It prints `PROBE_PASSED`, or the names of the checks that failed.
    """
    names = ("mnt", "net", "pid", "ipc")
    namespaces = {name: str(Path("/proc/self/ns", name).readlink()) for name in names}
    identities = {os.path.realpath(path): Path(path).stat()[1:3] for path in hidden}
    return Command([PYTHON, "-I", "-S", "-c", _PROBE], [json.dumps([namespaces, identities])])
