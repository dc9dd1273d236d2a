"""Files in the workspace, and shell commands."""

from ...agent.toolbox import offering
from ..base.feature import Abilities, AgentSettings, Feature
from .actions import ACTIONS
from .flow import SafetySteps
from .shell import Shell
from .tools import file_tools, shell_tools


class WorkspaceFeature(Shell, Feature):
    """The shell is off until an admin switches it on."""

    option_steps = (SafetySteps,)
    actions = ACTIONS

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools that the agent has switched on."""
        tools = file_tools(self.shared) if agent.has_tools("files") else []
        if self.enabled and agent.has_tools("shell"):
            tools += shell_tools(self, agent)
        return Abilities(tools=[offering(*tools)])
