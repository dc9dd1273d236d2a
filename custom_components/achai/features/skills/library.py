"""The loaded skills, kept in step with their files, and the selection that each agent has."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...agent.encoding import Json
from ...agent.model import ToolSpec
from ...agent.shortlist import Form, Shortlist
from ...agent.turn import Match, Turn
from ...const import CONF_SKILLS_DIRS, CONF_SKILLS_OFF
from ...environment import Environment
from ...files.watcher import Watcher
from ...home.index import HomeIndex
from ...language import TranslatedError
from ...problems import Problem
from .files import MAX_SKILLS, SkillScan, read_all
from .install import SkillPackage, delete, read_pasted, write
from .prompt import KeywordIndex, line_of, system_prompt_part, turn_note
from .reflexes import Matcher, match_phrase
from .skill import Skill

_LOGGER = logging.getLogger(__name__)

_CALL = "skill__call"


@dataclass(frozen=True, slots=True)
class EnabledSkills:
    """The skills that are switched on, the users' first. Each load makes a new instance."""

    skills: dict[str, Skill] = field(default_factory=dict)
    matcher: Matcher = field(default_factory=Matcher)
    keywords: KeywordIndex = field(default_factory=KeywordIndex)


class SkillLibrary:
    """Loads, watches, saves and deletes skills."""

    def __init__(self, env: Environment) -> None:
        self._hass, self._entry, self._problems = env.hass, env.entry, env.problems
        self._own = env.folder / "skills"
        self._watcher = Watcher(
            self._hass, lambda: SkillScan.of(self._own, self._others).paths(), self.reload
        )
        self._lock = asyncio.Lock()
        self.skills: dict[str, Skill] = {}
        """Every skill that loaded, including those that are switched off."""
        self.enabled = EnabledSkills()
        self.problems: list[Problem] = []
        self._stopped = False

    @property
    def off(self) -> frozenset[str]:
        """Return the names of the skills that are switched off."""
        return frozenset(_texts(self._entry.options.get(CONF_SKILLS_OFF)))

    @property
    def _others(self) -> list[Path]:
        folders = _texts(self._entry.options.get(CONF_SKILLS_DIRS))
        return [Path(self._hass.config.path(folder)) for folder in folders]

    async def start(self) -> None:
        """Read the skills, and watch their files."""
        await self._watcher.start()
        await self.reload()

    async def reload(self) -> None:
        """Read the skills again."""
        async with self._lock:
            await self._load()

    async def stop(self) -> None:
        """Stop watching."""
        self._stopped = True
        self._watcher.stop()

    def status(self) -> Json:
        """Return what is loaded."""
        off = self.off
        return {
            "skills": [
                {
                    "name": skill.name,
                    "version": skill.version,
                    "sha256": skill.sha256,
                    "bundled": skill.bundled,
                    "enabled": skill.name not in off,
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
        return await self.install(SkillPackage(text, ""), replace=replace)

    async def edit(self, name: str, text: str) -> Skill:
        """Give a skill a new text. One that is not in Achai's own folder is copied there."""
        _, edited = await self._hass.async_add_executor_job(read_pasted, text, self.get(name).name)
        if edited.name != name:  # Or it would overwrite whichever skill has the new name.
            raise TranslatedError("skills", "renamed", name=name)
        return await self.install(SkillPackage(text, name), replace=True)

    async def delete(self, name: str) -> None:
        """Delete a skill from Achai's own folder. A skill that it replaced comes back."""
        async with self._lock:
            await self._load()
            try:
                await self._hass.async_add_executor_job(delete, self.get(name), self._own)
            finally:
                await self._load()

    async def install(self, package: SkillPackage, *, replace: bool) -> Skill:
        """Check a skill, write it with its files and load it, or raise `TranslatedError`."""
        async with self._lock:
            await self._load()  # A file may be newer than the watcher's last look.
            name = await self._hass.async_add_executor_job(self._write, package, replace)
            await self._load()
        if name not in self.skills:
            raise TranslatedError("skills", "too_many", limit=f"{MAX_SKILLS:,}", count=1)
        return self.skills[name]

    def _write(self, package: SkillPackage, replace: bool) -> str:
        text, skill = read_pasted(package.text, package.name)
        others = [other for other in self.enabled.skills.values() if other.name != skill.name]
        for clash in Matcher([*others, skill]).clashes:
            if clash.subject == skill.name:
                raise clash.cause
        write(text, skill.name, self._own, self.skills, replace=replace, files=package.files)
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

    def _read(self) -> tuple[dict[str, Skill], EnabledSkills, list[Problem]]:
        skills, problems = read_all(self._own, self._others)
        off = self.off
        on = {name: skill for name, skill in skills.items() if name not in off}
        for_model = (skill for skill in on.values() if skill.for_model)
        enabled = EnabledSkills(on, Matcher(on.values()), KeywordIndex(for_model))
        return skills, enabled, problems + enabled.matcher.clashes


def _texts(option: str | list[str] | None) -> list[str]:
    items = option.splitlines() if isinstance(option, str) else option or ()
    return [item.strip() for item in items if item.strip() and "\0" not in item]


@dataclass(frozen=True, slots=True)
class _Selection:
    """What one agent has of one load of the library. `listed` are the names in `prompt`."""

    enabled: EnabledSkills
    names: frozenset[str]
    for_model: dict[str, Skill]
    prompt: str
    listed: frozenset[str]


class AgentSkills:
    """The enabled skills that one agent has. It is a context source, and `match` is a reflex."""

    def __init__(
        self, library: SkillLibrary, names: Sequence[str] | None, index: HomeIndex
    ) -> None:
        self._library, self._index = library, index
        self._wanted = None if names is None else frozenset(names)
        self._last: _Selection | None = None

    @property
    def for_model(self) -> dict[str, Skill]:
        """Return the skills that a model may load, by name."""
        return self._selection().for_model

    def get(self, name: str) -> Skill | None:
        """Return a skill, even if it has only phrases."""
        selection = self._selection()
        return selection.enabled.skills[name] if name in selection.names else None

    def search(self, text: str) -> list[Skill]:
        """Return the skills for a model whose keywords are in the text, the best first."""
        selection = self._selection()
        return [
            selection.for_model[n]
            for n in selection.enabled.keywords.rank(text)
            if n in selection.names
        ]

    def fixed(self, turn: Turn) -> str:
        """Return the list of skills for the system prompt."""
        return self._selection().prompt

    async def notes(self, turn: Turn) -> str:
        """List skills that match the sentence and did not fit in the system prompt."""
        selection = self._selection()
        if len(selection.listed) == len(selection.for_model):
            return ""
        found = self.search(turn.request.text)
        return turn_note([skill for skill in found if skill.name not in selection.listed])

    async def shortlist(self, turn: Turn) -> Shortlist:
        """Tell a small model only of the skills that match the sentence."""
        if not (found := self.search(turn.request.text)[:2]):
            return Shortlist(hidden=frozenset({_CALL}))
        name = {"type": "string", "enum": [skill.name for skill in found]}
        schema = {"type": "object", "properties": {"name": name}, "required": ["name"]}
        about = " ".join(["Load the instructions for:", *map(line_of, found)])
        return Shortlist(forms=[Form(ToolSpec(_CALL, about, schema), _CALL, dict)])

    async def match(self, turn: Turn) -> Match | None:
        """Return the calls of the one phrase that the whole sentence fits."""
        selection, caller = self._selection(), turn.request.caller
        return await match_phrase(
            turn,
            selection.enabled.matcher,
            selection.names,
            lambda: self._index.view(caller).catalog,
        )

    def _selection(self) -> _Selection:
        enabled = self._library.enabled
        if self._last is None or self._last.enabled is not enabled:
            names = frozenset(
                n for n in enabled.skills if self._wanted is None or n in self._wanted
            )
            for_model = {n: s for n, s in enabled.skills.items() if n in names and s.for_model}
            self._last = _Selection(
                enabled, names, for_model, *system_prompt_part([*for_model.values()])
            )
        return self._last
