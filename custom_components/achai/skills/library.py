"""All skills, kept in step with their files."""

import asyncio
import logging
from dataclasses import dataclass, field
from pathlib import Path

from ..agent.encoding import Json
from ..const import CONF_SKILLS_DIRS, CONF_SKILLS_OFF
from ..extension import Surroundings
from ..problems import Problem
from ..user_files.watcher import Watcher
from .folders import MOST_SKILLS, Survey, read_all
from .keywords import Keywords
from .matcher import Matcher
from .saving import read_pasted, write
from .skill import Skill
from .yaml_text import CAUSES

_LOGGER = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Shelf:
    """The skills that are switched on, the users' first. Any change makes a new one."""

    skills: dict[str, Skill] = field(default_factory=dict)
    matcher: Matcher = field(default_factory=Matcher)
    keywords: Keywords = field(default_factory=Keywords)


class SkillLibrary:
    """An extension."""

    def __init__(self, around: Surroundings) -> None:
        self._hass, self._problems = around.hass, around.problems
        self._own = around.folder / "skills"
        self._others = [
            Path(self._hass.config.path(folder))
            for folder in _texts(around.entry.options.get(CONF_SKILLS_DIRS))
        ]
        self._off = frozenset(_texts(around.entry.options.get(CONF_SKILLS_OFF)))
        self._watcher = Watcher(
            self._hass, lambda: Survey.of(self._own, self._others).paths(), self.reload
        )
        self._lock = asyncio.Lock()
        self.skills: dict[str, Skill] = {}
        """All that loaded, with those that are switched off."""
        self.shelf = Shelf()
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
                    "enabled": skill.name not in self._off,
                }
                for skill in self.skills.values()
            ]
        }

    async def save(self, text: str, *, replace: bool = False) -> Skill:
        """Check a pasted skill, write it and load it, or raise `CauseError`."""
        async with self._lock:
            await self._load()  # A file may be newer than the watcher's last look.
            name = await self._hass.async_add_executor_job(self._write, text, replace)
            await self._load()
        if name not in self.skills:
            raise CAUSES("too_many", limit=f"{MOST_SKILLS:,}", count=1)
        return self.skills[name]

    def _write(self, pasted: str, replace: bool) -> str:
        text, skill = read_pasted(pasted)
        others = [other for other in self.shelf.skills.values() if other.name != skill.name]
        for clash in Matcher([*others, skill]).clashes:
            if clash.subject == skill.name:
                raise clash.cause
        write(text, skill.name, self._own, self.skills, replace=replace)
        return skill.name

    async def _load(self) -> None:
        skills, shelf, problems = await self._hass.async_add_executor_job(self._read)
        if self._stopped:  # A repair raised now would outlive the entry.
            return
        for name, skill in skills.items():
            if (old := self.skills.get(name)) and old.sha256 != skill.sha256:
                _LOGGER.info("Skill %s is now version %r, %s", name, skill.version, skill.sha256)
        self.skills, self.shelf = skills, shelf
        self._problems.report("skills", problems)

    def _read(self) -> tuple[dict[str, Skill], Shelf, list[Problem]]:
        skills, problems = read_all(self._own, self._others)
        on = {name: skill for name, skill in skills.items() if name not in self._off}
        for_model = (skill for skill in on.values() if skill.for_model)
        shelf = Shelf(on, Matcher(on.values()), Keywords(for_model))
        return skills, shelf, problems + shelf.matcher.clashes


def _texts(option: str | list[str] | None) -> list[str]:
    items = option.splitlines() if isinstance(option, str) else option or ()
    return [item.strip() for item in items if item.strip() and "\0" not in item]
