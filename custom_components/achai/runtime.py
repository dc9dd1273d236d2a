"""The one place where the concrete parts are wired together."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from homeassistant.config_entries import ConfigEntry, ConfigSubentry
from homeassistant.const import CONF_LLM_HASS_API, CONF_MODEL, CONF_PROMPT
from homeassistant.core import HomeAssistant
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers import llm
from homeassistant.helpers.aiohttp_client import async_get_clientsession
from homeassistant.util.hass_dict import HassKey

from .agent.agent import Agent
from .agent.background import Background
from .agent.compression import Compressor
from .agent.context import ContextSource
from .agent.encoding import Json
from .agent.gate import Gate
from .agent.instructions import Instructions
from .agent.policy import Policy
from .agent.reflex import Reflex
from .agent.request import Request
from .agent.running import RunningTurns
from .agent.toolbox import Offer, ToolSource
from .agent.turn import Turn
from .api import REGISTERED
from .approvals.desk import Approvals
from .attachments.attached import Attached
from .attachments.reading import AttachmentReader
from .blueprint_copies import BlueprintCopies
from .channels.asking import Asking
from .channels.llm_api import OwnApi
from .channels.mqtt_chat import MqttChat
from .const import (
    CONF_CONTEXT_TOKENS,
    CONF_KNOWLEDGE_BASES,
    CONF_MAX_ROUNDS,
    CONF_MEMORY,
    CONF_READ_ONLY,
    CONF_REFLEXES,
    CONF_SKILLS,
    CONF_SUMMARY_MODE,
    CONF_SUMMARY_MODEL,
    CONF_VISION_MODEL,
    DEFAULT_MAX_ROUNDS,
    DEFAULT_PROMPT,
    DOMAIN,
    NO_MODEL,
    SUBENTRY_AGENT,
    SUBENTRY_MODEL,
    SUBENTRY_TASK,
    SUMMARY_MODES,
    TASK_PROMPT,
)
from .extension import Extension, Surroundings
from .home.brief import Brief
from .home.index import HomeIndex
from .iot.hub import IotHub
from .knowledge.knowledge import Knowledge
from .ledger.ledger import Ledger
from .mcp_client.servers import McpServers
from .memory.agent_memory import AgentMemory
from .memory.memory import Memory
from .problems import Problems
from .providers import create_model
from .reflex.parser import Parser
from .reflex.strict import StrictSentences
from .schedule.scheduler import Scheduler
from .schedule.sentences import ScheduleSentences
from .search.engine import SearchEngine
from .skills.chosen import ChosenSkills
from .skills.library import SkillLibrary
from .store.chats import ChatStore
from .store.database import Database
from .store.receipts import ReceiptStore
from .store.requests import RequestStore
from .tools.calculator import calculate
from .tools.clock import now
from .tools.devices import DeviceTools
from .tools.files import FileTools
from .tools.intents import IntentTools
from .tools.iot import IotTools
from .tools.knowledge import KnowledgeTools
from .tools.llm_apis import ApiTools
from .tools.mcp import McpTools
from .tools.memory import MemoryTools
from .tools.over_time import OverTimeTools
from .tools.pictures import PictureTools
from .tools.schedule import ScheduleTools
from .tools.search import search
from .tools.shell import ShellTools
from .tools.skills import SkillTools
from .tools.undo import UndoTools
from .undo.sentences import UndoSentences
from .usage.tally import Tally
from .watched_model import WatchedModel
from .workspace.shell import Shell

type AchaiConfigEntry = ConfigEntry[Runtime]

_KEPT: HassKey[Json] = HassKey(f"{DOMAIN}_kept")


def apis_of(subentry: ConfigSubentry) -> list[str]:
    """Return the ids of the LLM APIs that an agent has."""
    chosen = subentry.data.get(CONF_LLM_HASS_API, llm.LLM_API_ASSIST)
    return [chosen] if isinstance(chosen, str) else list(chosen or ())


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
        self._index = HomeIndex(hass)
        self._devices = DeviceTools(self._index)
        self.chats = ChatStore(self._database)
        self.running = RunningTurns()
        self.tally, self.attachments = Tally(around), AttachmentReader(around)
        session = async_get_clientsession(hass)
        self._models = {
            sub.subentry_id: WatchedModel(around, sub, create_model(session, sub.data), self.tally)
            for sub in entry.get_subentries_of_type(SUBENTRY_MODEL)
        }
        agents = entry.get_subentries_of_type(SUBENTRY_AGENT)
        self._titles = {sub.subentry_id: sub.title for sub in agents}
        self.agents: dict[str, Agent] = {}
        self.tasks: dict[str, Agent] = {}
        """The agents of AI Task entities."""
        self._everyone: dict[str, Agent] = {}
        self.approvals = Approvals(around, self._receipts, self._everyone)
        self.ledger = Ledger(around, self._receipts)
        self.scheduler = Scheduler(around, self.agents, self.iot.broker)
        self.shell = Shell(around, self.skills)
        self.agents.update((sub.subentry_id, self._agent(sub, around)) for sub in agents)
        tasks = entry.get_subentries_of_type(SUBENTRY_TASK)
        self.tasks.update((sub.subentry_id, self._task_agent(sub, around)) for sub in tasks)
        self._everyone.update(self.agents | self.tasks)
        self.asking = Asking(hass, self.agents, RequestStore(self._database), self.attachments)
        mqtt_chat = MqttChat(around, self.iot.broker, self.asking.ask)
        self._extensions: list[Extension] = [self.tally, self._search, self.memory, self.knowledge]
        self._extensions += [self.iot, self.mcp, self.skills, self.shell]
        self._extensions += [self.ledger, self.approvals, self.scheduler, mqtt_chat]
        self._extensions += [BlueprintCopies(around), OwnApi(around, self._api_agent(around))]
        self._agents_without_their_model = [
            sub.subentry_id
            for sub in agents
            if (sub.data.get(CONF_MODEL) or NO_MODEL) not in (NO_MODEL, *self._models)
        ]

    async def start(self) -> None:
        """Open the database and read the home."""
        await self._database.open()
        await self._receipts.recover()
        await self._index.start()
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
                translation_placeholders={"agent": self._titles[agent]},
            )

    async def stop(self) -> None:
        """End the running turns, and let go of everything."""
        await self.running.stop(lambda _: True)
        await asyncio.gather(*(agent.compressor.stop() for agent in self.agents.values()))
        for extension in reversed(self._extensions):
            await extension.stop()
        self._problems.clear()
        self._index.stop()
        await self._database.close()
        for model in self._models.values():
            model.clear_repair()
        for agent in self._agents_without_their_model:
            ir.async_delete_issue(self._hass, DOMAIN, f"missing_model_{agent}")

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
                {"name": self._titles[id_], "model": getattr(agent.model, "title", None)}
                for id_, agent in self.agents.items()
            ],
            "entities": len(self._index),
            "running_turns": len(self.running),
            **{key: value for part in self._extensions for key, value in part.status().items()},
        }

    def _agent(self, subentry: ConfigSubentry, around: Surroundings) -> Agent:
        hass, settings, apis = self._hass, subentry.data, apis_of(subentry)
        context: list[ContextSource] = [
            Instructions(hass, settings.get(CONF_PROMPT, DEFAULT_PROMPT))
        ]
        model = self._models.get(settings.get(CONF_MODEL) or next(iter(self._models), ""))
        summary_model = self._models.get(settings.get(CONF_SUMMARY_MODEL, ""), model)
        mode = settings.get(CONF_SUMMARY_MODE, SUMMARY_MODES[0])
        vision_model = self._models.get(settings.get(CONF_VISION_MODEL, ""))
        after_turn: list[Callable[[Turn], None]] = [self.tally.after_turn]
        tools: list[ToolSource] = []
        skills = ChosenSkills(self.skills, settings.get(CONF_SKILLS), self._index)
        index = self._index if llm.LLM_API_ASSIST in apis else None
        reflexes: list[Reflex] = [skills.match, ScheduleSentences(self.scheduler, index)]
        if llm.LLM_API_ASSIST in apis:
            context.append(Brief(self._index))
            tools += [self._devices, IntentTools(hass, self._index), OverTimeTools(self._index)]
            tools += [IotTools(self.iot, self._index), UndoTools(around, self._index)]
            reflexes += [UndoSentences(), Parser(self._index), StrictSentences(hass, self._index)]
        context.append(skills)
        if settings.get(CONF_MEMORY, True):
            memory = AgentMemory(self.memory, subentry.subentry_id, summary_model)
            context.append(memory)
            reflexes.insert(1, memory.match)
            tools.append(MemoryTools(self.memory))
            after_turn.append(memory.after_turn)
        tools.append(KnowledgeTools(self.knowledge, settings.get(CONF_KNOWLEDGE_BASES)))
        tools += [ScheduleTools(self.scheduler), FileTools(around), ShellTools(self.shell, skills)]
        tools += [SkillTools(skills), McpTools(self.mcp)]
        tools.append(PictureTools(around, index, model, vision_model))
        context.append(Attached(model, vision_model))
        tools += [self._plain_tools, *(ApiTools(hass, api_id) for api_id in apis)]
        policy = Policy(around.entry.options, settings.get(CONF_READ_ONLY, False))
        return Agent(
            hass=hass,
            id=subentry.subentry_id,
            chats=self.chats,
            gate=Gate(hass, self._receipts, policy),
            running=self.running,
            model=model,
            context_tokens=int(settings.get(CONF_CONTEXT_TOKENS) or 0),
            max_rounds=int(settings.get(CONF_MAX_ROUNDS, DEFAULT_MAX_ROUNDS)),
            reflexes=reflexes if settings.get(CONF_REFLEXES, True) else [],
            context=context,
            tools=tools,
            background=self._background,
            compressor=Compressor(self.chats, self._background, summary_model, mode),
            after_turn=after_turn,
        )

    def _task_agent(self, subentry: ConfigSubentry, around: Surroundings) -> Agent:
        full, settings = self._agent(subentry, around), subentry.data
        vision_model = self._models.get(settings.get(CONF_VISION_MODEL, ""))
        context = (Instructions(self._hass, TASK_PROMPT), Attached(full.model, vision_model))
        return replace(full, reflexes=(), context=context, tools=(), after_turn=())

    def _api_agent(self, around: Surroundings) -> Agent:
        skills = ChosenSkills(self.skills, None, self._index)
        tools: list[ToolSource] = [MemoryTools(self.memory), KnowledgeTools(self.knowledge, None)]
        tools += [SkillTools(skills), IotTools(self.iot, self._index)]
        self._everyone[DOMAIN] = agent = Agent(
            hass=self._hass,
            id=DOMAIN,
            chats=self.chats,
            gate=Gate(self._hass, self._receipts, Policy(around.entry.options, False)),
            running=self.running,
            model=None,
            context_tokens=None,
            max_rounds=0,
            reflexes=(),
            context=[skills],
            tools=tools,
            background=self._background,
            compressor=Compressor(self.chats, self._background, None, "disabled"),
            after_turn=(),
        )
        return agent

    async def _plain_tools(self, _: Request) -> Offer:
        return Offer([calculate, now, search, *self._hass.data.get(REGISTERED, {}).values()])
