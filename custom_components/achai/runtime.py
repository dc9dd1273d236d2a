"""The one list of features, and all that lives while the entry is loaded."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from homeassistant.config_entries import ConfigEntry, ConfigSubentry
from homeassistant.const import CONF_MODEL, EVENT_CORE_CONFIG_UPDATE, Platform
from homeassistant.core import Event, HomeAssistant, callback
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers.aiohttp_client import async_get_clientsession
from homeassistant.helpers.entity_platform import (
    AddConfigEntryEntitiesCallback,
    async_get_current_platform,
)

from .agent.agent import Agent
from .agent.encoding import Json
from .agent.gate import OwnContexts
from .agent.running import Background, RunningTurns
from .agents import AgentFactory, report_deleted_models
from .attachments.reading import AttachmentReader
from .channels.bots import BotsChannel
from .channels.chats import ChatsChannel
from .channels.llm_api import LlmApiChannel
from .const import (
    CONF_PROMPT_FILE,
    DOMAIN,
    SUBENTRY_AGENT,
    SUBENTRY_MODEL,
    SUBENTRY_TASK,
)
from .environment import Environment
from .features.approvals import ApprovalsFeature
from .features.base.asking import Asking
from .features.base.feature import KEPT, Feature, Shared
from .features.base.protocols import ChatPlatform
from .features.blueprints import BlueprintsFeature
from .features.calculator import CalculatorFeature
from .features.calendar import CalendarFeature
from .features.clock import ClockFeature
from .features.delivery import DeliveryFeature
from .features.devices import DevicesFeature
from .features.history import HistoryFeature
from .features.knowledge import KnowledgeFeature
from .features.levels import LevelsFeature
from .features.lists import ListsFeature
from .features.mcp import McpFeature
from .features.memory import MemoryFeature
from .features.mqtt import MqttFeature
from .features.names import NamesFeature
from .features.pictures import PicturesFeature
from .features.receipts import ReceiptsFeature
from .features.rules import RulesFeature
from .features.schedule import ScheduleFeature
from .features.skills import SkillsFeature
from .features.undo import UndoFeature
from .features.usage import UsageFeature
from .features.workspace import WorkspaceFeature
from .files.prompts import PromptFiles
from .ha_compat.profile import follow_settings
from .home.index import HomeIndex
from .language.loading import async_load_home
from .problems import Problems
from .providers import create_model
from .providers.watched import Budget, WatchedModel
from .search.engine import SearchEngine
from .store.chats import ChatStore
from .store.database import Database
from .store.receipts import ReceiptStore, RequestStore

# They start in this order, and their reflexes get a sentence in this order. A model is shown their
# tools and context from the bottom up, so the home comes first there.
FEATURES: tuple[type[Feature], ...] = (
    UsageFeature,
    CalculatorFeature,
    ClockFeature,
    PicturesFeature,
    McpFeature,
    SkillsFeature,
    WorkspaceFeature,
    KnowledgeFeature,
    MemoryFeature,
    MqttFeature,
    LevelsFeature,
    ReceiptsFeature,  # Those after it may act on what they find in the database.
    BotsChannel,
    ChatsChannel,
    LlmApiChannel,
    DeliveryFeature,
    ApprovalsFeature,
    BlueprintsFeature,
    ScheduleFeature,
    UndoFeature,
    RulesFeature,  # "Remind me when I get home" is a reminder before it is a rule.
    HistoryFeature,
    NamesFeature,
    ListsFeature,
    DevicesFeature,
    CalendarFeature,  # "Where is Tom?" is about a person before it is about an event.
)

type AchaiConfigEntry = ConfigEntry[Runtime]


class Runtime:
    """Makes the shared parts, the features and the agents, and starts and stops them."""

    def __init__(self, hass: HomeAssistant, entry: AchaiConfigEntry) -> None:
        self._repairs: list[str] = []
        self.shared = shared = _make_shared(hass, entry)
        self._settings = _settings_of(entry)
        shared.features.extend(feature(shared) for feature in FEATURES)
        session, budgets = async_get_clientsession(hass), shared.find(Budget)
        self._models = {
            sub.subentry_id: WatchedModel(shared, sub, create_model(session, sub.data), budgets)
            for sub in entry.get_subentries_of_type(SUBENTRY_MODEL)
        }
        self._subentries = agents = entry.get_subentries_of_type(SUBENTRY_AGENT)
        files = {name for sub in agents if (name := sub.data.get(CONF_PROMPT_FILE))}
        texts = shared.kept.setdefault("prompts", {})
        self._prompts = PromptFiles(hass, shared.folder, shared.problems, files, texts)
        factory = AgentFactory(shared, self._models, self._prompts)
        shared.agents.update((sub.subentry_id, factory.agent(sub)) for sub in agents)
        self.tasks: dict[str, Agent] = {
            sub.subentry_id: factory.task_agent(sub)
            for sub in entry.get_subentries_of_type(SUBENTRY_TASK)
        }
        """The agents of AI Task entities."""
        shared.all_agents.update(shared.agents | self.tasks | {DOMAIN: factory.api_agent()})
        self._parts: Sequence[SearchEngine | PromptFiles | Feature] = (
            shared.search,
            self._prompts,
            *shared.features,
        )

    async def start(self) -> None:
        """Open the database, read the home, and start the features."""
        shared = self.shared
        shared.entry.async_on_unload(await follow_settings(shared.hass))
        await async_load_home(language := shared.hass.config.language)

        @callback
        def reload_in_another_language(_: Event) -> None:
            if shared.hass.config.language != language:
                shared.hass.config_entries.async_schedule_reload(shared.entry.entry_id)

        shared.entry.async_on_unload(
            shared.hass.bus.async_listen(EVENT_CORE_CONFIG_UPDATE, reload_in_another_language)
        )
        await shared.database.open()
        await shared.receipts.recover()
        await shared.chats.recover()
        await shared.index.start()
        for part in self._parts:
            await part.start()
        shared.database.is_starting = False  # Also where the receipts feature is left out.
        self._repairs = report_deleted_models(shared.hass, shared.entry)

    async def stop(self) -> None:
        """End the running turns, and let go of everything."""
        shared = self.shared
        for platform in shared.find(ChatPlatform):  # Or they would start new turns.
            await platform.stop()
        await shared.running.stop(lambda _: True)
        await asyncio.gather(*(agent.compressor.stop() for agent in shared.agents.values()))
        for part in reversed(self._parts):
            await part.stop()
        shared.problems.clear()
        shared.index.stop()
        await shared.database.close()
        for model in self._models.values():
            model.clear_repair()
        for issue_id in self._repairs:
            ir.async_delete_issue(shared.hass, DOMAIN, issue_id)

    @property
    def is_restarting(self) -> bool:
        """Return whether another runtime is about to follow."""
        return self.shared.hass.data.get(KEPT) is self.shared.kept

    async def follow_settings(self) -> None:
        """Have the features take in what has changed, or reload the entry if none of them can."""
        if self.is_restarting:  # The next runtime reads the settings anew.
            return
        before, now = self._settings, _settings_of(self.shared.entry)
        changed = {key for key in before.keys() | now.keys() if before.get(key) != now.get(key)}
        features = [f for f in self.shared.features if changed.intersection(f.live_settings)]
        if changed.difference(*(feature.live_settings for feature in features)):
            self.shared.restart()
            return
        self._settings = now
        await asyncio.gather(*(feature.follow_settings() for feature in features))
        if changed:
            self._forget_tools()

    async def reload(self) -> list[str]:
        """Read the users' files again, and return what did not load."""
        await asyncio.gather(*(part.reload() for part in self._parts))
        self._forget_tools()
        return self.shared.problems.texts()

    def status(self) -> Json:
        """Return the response of `achai.status`."""
        return {
            "models": [{"name": m.title, "state": m.state} for m in self._models.values()],
            "agents": [
                {"name": sub.title, "model": self._model_title(sub)} for sub in self._subentries
            ],
            "entities": len(self.shared.index),
            "running_turns": len(self.shared.running),
            **{key: value for part in self._parts for key, value in part.status().items()},
        }

    def _forget_tools(self) -> None:
        for model in self._models.values():
            model.forget_tools()

    def _model_title(self, agent: ConfigSubentry) -> str | None:
        model = self._models.get(agent.data.get(CONF_MODEL, ""))
        return model.title if model else None


async def async_setup_features_platform(
    hass: HomeAssistant, entry: AchaiConfigEntry, add: AddConfigEntryEntitiesCallback
) -> None:
    """Let each feature add its entities of the platform that is being set up."""
    platform = Platform(async_get_current_platform().domain)
    for feature in entry.runtime_data.shared.features:
        await feature.add_entities(platform, add)


def _settings_of(entry: ConfigEntry) -> Json:
    """Return the options by key, and the subentries by type. An empty option counts as none."""
    settings = {key: value for key, value in entry.options.items() if value not in ("", [], {})}
    for sub in entry.subentries.values():
        settings.setdefault(sub.subentry_type, []).append((sub.subentry_id, sub.title, sub.data))
    return settings | {"data": entry.data}


def _make_shared(hass: HomeAssistant, entry: AchaiConfigEntry) -> Shared:
    folder = Path(hass.config.path(DOMAIN))
    env = Environment(
        hass=hass,
        entry=entry,
        folder=folder,
        database=Database(folder / "achai.db"),
        problems=Problems(hass),
        kept=hass.data.pop(KEPT, {}),
    )
    agents: dict[str, Agent] = {}
    return Shared(
        **vars(env),
        index=HomeIndex(hass),
        search=SearchEngine(env),
        chats=ChatStore(env.database),
        receipts=ReceiptStore(env.database),
        running=RunningTurns(),
        background=Background(),
        own_contexts=env.kept.setdefault("own_contexts", OwnContexts()),
        asking=Asking(hass, agents, RequestStore(env.database), AttachmentReader(env)),
        agents=agents,
    )
