"""The one place where the concrete parts are wired together."""

import asyncio
from pathlib import Path

from homeassistant.config_entries import ConfigEntry, ConfigSubentry
from homeassistant.const import CONF_MODEL
from homeassistant.core import HomeAssistant
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers.aiohttp_client import async_get_clientsession
from homeassistant.util.hass_dict import HassKey

from .agent.agent import Agent
from .agent.background import Background
from .agent.encoding import Json
from .agent.own_contexts import OwnContexts
from .agent.request import ChatKey
from .agent.running import RunningTurns
from .approvals.desk import Approvals
from .attachments.reading import AttachmentReader
from .blueprint_copies import BlueprintCopies
from .channels.asking import Asking
from .channels.bots.bots import Bots
from .channels.llm_api import OwnApi
from .channels.mqtt_chat import MqttChat
from .const import (
    CONF_PROMPT_FILE,
    DOMAIN,
    NO_MODEL,
    SUBENTRY_AGENT,
    SUBENTRY_MODEL,
    SUBENTRY_TASK,
)
from .extension import Extension, Surroundings
from .home.index import HomeIndex
from .iot.hub import IotHub
from .knowledge.knowledge import Knowledge
from .ledger.ledger import Ledger
from .mcp_client.servers import McpServers
from .memory.memory import Memory
from .personas import Personas
from .problems import Problems
from .providers import create_model
from .schedule.scheduler import Scheduler
from .search.engine import SearchEngine
from .skills.library import SkillLibrary
from .skills.suggestions import Suggestions
from .store.chats import ChatStore
from .store.database import Database
from .store.receipts import ReceiptStore
from .store.requests import RequestStore
from .store.traces import TraceStore
from .tools.devices import DeviceTools
from .usage.tally import Tally
from .user_files.prompts import PromptFiles
from .watched_model import WatchedModel
from .workspace.shell import Shell

type AchaiConfigEntry = ConfigEntry[Runtime]

_KEPT: HassKey[Json] = HassKey(f"{DOMAIN}_kept")


class Runtime:
    """Everything that lives while the entry is loaded."""

    def __init__(self, hass: HomeAssistant, entry: AchaiConfigEntry) -> None:
        self._hass = hass
        folder = Path(hass.config.path(DOMAIN))
        self._database = Database(folder / "achai.db")
        self._problems = Problems(hass)
        self._kept = hass.data.pop(_KEPT, {})
        around = Surroundings(hass, entry, folder, self._database, self._problems, self._kept)
        self.iot, self.mcp, self.skills = IotHub(around), McpServers(around), SkillLibrary(around)
        self._background, self._search = Background(), SearchEngine(around)
        self.memory = Memory(around, self._search, self._background)
        self.knowledge = Knowledge(around, self._search)
        self._receipts = ReceiptStore(self._database)
        self.index = HomeIndex(hass)
        self.chats = ChatStore(self._database)
        self.traces = TraceStore(self._database)
        self.suggestions = Suggestions(around, self.skills, self.index)
        self.running = RunningTurns()
        self.tally, self.attachments = Tally(around), AttachmentReader(around)
        session = async_get_clientsession(hass)
        self._models = {
            sub.subentry_id: WatchedModel(around, sub, create_model(session, sub.data), self.tally)
            for sub in entry.get_subentries_of_type(SUBENTRY_MODEL)
        }
        agents = entry.get_subentries_of_type(SUBENTRY_AGENT)
        self._subentries = {sub.subentry_id: sub for sub in agents}
        self.agents: dict[str, Agent] = {}
        self.tasks: dict[str, Agent] = {}
        """The agents of AI Task entities."""
        self._everyone: dict[str, Agent] = {}
        own_contexts = self._kept.setdefault("own_contexts", OwnContexts())
        self.approvals = Approvals(
            around,
            self._receipts,
            self._everyone,
            own_contexts,
            self._tell_soon,
            self._group_has_memory,
        )
        self.ledger = Ledger(around, self._receipts)
        self.scheduler = Scheduler(around, self.agents, self.iot.broker, self._tell)
        self.shell = Shell(around, self.skills)
        files = {name for sub in agents if (name := sub.data.get(CONF_PROMPT_FILE))}
        texts = self._kept.setdefault("prompts", {})
        prompts = PromptFiles(hass, folder, self._problems, files, texts)
        personas = Personas(
            around=around,
            chats=self.chats,
            receipts=self._receipts,
            own_contexts=own_contexts,
            running=self.running,
            background=self._background,
            models=self._models,
            prompts=prompts,
            index=self.index,
            devices=DeviceTools(self.index),
            iot=self.iot,
            mcp=self.mcp,
            skills=self.skills,
            suggestions=self.suggestions,
            memory=self.memory,
            knowledge=self.knowledge,
            scheduler=self.scheduler,
            shell=self.shell,
            tally=self.tally,
        )
        self.agents.update((sub.subentry_id, personas.agent(sub)) for sub in agents)
        tasks = entry.get_subentries_of_type(SUBENTRY_TASK)
        self.tasks.update((sub.subentry_id, personas.task_agent(sub)) for sub in tasks)
        self._everyone.update(self.agents | self.tasks | {DOMAIN: personas.api_agent()})
        self.asking = Asking(hass, self.agents, RequestStore(self._database), self.attachments)
        mqtt_chat = MqttChat(around, self.iot.broker, self.asking.ask)
        self.bots = Bots(around, self.asking, self.running, self.approvals)
        self._extensions: list[Extension] = [self.tally, self._search, self.memory, self.knowledge]
        self._extensions += [self.iot, self.mcp, self.skills, self.shell, prompts]
        self._extensions += [self.ledger, self.bots, self.approvals, self.scheduler, mqtt_chat]
        self._extensions += [BlueprintCopies(around), OwnApi(around, self._everyone[DOMAIN])]
        self._agents_without_their_model = [
            sub.subentry_id
            for sub in agents
            if (sub.data.get(CONF_MODEL) or NO_MODEL) not in (NO_MODEL, *self._models)
        ]

    async def start(self) -> None:
        """Open the database and read the home."""
        await self._database.open()
        await self._receipts.recover()
        await self.index.start()
        for extension in self._extensions:
            await extension.start()
        for agent in self._agents_without_their_model:
            ir.async_create_issue(
                self._hass,
                DOMAIN,
                f"missing_model_{agent}",
                is_fixable=False,
                severity=ir.IssueSeverity.WARNING,
                translation_key="missing_model",
                translation_placeholders={"agent": self._subentries[agent].title},
            )

    async def stop(self) -> None:
        """End the running turns, and let go of everything."""
        await self.bots.stop()  # Or they would start new turns.
        await self.running.stop(lambda _: True)
        await asyncio.gather(*(agent.compressor.stop() for agent in self.agents.values()))
        for extension in reversed(self._extensions):
            await extension.stop()
        self._problems.clear()
        self.index.stop()
        await self._database.close()
        for model in self._models.values():
            model.clear_repair()
        for agent in self._agents_without_their_model:
            ir.async_delete_issue(self._hass, DOMAIN, f"missing_model_{agent}")

    @property
    def handed_over(self) -> bool:
        """Return whether another runtime is about to follow."""
        return self._hass.data.get(_KEPT) is self._kept

    def hand_over(self) -> None:
        """Leave for the next runtime what should outlast a change of options."""
        self._hass.data[_KEPT] = self._kept

    async def reload(self) -> list[str]:
        """Read the users' files again, and return what did not load."""
        await asyncio.gather(*(extension.reload() for extension in self._extensions))
        return self._problems.texts()

    def status(self) -> Json:
        """Return the response of `achai.status`."""
        return {
            "models": [{"name": m.title, "state": m.state} for m in self._models.values()],
            "agents": [
                {"name": sub.title, "model": self._model_title(sub)}
                for sub in self._subentries.values()
            ],
            "entities": len(self.index),
            "running_turns": len(self.running),
            **{key: value for part in self._extensions for key, value in part.status().items()},
        }

    async def _tell(self, chat: ChatKey, text: str) -> bool:
        return await self.bots.tell(chat, text)

    def _tell_soon(self, chat: ChatKey, text: str) -> None:
        self.bots.tell_soon(chat, text)

    def _group_has_memory(self, chat: ChatKey) -> bool:
        return self.bots.group_has_memory(chat)

    def _model_title(self, agent: ConfigSubentry) -> str | None:
        model = self._models.get(agent.data.get(CONF_MODEL) or next(iter(self._models), ""))
        return model.title if model else None
