"""Skills: instructions for a model, and exact phrases that run without one."""

from pathlib import Path

from ...const import CONF_SKILLS, CONF_SKILLS_DIRS, CONF_SKILLS_OFF, DOMAIN
from ..base.feature import Abilities, AgentSettings, Feature, Shared
from .files import file_of, files_of
from .flow import SkillSteps
from .library import AgentSkills, SkillLibrary
from .skill import as_name
from .suggestions import Suggestions
from .tools import skill_tools
from .websocket import COMMANDS


class SkillsFeature(SkillLibrary, Feature):
    """Follows the `AgentChoices` and `SkillFiles` protocols."""

    commands = COMMANDS
    option_steps = (SkillSteps,)
    live_settings = (CONF_SKILLS_OFF, CONF_SKILLS_DIRS)

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.shared = shared

    async def follow_settings(self) -> None:
        """Read the skills again."""
        await self.reload()

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the agent's skills, and count its model's turns for suggestions."""
        skills = self._of(agent)
        return Abilities(
            tools=[skill_tools(skills)],
            reflexes={"phrase": skills.match},
            context={"skills": skills},
            after_turn=[Suggestions(self.shared).after_turn],
        )

    def api_abilities(self, api_id: str) -> Abilities:
        """Give all skills to Achai's own API."""
        if api_id != DOMAIN:
            return Abilities()
        skills = AgentSkills(self, None, self.shared.index)
        return Abilities(tools=[skill_tools(skills)], context={"skills": skills})

    def choices(self) -> dict[str, list[str]]:
        """Return the skills' names."""
        return {CONF_SKILLS: list(self.skills)}

    def skill_files(self, name: str, agent: AgentSettings | None) -> tuple[str, dict[str, Path]]:
        """Return the skill's proper name and its files. It blocks."""
        name = as_name(name)
        if not (skill := self._of(agent).get(name) if agent else self.skills.get(name)):
            return name, {}
        files = (skill.path.name, *files_of(skill))
        return name, {file: path for file in files if (path := file_of(skill, file))}

    def _of(self, agent: AgentSettings) -> AgentSkills:
        return AgentSkills(self, agent.data.get(CONF_SKILLS), self.shared.index)
