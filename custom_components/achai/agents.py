"""Build agents from their settings and from what each feature gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from homeassistant.config_entries import ConfigEntry, ConfigSubentry
from homeassistant.const import CONF_LLM_HASS_API, CONF_MODEL, CONF_PROMPT
from homeassistant.core import HomeAssistant
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers import llm

from .agent.agent import Agent
from .agent.compression import Compressor
from .agent.context import Instructions
from .agent.gate import Gate
from .agent.model import Model
from .agent.policy import Policy
from .agent.request import Request
from .agent.tool_search import search
from .agent.toolbox import Offer, offering
from .api import REGISTERED
from .attachments.vision import AttachedPictures, describe, first_with_vision
from .const import (
    CONF_CONTEXT_TOKENS,
    CONF_FALLBACK_MODEL,
    CONF_MAX_ROUNDS,
    CONF_PROMPT_FILE,
    CONF_READ_ONLY,
    CONF_REFLEXES,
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
from .features.base.feature import Abilities, AgentSettings, Shared
from .features.base.protocols import Objector
from .files.prompts import PromptFiles
from .home.llm_apis import ApiTools, GivenApis
from .providers.fallback import WithFallback
from .reflex.doubts import GistReader
from .reflex.inflection import prepare_home

_MODEL_SETTINGS = (CONF_MODEL, CONF_FALLBACK_MODEL, CONF_VISION_MODEL, CONF_SUMMARY_MODEL)


def apis_of(subentry: ConfigSubentry) -> list[str]:
    """Return the ids of the LLM APIs that an agent has. Achai's own is never among them."""
    chosen = subentry.data.get(CONF_LLM_HASS_API, llm.LLM_API_ASSIST)
    return [api for api in ([chosen] if isinstance(chosen, str) else chosen or ()) if api != DOMAIN]


def pin_models(hass: HomeAssistant, entry: ConfigEntry) -> None:
    """Store the first model's id where none is chosen, so that deleting it moves no agent."""
    if not (models := entry.get_subentries_of_type(SUBENTRY_MODEL)):
        return
    for subentry in _model_users(entry):
        if not subentry.data.get(CONF_MODEL):
            data = {**subentry.data, CONF_MODEL: models[0].subentry_id}
            hass.config_entries.async_update_subentry(entry, subentry, data=data)


def report_deleted_models(hass: HomeAssistant, entry: ConfigEntry) -> list[str]:
    """Raise a repair for each setting that names a deleted model, and return the repairs' ids."""
    raised = []
    for subentry in _model_users(entry):
        for key in _MODEL_SETTINGS:
            if (subentry.data.get(key) or NO_MODEL) in (NO_MODEL, *entry.subentries):
                continue
            is_task = key == CONF_MODEL and subentry.subentry_type == SUBENTRY_TASK
            raised.append(f"missing_{key}_{subentry.subentry_id}")
            ir.async_create_issue(
                hass,
                DOMAIN,
                raised[-1],
                is_fixable=False,
                severity=ir.IssueSeverity.WARNING,
                translation_key="missing_task_model" if is_task else f"missing_{key}",
                translation_placeholders={"agent": subentry.title},
            )
    return raised


def _model_users(entry: ConfigEntry) -> list[ConfigSubentry]:
    kinds = (SUBENTRY_AGENT, SUBENTRY_TASK)
    return [sub for sub in entry.subentries.values() if sub.subentry_type in kinds]


@dataclass(frozen=True)
class AgentFactory:
    """Makes the three kinds of agent."""

    shared: Shared
    models: Mapping[str, Model]
    prompts: PromptFiles

    def agent(self, subentry: ConfigSubentry) -> Agent:
        """Return the agent of a `conversation` subentry."""
        shared, data, apis = self.shared, subentry.data, apis_of(subentry)
        model, summary_model = self._model(data), data.get(CONF_SUMMARY_MODEL)
        settings = AgentSettings(
            id=subentry.subentry_id,
            data=data,
            home=shared.index if llm.LLM_API_ASSIST in apis else None,
            model=model,
            summary_model=self.models.get(summary_model) if summary_model else model,
            vision_model=self._vision_model(data),
        )
        given = _combined([feature.abilities(settings) for feature in shared.features])
        registered = [self._registered_tools] if settings.has_tools("registered") else []
        typed: str = data.get(CONF_PROMPT, DEFAULT_PROMPT)
        instructions = Instructions(
            shared.hass, lambda: self.prompts.texts.get(data.get(CONF_PROMPT_FILE, ""), typed)
        )
        mode = data.get(CONF_SUMMARY_MODE, SUMMARY_MODES[0])
        return replace(
            self._bare(settings.id, data, model),
            reflexes=given.reflexes if data.get(CONF_REFLEXES, True) else {},
            context={
                "agent": instructions,
                **given.context,
                "attachments": AttachedPictures(model, settings.vision_model),
            },
            tools=[
                *given.tools,
                offering(search),
                *registered,
                *(ApiTools(shared.hass, shared.index.risk, api_id) for api_id in apis),
            ],
            compressor=Compressor(shared.chats, shared.background, settings.summary_model, mode),
            citers=given.citers,
            after_turn=given.after_turn,
            read_gist=None if settings.home is None else GistReader(settings.home),
        )

    def task_agent(self, subentry: ConfigSubentry) -> Agent:
        """Return the agent of an AI Task entity, whose only tools are those that a task brings."""
        hass, data = self.shared.hass, subentry.data
        model = self._model(data)
        own = {api_id: self._of_api(api_id).tools for api_id in (llm.LLM_API_ASSIST, DOMAIN)}
        return replace(
            self._bare(subentry.subentry_id, data, model),
            context={
                "agent": Instructions(hass, lambda: TASK_PROMPT),
                "attachments": AttachedPictures(model, self._vision_model(data)),
            },
            tools=[GivenApis(hass, self.shared.index.risk, own)],
        )

    def api_agent(self) -> Agent:
        """Return the agent that makes the calls of Achai's LLM API. It has no model."""
        given = self._of_api(DOMAIN)
        return replace(self._bare(DOMAIN, {}, None), context=given.context, tools=given.tools)

    def _of_api(self, api_id: str) -> Abilities:
        return _combined([feature.api_abilities(api_id) for feature in self.shared.features])

    def _bare(self, id_: str, data: Mapping[str, Any], model: Model | None) -> Agent:
        shared, read_only = self.shared, data.get(CONF_READ_ONLY, False)
        parts_of = shared.index.risk.parts_of
        vetoes = [feature.objections for feature in shared.find(Objector)]
        policy = Policy(shared.hass, shared.entry, parts_of, vetoes, read_only=read_only)
        return Agent(
            hass=shared.hass,
            id=id_,
            chats=shared.chats,
            gate=Gate(shared.hass, shared.receipts, policy, shared.own_contexts),
            running=shared.running,
            model=model,
            context_tokens=int(data.get(CONF_CONTEXT_TOKENS) or 0),
            max_rounds=int(data.get(CONF_MAX_ROUNDS, DEFAULT_MAX_ROUNDS)),
            reflexes={},
            context={},
            tools=(),
            background=shared.background,
            compressor=Compressor(shared.chats, shared.background, None, "disabled"),
            after_turn=(),
            prepare_home=partial(prepare_home, shared.index),
        )

    def _model(self, data: Mapping[str, Any]) -> Model | None:
        """Return none for a deleted model: its fallback may be hosted where it was local."""
        first = self.models.get(data.get(CONF_MODEL, ""))
        second = self.models.get(data.get(CONF_FALLBACK_MODEL, ""))
        if first and second and first is not second:
            eyes = first_with_vision(self._vision_model(data))
            return WithFallback(first, second, partial(describe, eyes) if eyes else None)
        return first

    def _vision_model(self, data: Mapping[str, Any]) -> Model | None:
        return self.models.get(data.get(CONF_VISION_MODEL, ""))

    async def _registered_tools(self, _: Request) -> Offer:
        return Offer([*self.shared.hass.data.get(REGISTERED, {}).values()])


def _combined(given: Sequence[Abilities]) -> Abilities:
    """Join what the features give, in the orders that `FEATURES` explains."""
    return Abilities(
        reflexes={name: reflex for each in given for name, reflex in each.reflexes.items()},
        citers=[citer for each in given for citer in each.citers],
        after_turn=[listener for each in given for listener in each.after_turn],
        tools=[source for each in reversed(given) for source in each.tools],
        context={name: it for each in reversed(given) for name, it in each.context.items()},
    )
