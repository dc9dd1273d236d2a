"""Counts of tokens and turns, their sensors, and the daily budget."""

from homeassistant.const import Platform
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from ..base.feature import Abilities, AgentSettings, Feature, Shared
from ..base.protocols import ApprovalQueue
from .counter import UsageCounter
from .flow import BudgetSteps
from .sensors import usage_sensors


class UsageFeature(UsageCounter, Feature):
    """Follows the `Budget` protocol."""

    option_steps = (BudgetSteps,)

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.shared = shared

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Count the agent's turns."""
        return Abilities(after_turn=[self.after_turn])

    async def add_entities(self, platform: Platform, add: AddConfigEntryEntitiesCallback) -> None:
        """Add the sensors."""
        if platform is Platform.SENSOR:
            queues = self.shared.find(ApprovalQueue)
            add(usage_sensors(self, lambda: sum(queue.waiting_count for queue in queues)))
