"""All skills, kept in step with their files."""

import asyncio
import logging
from dataclasses import dataclass, field
from pathlib import Path

from ...agent.encoding import Json
from ...const import CONF_SKILLS_DIRS, CONF_SKILLS_OFF
from ...environment import Environment
from ...files.watcher import Watcher
from ...language import TranslatedError
from ...problems import Problem
from .archive import Packed
from .folders import MOST_SKILLS, Survey, read_all
from .keywords import Keywords
from .matcher import Matcher
from .saving import delete, read_pasted, write
from .skill import Skill

_LOGGER = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Enabled:
    """The skills that are switched on, the users' first. Any change makes a new one."""

    skills: dict[str, Skill] = field(default_factory=dict)
    matcher: Matcher = field(default_factory=Matcher)
    keywords: Keywords = field(default_factory=Keywords)


class SkillLibrary:
    """An extension."""

    def __init__(self, env: Environment) -> None:
        self._hass, self._problems = env.hass, env.problems
        self._own = env.folder / "skills"
        self._others = [
            Path(self._hass.config.path(folder))
            for folder in _texts(env.entry.options.get(CONF_SKILLS_DIRS))
        ]
        self.off = frozenset(_texts(env.entry.options.get(CONF_SKILLS_OFF)))
        self._watcher = Watcher(
            self._hass, lambda: Survey.of(self._own, self._others).paths(), self.reload
        )
        self._lock = asyncio.Lock()
        self.skills: dict[str, Skill] = {}
        """All that loaded, with those that are switched off."""
        self.enabled = Enabled()
        self.problems: list[Problem] = []
        self._stopped = False

    async def start(self) -> None:
        """Read the skills, and watch their files."""
        await self._watcher.start()
        await self.reload()

    async def reload(self) -> None:
        """Read them again."""
        async with self._lock:
            await self._load()

    async def stop(self) -> None:
        """Stop watching."""
        self._stopped = True
        self._watcher.stop()

    def status(self) -> Json:
        """Return what is loaded."""
        return {
            "skills": [
                {
                    "name": skill.name,
                    "version": skill.version,
                    "sha256": skill.sha256,
                    "bundled": skill.bundled,
                    "enabled": skill.name not in self.off,
                }
                for skill in self.skills.values()
            ]
        }

    def get(self, name: str) -> Skill:
        """Return a skill, or raise `TranslatedError`."""
        if name not in self.skills:
            raise TranslatedError("skills", "unknown", name=name)
        return self.skills[name]

    def owns(self, skill: Skill) -> bool:
        """Return whether a skill is in Achai's own folder."""
        return skill.path.is_relative_to(self._own)

    async def save(self, text: str, *, replace: bool = False) -> Skill:
        """Check a pasted skill, write it and load it, or raise `TranslatedError`."""
        return await self.install(Packed(text, ""), replace=replace)

    async def edit(self, name: str, text: str) -> Skill:
        """Give a skill a new text. One that is not in Achai's own folder is copied there."""
        _, edited = await self._hass.async_add_executor_job(read_pasted, text, self.get(name).name)
        if edited.name != name:  # Or it would overwrite whichever skill has the new name.
            raise TranslatedError("skills", "renamed", name=name)
        return await self.install(Packed(text, name), replace=True)

    async def delete(self, name: str) -> None:
        """Delete one of Achai's own folder, which brings back any that it replaced."""
        async with self._lock:
            await self._load()
            try:
                await self._hass.async_add_executor_job(delete, self.get(name), self._own)
            finally:
                await self._load()

    async def install(self, packed: Packed, *, replace: bool) -> Skill:
        """Check a skill, write it with its files and load it, or raise `TranslatedError`."""
        async with self._lock:
            await self._load()  # A file may be newer than the watcher's last look.
            name = await self._hass.async_add_executor_job(self._write, packed, replace)
            await self._load()
        if name not in self.skills:
            raise TranslatedError("skills", "too_many", limit=f"{MOST_SKILLS:,}", count=1)
        return self.skills[name]

    def _write(self, packed: Packed, replace: bool) -> str:
        text, skill = read_pasted(packed.text, packed.name)
        others = [other for other in self.enabled.skills.values() if other.name != skill.name]
        for clash in Matcher([*others, skill]).clashes:
            if clash.subject == skill.name:
                raise clash.cause
        write(text, skill.name, self._own, self.skills, replace=replace, files=packed.files)
        return skill.name

    async def _load(self) -> None:
        skills, enabled, problems = await self._hass.async_add_executor_job(self._read)
        if self._stopped:  # A repair raised now would outlive the entry.
            return
        for name, skill in skills.items():
            if (old := self.skills.get(name)) and old.sha256 != skill.sha256:
                _LOGGER.info("Skill %s is now version %r, %s", name, skill.version, skill.sha256)
        self.skills, self.enabled, self.problems = skills, enabled, problems
        self._problems.report("skills", problems)

    def _read(self) -> tuple[dict[str, Skill], Enabled, list[Problem]]:
        skills, problems = read_all(self._own, self._others)
        on = {name: skill for name, skill in skills.items() if name not in self.off}
        for_model = (skill for skill in on.values() if skill.for_model)
        enabled = Enabled(on, Matcher(on.values()), Keywords(for_model))
        return skills, enabled, problems + enabled.matcher.clashes


def _texts(option: str | list[str] | None) -> list[str]:
    items = option.splitlines() if isinstance(option, str) else option or ()
    return [item.strip() for item in items if item.strip() and "\0" not in item]
