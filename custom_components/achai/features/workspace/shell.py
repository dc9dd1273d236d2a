"""Run commands one at a time, read skills' scripts, and keep which of them admins trust."""

import asyncio
import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...agent.encoding import Json
from ...const import CONF_SHELL, CONF_SHELL_UNCONFINED, DOMAIN
from ...files.workspace import Folder
from ...language import TranslatedError
from ...problems import Problem
from ...store.key_values import KeyValueStore
from ..base.feature import AgentSettings, Shared
from ..base.protocols import SkillFiles
from .process import PROBE_PASSED, PYTHON, Command, Limits, Outcome, Run, probe_command

_MAX_SKILL_BYTES = 5_000_000


class Shell:
    """Runs nothing unless it is switched on, and confined or allowed to run unconfined."""

    def __init__(self, shared: Shared) -> None:
        self.shared, self._hass, self._problems = shared, shared.hass, shared.problems
        self.enabled = bool(shared.entry.options.get(CONF_SHELL))
        self._unconfined_accepted = bool(shared.entry.options.get(CONF_SHELL_UNCONFINED))
        self._folder = Folder(shared.folder)
        # The probe has its own folder, so that nothing left in the workspace can make it fail.
        self._probe_folder = Folder(Path(shared.hass.config.path(".cache", DOMAIN, "probe")))
        self._hidden = [shared.hass.config.config_dir, str(shared.folder)]
        self._store = KeyValueStore(shared.database, "trusted_script")
        self._trusted: Json = {}
        self._lock = asyncio.Lock()
        self._run: Run | None = None
        self._refusal: TranslatedError | None = None
        self.confined = False
        self.limits = Limits()

    async def start(self) -> None:
        """If the shell is on, find out whether commands can be confined."""
        if self.enabled:
            self._trusted = await self._store.load()
            await self._probe()

    async def reload(self) -> None:
        """Probe again, if confinement failed before."""
        if self.enabled and not self.confined:
            await self._probe()

    async def stop(self) -> None:
        """End the running command, and start no other."""
        self.enabled = False
        if self._run:
            self._run.stop()
        async with self._lock:
            self._run = None

    def status(self) -> Json:
        """Return how commands run."""
        state = "confined" if self.confined else "refused" if self._refusal else "unconfined"
        return {"shell": {"state": state if self.enabled else "off", "trusted": {**self._trusted}}}

    def check(self) -> None:
        """Raise `TranslatedError` if no command would run."""
        if not self.enabled:
            raise TranslatedError("workspace", "shell_off")
        if self._refusal:
            raise self._refusal.with_traceback(None)

    async def run(self, command: Command) -> Outcome:
        """Run a command that the gate has let through, or raise `TranslatedError`."""
        async with self._lock:
            self.check()
            self._run = Run(self._folder, self._hidden, self.limits)
            confined = self.confined or not self._unconfined_accepted
            return await self._run.outcome(command, confined=confined)

    async def script(self, skill: str, name: str, agent: AgentSettings | None = None) -> Script:
        """Read a script of any skill, or of one of the agent's, or raise `TranslatedError`."""
        return await asyncio.to_thread(lambda: _read_script(*self._skill_files(skill, agent), name))

    def trusts(self, script: Script) -> bool:
        """Return whether a script needs no approval. Unconfined, none is trusted."""
        return self.confined and self._trusted.get(script.key) == script.sha256

    async def trust(self, skill: str, name: str, sha256: str | None) -> Script:
        """Trust a script as its skill's files are now, or raise `TranslatedError`."""
        self.check()
        script = await self.script(skill, name)
        if sha256 not in (None, script.sha256):
            raise TranslatedError("workspace", "other_hash", sha256=script.sha256)
        await self._store.save({script.key: script.sha256})
        self._trusted[script.key] = script.sha256
        return script

    async def distrust(self, skill: str, name: str) -> None:
        """Make a script need approval again, or raise `TranslatedError`."""
        skill, _ = await asyncio.to_thread(self._skill_files, skill, None)
        if (key := f"{skill}/{_script_name(name)}") not in await self._store.load():
            raise TranslatedError("workspace", "not_trusted")
        self._trusted.pop(key, None)
        await self._store.save({key: None})

    def _skill_files(self, skill: str, agent: AgentSettings | None) -> tuple[str, dict[str, Path]]:
        skills = self.shared.find(SkillFiles)
        return skills[0].skill_files(skill, agent) if skills else (skill, {})

    async def _probe(self) -> None:
        async with self._lock:
            self._run = Run(self._probe_folder, self._hidden, Limits(seconds=15))
            try:
                command = await self._hass.async_add_executor_job(probe_command, self._hidden)
                outcome = await self._run.outcome(command, confined=True)
                found = outcome.stopped or outcome.output.strip()
            except (TranslatedError, OSError) as err:
                found = str(err)
            self.confined = found == PROBE_PASSED
            refused = not (self.confined or self._unconfined_accepted)
            self._refusal = (
                TranslatedError("workspace", "unconfinable", error=found) if refused else None
            )
            if self.enabled:
                problems = [Problem("Shell", self._refusal)] if self._refusal else []
                self._problems.report("shell", problems)


@dataclass(frozen=True, slots=True)
class Script:
    """A script with a copy of all its skill's files. The copy runs, so later edits cannot."""

    skill: str
    name: str
    files: dict[str, bytes]
    sha256: str
    """Of the names and contents of all the skill's files."""

    @property
    def key(self) -> str:
        """Return the key under which its trusted hash is stored."""
        return f"{self.skill}/{self.name}"

    def command(self, arguments: Sequence[str]) -> Command:
        """Return the command, in which no shell reads the arguments."""
        if self.name.endswith(".py"):
            program = [PYTHON]
        else:
            program = [] if self.files[self.name].startswith(b"#!") else ["/bin/sh"]
        return Command(program, arguments, self.name, self.files)


def _script_name(given: str) -> str:
    """Return a script's path as its skill lists it."""
    return PurePosixPath(given.strip().replace("\\", "/")).as_posix()


def _read_script(skill: str, paths: dict[str, Path], given: str) -> Script:
    files, budget, digest = {}, _MAX_SKILL_BYTES, hashlib.sha256()
    for name, path in paths.items():
        try:
            with path.open("rb") as file:
                data = files[name] = file.read(budget + 1)
        except OSError as err:
            raise TranslatedError("workspace", "not_started", error=err.strerror) from err
        if (budget := budget - len(data)) < 0:
            raise TranslatedError("workspace", "large_skill", limit=_MAX_SKILL_BYTES // 1_000_000)
        digest.update(os.fsencode(name) + b"\0" + hashlib.sha256(data).digest())
    name = _script_name(given)
    if name not in files or not (name.endswith((".py", ".sh")) or files[name].startswith(b"#!")):
        raise TranslatedError("workspace", "no_script")
    return Script(skill, name, files, digest.hexdigest())
