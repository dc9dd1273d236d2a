"""Put agents together from their settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from homeassistant.config_entries import ConfigSubentry
from homeassistant.const import CONF_LLM_HASS_API, CONF_MODEL, CONF_PROMPT
from homeassistant.helpers import llm

from .agent.agent import Agent
from .agent.background import Background
from .agent.compression import Compressor
from .agent.context import ContextSource
from .agent.fallback import WithFallback
from .agent.gate import Gate
from .agent.instructions import Instructions
from .agent.model import Model
from .agent.own_contexts import OwnContexts
from .agent.policy import Policy
from .agent.reflex import Reflex
from .agent.request import Request
from .agent.running import RunningTurns
from .agent.toolbox import Offer, ToolSource
from .agent.turn import Turn
from .api import REGISTERED
from .attachments.attached import Attached
from .attachments.looking import describe, seeing
from .const import (
    CONF_CONTEXT_TOKENS,
    CONF_FALLBACK_MODEL,
    CONF_KNOWLEDGE_BASES,
    CONF_MAX_ROUNDS,
    CONF_MEMORY,
    CONF_PROMPT_FILE,
    CONF_READ_ONLY,
    CONF_REFLEXES,
    CONF_SERVERS,
    CONF_SKILLS,
    CONF_SUMMARY_MODE,
    CONF_SUMMARY_MODEL,
    CONF_TOOLS,
    CONF_VISION_MODEL,
    DEFAULT_MAX_ROUNDS,
    DEFAULT_PROMPT,
    DOMAIN,
    NO_MODEL,
    SUMMARY_MODES,
    TASK_PROMPT,
    TOOL_GROUPS,
)
from .extension import Surroundings
from .home.brief import Brief
from .home.index import HomeIndex
from .iot.hub import IotHub
from .knowledge.knowledge import Knowledge
from .mcp_client.servers import McpServers
from .memory.agent_memory import AgentMemory
from .memory.memory import Memory
from .reflex.parser import Parser
from .reflex.strict import StrictSentences
from .schedule.scheduler import Scheduler
from .schedule.sentences import ScheduleSentences
from .skills.chosen import ChosenSkills
from .skills.library import SkillLibrary
from .skills.suggestions import Suggestions
from .store.chats import ChatStore
from .store.receipts import ReceiptStore
from .tools.calculator import calculate
from .tools.clock import now
from .tools.devices import DeviceTools
from .tools.files import FileTools
from .tools.intents import IntentTools
from .tools.iot import IotTools
from .tools.knowledge import KnowledgeTools
from .tools.llm_apis import ApiTools, GivenApis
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
from .user_files.prompts import PromptFiles
from .workspace.shell import Shell

type Settings = Mapping[str, Any]


def apis_of(subentry: ConfigSubentry) -> list[str]:
    """Return the ids of the LLM APIs that an agent has. Achai's own is never among them."""
    chosen = subentry.data.get(CONF_LLM_HASS_API, llm.LLM_API_ASSIST)
    return [api for api in ([chosen] if isinstance(chosen, str) else chosen or ()) if api != DOMAIN]


@dataclass(frozen=True, kw_only=True)
class Personas:
    """The parts that all agents share."""

    around: Surroundings
    chats: ChatStore
    receipts: ReceiptStore
    own_contexts: OwnContexts
    running: RunningTurns
    background: Background
    models: Mapping[str, Model]
    prompts: PromptFiles
    index: HomeIndex
    devices: DeviceTools
    iot: IotHub
    mcp: McpServers
    skills: SkillLibrary
    suggestions: Suggestions
    memory: Memory
    knowledge: Knowledge
    scheduler: Scheduler
    shell: Shell
    tally: Tally

    def agent(self, subentry: ConfigSubentry) -> Agent:
        """Return the agent of a `conversation` subentry."""
        hass, settings, apis = self.around.hass, subentry.data, apis_of(subentry)
        model = self._model(settings)
        summary_model = self.models.get(settings.get(CONF_SUMMARY_MODEL, ""), model)
        mode = settings.get(CONF_SUMMARY_MODE, SUMMARY_MODES[0])
        skills = ChosenSkills(self.skills, settings.get(CONF_SKILLS), self.index)
        home = self.index if llm.LLM_API_ASSIST in apis else None
        context: list[ContextSource] = [Instructions(hass, self._prompt(settings))]
        reflexes: list[Reflex] = [skills.match]
        after_turn: list[Callable[[Turn], None]] = [self.tally.after_turn]
        after_turn.append(self.suggestions.after_turn)
        if "schedules" in settings.get(CONF_TOOLS, TOOL_GROUPS):
            reflexes.append(ScheduleSentences(self.scheduler, home))
        reflexes.append(UndoSentences())
        if home is not None:
            context.append(Brief(home))
            reflexes += [Parser(home), StrictSentences(hass, home)]
        context.append(skills)
        if settings.get(CONF_MEMORY, True):
            memory = AgentMemory(self.memory, subentry.subentry_id, summary_model)
            context.append(memory)
            reflexes.insert(1, memory.match)
            after_turn.append(memory.after_turn)
        tools = self._tools(settings, model, home, skills)
        return replace(
            self._bare(subentry.subentry_id, settings, model),
            reflexes=reflexes if settings.get(CONF_REFLEXES, True) else [],
            context=[*context, Attached(model, self._vision_model(settings))],
            tools=[*tools, *(ApiTools(hass, api_id) for api_id in apis)],
            compressor=Compressor(self.chats, self.background, summary_model, mode),
            after_turn=after_turn,
        )

    def task_agent(self, subentry: ConfigSubentry) -> Agent:
        """Return the agent of an AI Task entity, whose only tools are those that a task brings."""
        hass, settings = self.around.hass, subentry.data
        model = self._model(settings)
        instructions = Instructions(hass, lambda: TASK_PROMPT)
        context = (instructions, Attached(model, self._vision_model(settings)))
        assist = (self.devices, IntentTools(hass, self.index))
        tools = [GivenApis(hass, {llm.LLM_API_ASSIST: assist, DOMAIN: self.api_agent().tools})]
        bare = self._bare(subentry.subentry_id, settings, model)
        return replace(bare, context=context, tools=tools)

    def api_agent(self) -> Agent:
        """Return the agent that makes the calls of Achai's LLM API. It has no model."""
        skills = ChosenSkills(self.skills, None, self.index)
        tools: list[ToolSource] = [MemoryTools(self.memory), KnowledgeTools(self.knowledge, None)]
        tools += [SkillTools(skills), IotTools(self.iot, self.index)]
        return replace(self._bare(DOMAIN, {}, None), context=[skills], tools=tools)

    def _bare(self, id_: str, settings: Settings, model: Model | None) -> Agent:
        policy = Policy(self.around.entry, settings.get(CONF_READ_ONLY, False))
        return Agent(
            hass=self.around.hass,
            id=id_,
            chats=self.chats,
            gate=Gate(self.around.hass, self.receipts, policy, self.own_contexts),
            running=self.running,
            model=model,
            context_tokens=int(settings.get(CONF_CONTEXT_TOKENS) or 0),
            max_rounds=int(settings.get(CONF_MAX_ROUNDS, DEFAULT_MAX_ROUNDS)),
            reflexes=(),
            context=(),
            tools=(),
            background=self.background,
            compressor=Compressor(self.chats, self.background, None, "disabled"),
            after_turn=(),
        )

    def _model(self, settings: Settings) -> Model | None:
        if (chosen := settings.get(CONF_MODEL) or next(iter(self.models), "")) == NO_MODEL:
            return None
        first = self.models.get(chosen)
        second = self.models.get(settings.get(CONF_FALLBACK_MODEL, ""))
        if first and second and first is not second:
            eyes = seeing(self._vision_model(settings))
            return WithFallback(first, second, partial(describe, eyes) if eyes else None)
        return first or second

    def _vision_model(self, settings: Settings) -> Model | None:
        return self.models.get(settings.get(CONF_VISION_MODEL, ""))

    def _prompt(self, settings: Settings) -> Callable[[], str]:
        typed: str = settings.get(CONF_PROMPT, DEFAULT_PROMPT)
        return lambda: self.prompts.texts.get(settings.get(CONF_PROMPT_FILE, ""), typed)

    def _tools(
        self, settings: Settings, model: Model | None, home: HomeIndex | None, skills: ChosenSkills
    ) -> list[ToolSource]:
        around, groups = self.around, settings.get(CONF_TOOLS, TOOL_GROUPS)
        # Each with its group, if it can be switched off. Reflexes find devices soonest.
        sources: list[tuple[ToolSource, str | None]] = []
        undo = UndoTools(around, home)
        if home is not None:
            assist = (self.devices, IntentTools(around.hass, home))
            sources += [(undo.watching(source, self.scheduler), None) for source in assist]
            sources += [(OverTimeTools(home), "history"), (IotTools(self.iot, home), "iot")]
        sources.append((undo, None))
        if settings.get(CONF_MEMORY, True):
            sources.append((MemoryTools(self.memory), None))
        sources += [
            (KnowledgeTools(self.knowledge, settings.get(CONF_KNOWLEDGE_BASES)), None),
            (ScheduleTools(self.scheduler), "schedules"),
            (FileTools(around), "files"),
            (ShellTools(self.shell, skills), "shell"),
            (SkillTools(skills), None),
            (McpTools(self.mcp, settings.get(CONF_SERVERS)), None),
            (PictureTools(around, home, model, self._vision_model(settings)), "pictures"),
            (_plain_tools, None),
            (self._registered_tools, "registered"),
        ]
        return [source for source, group in sources if group is None or group in groups]

    async def _registered_tools(self, _: Request) -> Offer:
        return Offer([*self.around.hass.data.get(REGISTERED, {}).values()])


async def _plain_tools(_: Request) -> Offer:
    return Offer([calculate, now, search])
