"""What a feature is, what it is given, and what it can give an agent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from homeassistant.config_entries import ConfigEntry, ConfigSubentryFlow
from homeassistant.const import Platform
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback
from homeassistant.util.hass_dict import HassKey

from ...agent.agent import Agent
from ...agent.context import ContextSource
from ...agent.encoding import Json
from ...agent.gate import OwnContexts
from ...agent.model import Model
from ...agent.running import Background, RunningTurns
from ...agent.toolbox import ToolSource
from ...agent.turn import Citer, Reflex, Turn
from ...const import CONF_TOOLS, DOMAIN, TOOL_GROUPS
from ...environment import Environment
from ...home.index import HomeIndex
from ...search.engine import SearchEngine
from ...store.chats import ChatStore
from ...store.receipts import ReceiptStore
from .asking import Asking

if TYPE_CHECKING:
    from homeassistant.components.repairs import RepairsFlow

    from .actions import Action
    from .flow import OptionSteps
    from .websocket import Command

KEPT: HassKey[Json] = HassKey(f"{DOMAIN}_kept")
"""Where `Environment.kept`, the data that survives a reload, is held between two runs."""


@dataclass(frozen=True, kw_only=True)
class Shared(Environment):
    """The parts that all features share."""

    index: HomeIndex
    search: SearchEngine
    chats: ChatStore
    receipts: ReceiptStore
    running: RunningTurns
    background: Background
    own_contexts: OwnContexts
    asking: Asking
    """Builds a request from the fields of `achai.ask`, and runs it."""
    agents: dict[str, Agent]
    """The conversation agents by subentry id. It is filled once all features exist."""
    all_agents: dict[str, Agent] = field(default_factory=dict)
    """The conversation agents, those of AI Task entities, and the one behind Achai's LLM API."""
    features: list[Feature] = field(default_factory=list)

    def find[T](self, kind: Callable[..., T]) -> list[T]:
        """Return the features that follow one of the protocols in `protocols.py`."""
        assert isinstance(kind, type)
        return [feature for feature in self.features if isinstance(feature, kind)]  # type: ignore[misc]

    def get[T](self, kind: Callable[..., T]) -> T:
        """Return the running feature of this class."""
        return self.find(kind)[0]

    def restart(self) -> None:
        """Have HA reload the entry, and hand `kept` over to the next run."""
        self.hass.data[KEPT] = self.kept
        self.hass.config_entries.async_schedule_reload(self.entry.entry_id)


def shared_of(entry: ConfigEntry) -> Shared:
    """Return the shared parts of a loaded entry."""
    shared: Shared = entry.runtime_data.shared
    return shared


@dataclass(frozen=True, kw_only=True)
class AgentSettings:
    """What a feature needs to know of the agent that is being put together."""

    id: str
    data: Mapping[str, Any]
    home: HomeIndex | None = None
    """None if the agent may not control the home."""
    model: Model | None = None
    summary_model: Model | None = None
    vision_model: Model | None = None

    def has_tools(self, group: str) -> bool:
        """Return whether a group of tools is switched on."""
        return group in self.data.get(CONF_TOOLS, TOOL_GROUPS)


@dataclass(frozen=True, kw_only=True)
class Abilities:
    """What one feature gives one agent."""

    tools: Sequence[ToolSource] = ()
    reflexes: Mapping[str, Reflex] = field(default_factory=dict)
    """By name. Traces store these names, so they must never change."""
    context: Mapping[str, ContextSource] = field(default_factory=dict)
    """By name too. Traces store these names as well."""
    citers: Sequence[Citer] = ()
    after_turn: Sequence[Callable[[Turn], None]] = ()


class Feature(Protocol):
    """One folder of `features/` or `channels/`. It overrides only what it needs.

    It reports what does not load to `Problems`, and never raises for it.
    """

    actions: ClassVar[Sequence[Action[Any]]] = ()
    commands: ClassVar[Sequence[Command]] = ()
    option_steps: ClassVar[Sequence[type[OptionSteps]]] = ()
    subentry_flows: ClassVar[Mapping[str, type[ConfigSubentryFlow]]] = {}
    repair_flows: ClassVar[Mapping[str, Callable[[str], RepairsFlow]]] = {}
    """If a repair issue's `data` has one of these keys, its flow is `factory(data[key])`."""
    live_settings: ClassVar[Sequence[str]] = ()
    """The options and subentry types that `follow_settings` takes in. Others reload the entry."""

    shared: Shared

    def __init__(self, shared: Shared) -> None:
        """Make it. Other features may not exist yet."""
        self.shared = shared

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Return what it gives a conversation agent."""
        return Abilities()

    def api_abilities(self, api_id: str) -> Abilities:
        """Return what it gives one of HA's LLM APIs: Achai's own, or Assist's in an AI Task."""
        return Abilities()

    async def add_entities(self, platform: Platform, add: AddConfigEntryEntitiesCallback) -> None:
        """Add its entities of the platform that is being set up."""

    async def start(self) -> None:
        """Load settings and users' files. Leave network work to a background task."""

    async def reload(self) -> None:
        """Read the users' files again, and return once each has been tried."""

    async def follow_settings(self) -> None:
        """Take in a change of its `live_settings`, while turns go on."""

    async def stop(self) -> None:
        """Release all resources. It may be called twice, or without `start`."""

    def status(self) -> Json:
        """Return its keys of `achai.status`."""
        return {}
