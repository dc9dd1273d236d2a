"""Commands, one at a time, and the scripts that admins trust."""

import asyncio
from pathlib import Path

from ...agent.encoding import Json
from ...const import CONF_SHELL, CONF_SHELL_UNCONFINED, DOMAIN
from ...environment import Environment
from ...files.workspace import Folder
from ...language import TranslatedError
from ...problems import Problem
from ...store.key_values import KeyValueStore
from ..skills.library import SkillLibrary
from ..skills.skill import as_name
from .probe import PASSED, probe
from .running import Command, Limits, Outcome, Run
from .scripts import Script, read_script, script_name


class Shell:
    """An extension."""

    def __init__(self, env: Environment, skills: SkillLibrary) -> None:
        self._hass, self._problems, self._skills = env.hass, env.problems, skills
        self.enabled = bool(env.entry.options.get(CONF_SHELL))
        self._unconfined_accepted = bool(env.entry.options.get(CONF_SHELL_UNCONFINED))
        self._folder = Folder(env.folder)
        # What a command leaves in the real one must not be able to fail the probe.
        self._trial = Folder(Path(env.hass.config.path(".cache", DOMAIN, "probe")))
        self._hidden = [env.hass.config.config_dir, str(env.folder)]
        self._marks = KeyValueStore(env.database, "trusted_script")
        self._trusted: Json = {}
        self._lock = asyncio.Lock()
        self._run: Run | None = None
        self._refusal: TranslatedError | None = None
        self.confined = False
        self.limits = Limits()

    async def start(self) -> None:
        """Find out whether commands can be confined, if they are wanted."""
        if self.enabled:
            self._trusted = await self._marks.load()
            await self._probe()

    async def reload(self) -> None:
        """Try again, if they could not be."""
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

    def trusts(self, script: Script) -> bool:
        """Return whether it needs no approval. Unconfined, its arguments could do anything."""
        return self.confined and self._trusted.get(script.key) == script.sha256

    async def trust(self, skill: str, name: str, sha256: str | None) -> Script:
        """Trust a script as its skill's files are now, or raise `TranslatedError`."""
        self.check()
        found = self._skills.skills.get(as_name(skill))
        script = await self._hass.async_add_executor_job(read_script, found, name)
        if sha256 not in (None, script.sha256):
            raise TranslatedError("workspace", "other_hash", sha256=script.sha256)
        await self._marks.save({script.key: script.sha256})
        self._trusted[script.key] = script.sha256
        return script

    async def distrust(self, skill: str, name: str) -> None:
        """Have a script ask again, or raise `TranslatedError`."""
        if (key := f"{as_name(skill)}/{script_name(name)}") not in await self._marks.load():
            raise TranslatedError("workspace", "not_trusted")
        self._trusted.pop(key, None)
        await self._marks.save({key: None})

    async def _probe(self) -> None:
        async with self._lock:
            self._run = Run(self._trial, self._hidden, Limits(seconds=15))
            try:
                command = await self._hass.async_add_executor_job(probe, self._hidden)
                outcome = await self._run.outcome(command, confined=True)
                found = outcome.stopped or outcome.output.strip()
            except (TranslatedError, OSError) as err:
                found = str(err)
            self.confined = found == PASSED
            refused = not (self.confined or self._unconfined_accepted)
            self._refusal = (
                TranslatedError("workspace", "unconfinable", error=found) if refused else None
            )
            if self.enabled:
                problems = [Problem("Shell", self._refusal)] if self._refusal else []
                self._problems.report("shell", problems)
