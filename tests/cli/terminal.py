"""Run the client in a process of its own, on pipes or on a terminal."""

import asyncio
import os
import pty
import signal
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from subprocess import PIPE

from demo import ROOT

COMMAND = (sys.executable, "-m", "achai_cli")


@dataclass(frozen=True)
class Ran:
    status: int
    out: str
    err: str


class Terminal:
    def __init__(self, process, master):
        self.process, self._master = process, master
        self.shown, self._read = b"", 0
        self._more = asyncio.Event()

    def take(self):
        with suppress(OSError):  # The other side has closed.
            self.shown += os.read(self._master, 65536)
        self._more.set()

    async def until(self, text):
        """Return what has appeared since the last call, up to this text."""
        try:
            async with asyncio.timeout(30):
                while (at := self.shown.find(text.encode(), self._read)) < 0:
                    self._more.clear()
                    await self._more.wait()
        except TimeoutError:
            raise AssertionError(f"No {text!r} in {self.shown[self._read :]!r}") from None
        start, self._read = self._read, at + len(text.encode())
        return self.shown[start : self._read].decode()

    def press(self, keys):
        os.write(self._master, keys.encode())

    async def enter(self, line, until="\n> "):
        self.press(f"{line}\r")
        return await self.until(until)

    def ctrl_c(self):
        self.process.send_signal(signal.SIGINT)


class Achai:
    """The client, with an address and a token in its environment and no other settings."""

    def __init__(self, folder, url, token):
        self.folder, self.token = folder, token
        self.environment = {
            "PYTHONPATH": str(ROOT),
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "TERM": "vt100",
            "ACHAI_HA_URL": url,
            "ACHAI_HA_TOKEN": token,
        }

    async def start(self, arguments, environment, stream=PIPE):
        return await asyncio.create_subprocess_exec(
            *COMMAND,
            *arguments,
            cwd=self.folder,
            env=self.environment | environment,
            **dict.fromkeys(("stdin", "stdout", "stderr"), stream),
        )

    async def __call__(self, *arguments, stdin="", **environment):
        return await self.finish(await self.start(arguments, environment), stdin)

    async def finish(self, process, stdin=""):
        out, err = (data.decode() for data in await process.communicate(stdin.encode()))
        assert "Traceback" not in err, err
        assert self.token not in out + err
        assert "\x1b" not in out + err
        return Ran(process.returncode, out, err)

    @asynccontextmanager
    async def terminal(self, *arguments, **environment):
        master, slave = pty.openpty()
        terminal = Terminal(await self.start(arguments, environment, slave), master)
        asyncio.get_running_loop().add_reader(master, terminal.take)
        try:
            yield terminal
            assert b"Traceback" not in terminal.shown, terminal.shown
        finally:
            asyncio.get_running_loop().remove_reader(master)
            if terminal.process.returncode is None:
                terminal.process.kill()
            await terminal.process.wait()
            os.close(master)
            os.close(slave)
