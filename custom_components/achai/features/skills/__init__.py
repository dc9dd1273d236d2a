"""Skills: instructions for a model, and exact phrases that need none."""

from ...const import CONF_SKILLS, DOMAIN
from ..base.feature import Abilities, AgentSettings, Feature, Shared
from . import suggestions_websocket, websocket
from .chosen import ChosenSkills
from .flow import SkillSteps
from .library import SkillLibrary
from .suggestions import Suggestions
from .tools import SkillTools


class SkillsFeature(SkillLibrary, Feature):
    """Also suggests a phrase for a sentence that a model keeps handling alike."""

    commands = (*websocket.COMMANDS, *suggestions_websocket.COMMANDS)
    option_steps = (SkillSteps,)

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.shared = shared
        self._suggestions = Suggestions(shared, self, shared.index)

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the agent's skills."""
        skills = ChosenSkills(self, agent.data.get(CONF_SKILLS), self.shared.index)
        return Abilities(
            tools=[SkillTools(skills)],
            reflexes={"phrase": skills.match},
            context={"skills": skills},
            after_turn=[self._suggestions.after_turn],
        )

    def api_abilities(self, api_id: str) -> Abilities:
        """Give all skills to Achai's own API."""
        if api_id != DOMAIN:
            return Abilities()
        skills = ChosenSkills(self, None, self.shared.index)
        return Abilities(tools=[SkillTools(skills)], context={"skills": skills})

    def choices(self) -> dict[str, list[str]]:
        """Return the skills' names."""
        return {CONF_SKILLS: list(self.skills)}
