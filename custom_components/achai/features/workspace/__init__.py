"""Files in the workspace, and shell commands."""

from ...agent.toolbox import ToolSource
from ...const import CONF_SKILLS
from ..base.feature import Abilities, AgentSettings, Feature, Shared
from ..skills.chosen import ChosenSkills
from ..skills.library import SkillLibrary
from .actions import ACTIONS
from .flow import SafetySteps
from .shell import Shell
from .shell_tools import ShellTools
from .tools import FileTools


class WorkspaceFeature(Shell, Feature):
    """The shell is off until an admin switches it on."""

    option_steps = (SafetySteps,)
    actions = ACTIONS

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared, shared.get(SkillLibrary))
        self.shared = shared

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools that the agent has switched on."""
        shared = self.shared
        skills = ChosenSkills(self._skills, agent.data.get(CONF_SKILLS), shared.index)
        groups: dict[str, ToolSource] = {
            "files": FileTools(shared),
            "shell": ShellTools(self, skills),
        }
        return Abilities(tools=[tools for name, tools in groups.items() if agent.has_tools(name)])
