"""Add or reconfigure a conversation agent or an AI Task entity."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import probatio
from homeassistant.config_entries import (
    SOURCE_RECONFIGURE,
    ConfigEntryState,
    ConfigSubentryFlow,
    SubentryFlowResult,
)
from homeassistant.const import CONF_LLM_HASS_API, CONF_MODEL, CONF_NAME, CONF_PROMPT
from homeassistant.data_entry_flow import section
from homeassistant.exceptions import TemplateError
from homeassistant.helpers import llm
from homeassistant.helpers.selector import (
    BooleanSelector,
    SelectSelector,
    SelectSelectorConfig,
    SelectSelectorMode,
    TemplateSelector,
    TextSelector,
)

from ..agent.context import check_prompt
from ..const import (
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
    TOOL_GROUPS,
)
from ..features.base.feature import shared_of
from ..features.base.flow import CONTEXT_TOKENS, FormError, choice, labelled, whole_number
from ..features.base.protocols import AgentChoices
from ..files.prompts import prompt_names, read_prompt
from ..language import TranslatedError
from .names import free_name, is_taken, model_titles, titles_of

DEFAULT_NAME = "Achai"
TASK_NAME = "Achai AI Task"
FIRST_MODEL = "first"

_OWN_MODEL = "own"
# Each list has an "all" switch in the form, which is stored by leaving the list out.
_ALL = {
    CONF_SERVERS: "all_servers",
    CONF_SKILLS: "all_skills",
    CONF_KNOWLEDGE_BASES: "all_knowledge_bases",
}
_SECTIONS = {
    "models": (
        CONF_FALLBACK_MODEL,
        CONF_VISION_MODEL,
        CONF_SUMMARY_MODEL,
        CONF_MAX_ROUNDS,
        CONF_CONTEXT_TOKENS,
    ),
    "abilities": (CONF_READ_ONLY, CONF_REFLEXES, CONF_TOOLS, CONF_SERVERS, CONF_SKILLS),
    "recall": (CONF_MEMORY, CONF_KNOWLEDGE_BASES, CONF_SUMMARY_MODE),
}
# A value that equals its default is not stored, so that it follows later releases.
_DEFAULTS: dict[str, Any] = {
    CONF_PROMPT: DEFAULT_PROMPT,
    CONF_PROMPT_FILE: None,
    CONF_MODEL: FIRST_MODEL,
    CONF_LLM_HASS_API: [llm.LLM_API_ASSIST],
    CONF_FALLBACK_MODEL: NO_MODEL,
    CONF_VISION_MODEL: NO_MODEL,
    CONF_SUMMARY_MODEL: _OWN_MODEL,
    CONF_MAX_ROUNDS: DEFAULT_MAX_ROUNDS,
    CONF_CONTEXT_TOKENS: None,
    CONF_READ_ONLY: False,
    CONF_REFLEXES: True,
    CONF_TOOLS: sorted(TOOL_GROUPS),
    CONF_SERVERS: None,
    CONF_SKILLS: None,
    CONF_MEMORY: True,
    CONF_KNOWLEDGE_BASES: None,
    CONF_SUMMARY_MODE: SUMMARY_MODES[0],
}
_CLEARABLE = (CONF_PROMPT, CONF_PROMPT_FILE, CONF_MAX_ROUNDS, CONF_CONTEXT_TOKENS, *_ALL)
_TASK_DEFAULTS = {
    CONF_MODEL: FIRST_MODEL,
    CONF_FALLBACK_MODEL: NO_MODEL,
    CONF_VISION_MODEL: NO_MODEL,
}


class _NamedFlow(ConfigSubentryFlow):
    """What the forms of agents and AI tasks share."""

    def _fresh(self, name: str) -> dict[str, Any]:
        """Return what the form of a new one starts with."""
        name = free_name(name, titles_of(self._get_entry(), self._subentry_type))
        return {CONF_NAME: name, CONF_MODEL: self._pinned(FIRST_MODEL)}

    def _pinned(self, model: str) -> str:
        """Turn "the first" into that model's id, so that deleting it puts no other in its place."""
        return next(iter(model_titles(self._get_entry())), model) if model == FIRST_MODEL else model

    def _check_name(self, name: str) -> None:
        if not name:
            raise FormError("name_required", field=CONF_NAME)
        own = self._get_reconfigure_subentry() if self.source == SOURCE_RECONFIGURE else None
        if own and own.title == name:
            return
        if is_taken(name, titles_of(self._get_entry(), self._subentry_type, own)):
            raise FormError("name_taken", field=CONF_NAME)


class AgentFlow(_NamedFlow):
    """The flow of a `conversation` subentry."""

    _values: dict[str, Any]
    """What the form was filled with."""

    async def async_step_reconfigure(
        self, user_input: dict[str, Any] | None = None
    ) -> SubentryFlowResult:
        """Show the same form, filled with what is stored."""
        subentry = self._get_reconfigure_subentry()
        return await self._form({**subentry.data, CONF_NAME: subentry.title})

    async def async_step_user(self, user_input: dict[str, Any] | None = None) -> SubentryFlowResult:
        """Ask for the agent's settings."""
        if user_input is None:
            return await self._form(self._fresh(DEFAULT_NAME))
        answers = self._flattened(user_input)
        try:
            await self._check(answers)
        except FormError as err:
            return await self._form(answers, err)
        data = {key: answers[key] for key, default in _DEFAULTS.items() if answers[key] != default}
        if self.source != SOURCE_RECONFIGURE:
            return self.async_create_entry(title=answers[CONF_NAME], data=data)
        subentry = self._get_reconfigure_subentry()
        others = {key: value for key, value in subentry.data.items() if key not in _DEFAULTS}
        return self.async_update_and_abort(
            self._get_entry(), subentry, title=answers[CONF_NAME], data=others | data
        )

    @property
    def _folder(self) -> Path:
        return Path(self.hass.config.path(DOMAIN))

    def _flattened(self, given: Mapping[str, Any]) -> dict[str, Any]:
        answers = _DEFAULTS | dict(given)
        for name, keys in _SECTIONS.items():
            answers |= answers.pop(name, None) or {key: self._values[key] for key in keys}
        for key, switch in _ALL.items():
            if switch in answers:
                answers[key] = None if answers.pop(switch) else answers[key] or []
        return answers | {
            CONF_NAME: answers[CONF_NAME].strip(),
            CONF_MODEL: self._pinned(answers[CONF_MODEL]),
            CONF_PROMPT: answers[CONF_PROMPT].strip() or DEFAULT_PROMPT,
            CONF_TOOLS: sorted(answers[CONF_TOOLS]),
        }

    async def _check(self, answers: Mapping[str, Any]) -> None:
        self._check_name(answers[CONF_NAME])
        try:
            check_prompt(self.hass, answers[CONF_PROMPT])
            if answers[CONF_PROMPT_FILE]:
                await read_prompt(self.hass, self._folder, answers[CONF_PROMPT_FILE])
        except TemplateError as err:
            raise FormError("invalid_prompt", str(err)) from err
        except TranslatedError as err:
            raise FormError("invalid_prompt_file", err.text(self.hass.config.language)) from err

    async def _form(
        self, given: Mapping[str, Any], error: FormError | None = None
    ) -> SubentryFlowResult:
        self._values = values = _DEFAULTS | dict(given)
        selectors = self._model_choices(values) | self._other_choices(values)
        files = set(await self.hass.async_add_executor_job(prompt_names, self._folder))
        files |= {values[CONF_PROMPT_FILE]} - {None}
        selectors[CONF_PROMPT_FILE] = SelectSelector(
            SelectSelectorConfig(options=sorted(files), mode=SelectSelectorMode.DROPDOWN)
        )

        def fields(*keys: str) -> dict[Any, Any]:
            found: dict[Any, Any] = {}
            for key in keys:
                if key in _ALL:
                    switch = probatio.Optional(_ALL[key], default=values[key] is None)
                    found[switch] = BooleanSelector()
                if key in _CLEARABLE:
                    marker = probatio.Optional(key, description={"suggested_value": values[key]})
                else:
                    marker = probatio.Optional(key, default=values[key])
                found[marker] = selectors[key]
            return found

        schema = {probatio.Required(CONF_NAME, default=values[CONF_NAME]): TextSelector()}
        schema |= fields(CONF_PROMPT, *[CONF_PROMPT_FILE] * bool(files))
        schema |= fields(CONF_MODEL, CONF_LLM_HASS_API)
        # A setting whose model was deleted is about to change, so it is not folded away.
        reset = {key for key in _SECTIONS["models"] if given.get(key, values[key]) != values[key]}
        sections = {
            probatio.Optional(name): section(
                probatio.Schema(fields(*keys)), {"collapsed": reset.isdisjoint(keys)}
            )
            for name, keys in _SECTIONS.items()
        }
        return self.async_show_form(
            step_id="user",
            data_schema=probatio.Schema({**schema, **sections}),
            errors=error.errors if error else None,
            description_placeholders={"detail": error.detail if error else ""},
        )

    def _model_choices(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the selectors, and reset in `values` each model that has been deleted."""
        models = model_titles(self._get_entry())
        selectors = {}
        for key in (CONF_MODEL, CONF_FALLBACK_MODEL, CONF_VISION_MODEL, CONF_SUMMARY_MODEL):
            labels = {_DEFAULTS[key]: _DEFAULTS[key], **models}
            if key == CONF_MODEL:
                labels[NO_MODEL] = NO_MODEL
            if values[key] not in labels:
                values[key] = NO_MODEL if NO_MODEL in labels else _DEFAULTS[key]
            selectors[key] = model_choice(labels)
        return selectors

    def _other_choices(self, values: dict[str, Any]) -> dict[str, Any]:
        apis = self._apis(values[CONF_LLM_HASS_API])
        values[CONF_LLM_HASS_API] = [api for api in values[CONF_LLM_HASS_API] if api in apis]
        control = SelectSelectorConfig(options=labelled(apis), multiple=True)
        mode = SelectSelectorConfig(options=list(SUMMARY_MODES), translation_key="summary_mode")
        groups = SelectSelectorConfig(
            options=list(TOOL_GROUPS),
            multiple=True,
            translation_key="tool_groups",
            mode=SelectSelectorMode.LIST,
        )
        return {
            CONF_PROMPT: TemplateSelector(),
            CONF_LLM_HASS_API: SelectSelector(control),
            CONF_MAX_ROUNDS: whole_number(1, 50),
            CONF_CONTEXT_TOKENS: CONTEXT_TOKENS,
            CONF_TOOLS: SelectSelector(groups),
            CONF_SUMMARY_MODE: SelectSelector(mode),
            **{key: BooleanSelector() for key in (CONF_READ_ONLY, CONF_REFLEXES, CONF_MEMORY)},
            **{
                key: choice(sorted({*names, *(values[key] or ())}), multiple=True)
                for key, names in self._names().items()
            },
        }

    def _names(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {key: [] for key in _ALL}
        if (entry := self._get_entry()).state is ConfigEntryState.LOADED:
            for feature in shared_of(entry).find(AgentChoices):
                names |= feature.choices()
        return names

    def _apis(self, chosen: list[str]) -> dict[str, str]:
        # A chosen API whose integration is down just now must survive a change to the form.
        names = {api_id: api_id for api_id in chosen}
        for api in llm.async_get_apis(self.hass):
            names[api.id] = api.name
            if api.requires_admin:  # It ignores exposure, and can run any action.
                del names[api.id]
        names.pop(DOMAIN, None)
        return names


class TaskFlow(_NamedFlow):
    """The flow of an `ai_task_data` subentry."""

    async def async_step_reconfigure(
        self, user_input: dict[str, Any] | None = None
    ) -> SubentryFlowResult:
        """Show the same form, filled with what is stored."""
        subentry = self._get_reconfigure_subentry()
        return self._form({**subentry.data, CONF_NAME: subentry.title})

    async def async_step_user(self, user_input: dict[str, Any] | None = None) -> SubentryFlowResult:
        """Ask for a name and the models."""
        if user_input is None:
            return self._form(self._fresh(TASK_NAME))
        try:
            self._check_name(name := user_input[CONF_NAME].strip())
        except FormError as err:
            return self._form(user_input, err.errors)
        answers = user_input | {CONF_MODEL: self._pinned(user_input[CONF_MODEL])}
        data = {key: answers[key] for key in _TASK_DEFAULTS if answers[key] != _TASK_DEFAULTS[key]}
        if self.source != SOURCE_RECONFIGURE:
            return self.async_create_entry(title=name, data=data)
        subentry = self._get_reconfigure_subentry()
        return self.async_update_and_abort(self._get_entry(), subentry, title=name, data=data)

    def _form(
        self, values: Mapping[str, Any], errors: dict[str, str] | None = None
    ) -> SubentryFlowResult:
        if not (models := model_titles(self._get_entry())):
            return self.async_abort(reason="no_model")
        schema: dict[Any, Any] = {
            probatio.Required(CONF_NAME, default=values[CONF_NAME]): TextSelector()
        }
        for key, default in _TASK_DEFAULTS.items():
            labels = {default: default, **models}
            chosen = values.get(key, default)
            if chosen not in labels and key == CONF_MODEL:  # It was deleted: the user must choose.
                marker: Any = probatio.Required(key, description={"suggested_value": ""})
            else:
                marker = probatio.Optional(key, default=chosen if chosen in labels else default)
            schema[marker] = model_choice(labels)
        return self.async_show_form(
            step_id="user", data_schema=probatio.Schema(schema), errors=errors
        )


def model_choice(labels: Mapping[str, str]) -> SelectSelector:
    """Return a list of models, in which words such as `first` and `none` are translated."""
    return SelectSelector(
        SelectSelectorConfig(
            options=labelled(labels),
            translation_key="agent_model",
            mode=SelectSelectorMode.DROPDOWN,
        )
    )
