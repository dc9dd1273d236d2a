"""Add or reconfigure an agent."""

from collections.abc import Mapping
from typing import Any

import probatio
from homeassistant.config_entries import (
    SOURCE_RECONFIGURE,
    ConfigEntryState,
    ConfigSubentryFlow,
    SubentryFlowResult,
)
from homeassistant.const import CONF_LLM_HASS_API, CONF_MODEL, CONF_NAME, CONF_PROMPT
from homeassistant.exceptions import TemplateError
from homeassistant.helpers import llm
from homeassistant.helpers.selector import (
    BooleanSelector,
    SelectOptionDict,
    SelectSelector,
    SelectSelectorConfig,
    SelectSelectorMode,
    TemplateSelector,
    TextSelector,
)
from homeassistant.helpers.template import Template

from ..const import (
    CONF_CONTEXT_TOKENS,
    CONF_KNOWLEDGE_BASES,
    CONF_MAX_ROUNDS,
    CONF_MEMORY,
    CONF_READ_ONLY,
    CONF_REFLEXES,
    CONF_SKILLS,
    CONF_SUMMARY_MODE,
    CONF_SUMMARY_MODEL,
    DEFAULT_MAX_ROUNDS,
    DEFAULT_PROMPT,
    NO_MODEL,
    SUBENTRY_MODEL,
    SUMMARY_MODES,
)
from .fields import CONTEXT_TOKENS, whole_number
from .option_steps import choice
from .problems import FormError

DEFAULT_NAME = "Achai"
FIRST_MODEL = "first"

_OWN_MODEL = "own"
# The switch that stands for a missing list, which means all of them.
_ALL = {CONF_SKILLS: "all_skills", CONF_KNOWLEDGE_BASES: "all_knowledge_bases"}

# A value that equals its default is not stored, so that it follows later releases.
_DEFAULTS: dict[str, Any] = {
    CONF_PROMPT: DEFAULT_PROMPT,
    CONF_MODEL: FIRST_MODEL,
    CONF_LLM_HASS_API: [llm.LLM_API_ASSIST],
    CONF_READ_ONLY: False,
    CONF_REFLEXES: True,
    CONF_MEMORY: True,
    CONF_SKILLS: None,
    CONF_KNOWLEDGE_BASES: None,
    CONF_SUMMARY_MODE: SUMMARY_MODES[0],
    CONF_SUMMARY_MODEL: _OWN_MODEL,
    CONF_MAX_ROUNDS: DEFAULT_MAX_ROUNDS,
    CONF_CONTEXT_TOKENS: None,
}


class AgentFlow(ConfigSubentryFlow):
    """The flow of a `conversation` subentry."""

    async def async_step_reconfigure(
        self, user_input: dict[str, Any] | None = None
    ) -> SubentryFlowResult:
        """Show the same form, filled with what is stored."""
        subentry = self._get_reconfigure_subentry()
        return self._form({**subentry.data, CONF_NAME: subentry.title})

    async def async_step_user(self, user_input: dict[str, Any] | None = None) -> SubentryFlowResult:
        """Ask for the agent's settings."""
        if user_input is None:
            return self._form({CONF_NAME: DEFAULT_NAME})
        name, prompt = user_input[CONF_NAME].strip(), user_input.get(CONF_PROMPT, "").strip()
        if not name:
            return self._form(user_input, FormError("name_required", field=CONF_NAME))
        try:
            variables = {"ha_name": "Home", "user_name": None, "language": "en"}
            Template(prompt, self.hass).async_render(variables, parse_result=False)
        except TemplateError as err:
            return self._form(user_input, FormError("invalid_prompt", str(err)))

        answers = _DEFAULTS | user_input | {CONF_PROMPT: prompt or DEFAULT_PROMPT}
        for key, switch in _ALL.items():
            answers[key] = None if user_input[switch] else answers[key] or []
        data = {key: answers[key] for key, default in _DEFAULTS.items() if answers[key] != default}
        if self.source != SOURCE_RECONFIGURE:
            return self.async_create_entry(title=name, data=data)
        subentry = self._get_reconfigure_subentry()
        others = {key: value for key, value in subentry.data.items() if key not in _DEFAULTS}
        return self.async_update_and_abort(
            self._get_entry(), subentry, title=name, data=others | data
        )

    def _form(self, given: Mapping[str, Any], error: FormError | None = None) -> SubentryFlowResult:
        values = _DEFAULTS | dict(given)
        models = self._models()
        apis = self._apis(values[CONF_LLM_HASS_API])
        if values[CONF_MODEL] not in models:  # It was deleted.
            values[CONF_MODEL] = NO_MODEL
        values[CONF_LLM_HASS_API] = [api for api in values[CONF_LLM_HASS_API] if api in apis]

        model = SelectSelectorConfig(
            options=_options(models),
            translation_key="agent_model",
            mode=SelectSelectorMode.DROPDOWN,
        )
        summarisers = {_OWN_MODEL: _OWN_MODEL} | {
            id_: title for id_, title in models.items() if id_ not in (FIRST_MODEL, NO_MODEL)
        }
        if values[CONF_SUMMARY_MODEL] not in summarisers:
            values[CONF_SUMMARY_MODEL] = _OWN_MODEL
        summariser = model.copy()
        summariser["options"] = _options(summarisers)
        mode = SelectSelectorConfig(options=list(SUMMARY_MODES), translation_key="summary_mode")
        control = SelectSelectorConfig(options=_options(apis), multiple=True)

        def filled(key: str) -> probatio.Optional:
            return probatio.Optional(key, default=values[key])

        def clearable(key: str) -> probatio.Optional:
            return probatio.Optional(key, description={"suggested_value": values[key]})

        fields: dict[Any, Any] = {
            probatio.Required(CONF_NAME, default=values[CONF_NAME]): TextSelector(),
            clearable(CONF_PROMPT): TemplateSelector(),
            filled(CONF_MODEL): SelectSelector(model),
            filled(CONF_LLM_HASS_API): SelectSelector(control),
            filled(CONF_READ_ONLY): BooleanSelector(),
            filled(CONF_REFLEXES): BooleanSelector(),
            filled(CONF_MEMORY): BooleanSelector(),
        }
        for key, names in self._choices().items():
            values.setdefault(_ALL[key], values[key] is None)
            fields[filled(_ALL[key])] = BooleanSelector()
            fields[clearable(key)] = choice(sorted({*names, *(values[key] or ())}), multiple=True)
        fields |= {
            filled(CONF_SUMMARY_MODE): SelectSelector(mode),
            filled(CONF_SUMMARY_MODEL): SelectSelector(summariser),
            clearable(CONF_MAX_ROUNDS): whole_number(1, 50),
            clearable(CONF_CONTEXT_TOKENS): CONTEXT_TOKENS,
        }
        return self.async_show_form(
            step_id="user",
            data_schema=probatio.Schema(fields),
            errors=error.errors if error else None,
            description_placeholders={"detail": error.detail if error else ""},
        )

    def _models(self) -> dict[str, str]:
        models = {
            subentry.subentry_id: subentry.title
            for subentry in self._get_entry().subentries.values()
            if subentry.subentry_type == SUBENTRY_MODEL
        }
        return {FIRST_MODEL: FIRST_MODEL, **models, NO_MODEL: NO_MODEL}

    def _choices(self) -> dict[str, list[str]]:
        if (entry := self._get_entry()).state is not ConfigEntryState.LOADED:
            return {key: [] for key in _ALL}
        runtime = entry.runtime_data
        return {
            CONF_SKILLS: list(runtime.skills.skills),
            CONF_KNOWLEDGE_BASES: runtime.knowledge.names,
        }

    def _apis(self, chosen: list[str]) -> dict[str, str]:
        # A chosen API whose integration is down just now must survive a change to the form.
        names = {api_id: api_id for api_id in chosen}
        for api in llm.async_get_apis(self.hass):
            names[api.id] = api.name
            if api.requires_admin:  # It ignores exposure, and can run any action.
                del names[api.id]
        return names


def _options(labels: Mapping[str, str]) -> list[SelectOptionDict]:
    return [SelectOptionDict(value=value, label=label) for value, label in labels.items()]
