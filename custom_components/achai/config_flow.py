"""Set Achai up in the UI."""

from typing import Any, override

import probatio
from homeassistant.config_entries import (
    ConfigEntry,
    ConfigEntryState,
    ConfigFlow,
    ConfigFlowResult,
    ConfigSubentryData,
    ConfigSubentryFlow,
)
from homeassistant.core import callback

from .const import CONF_EMBEDDING, DOMAIN, NO_MODEL, SUBENTRY_AGENT, SUBENTRY_MODEL, SUBENTRY_TASK
from .features.base.flow import Answers, OptionSteps
from .flows.agent import DEFAULT_NAME, TASK_NAME, AgentFlow, TaskFlow
from .flows.model import ModelFlow, ModelSteps
from .flows.names import model_title
from .providers.vendors import VENDORS
from .runtime import FEATURES
from .search.embedding.offer import LATER, offer_choice, offer_placeholders

# Each feature brings its forms as a mixin of the options flow.
_STEPS = tuple(steps for feature in reversed(FEATURES) for steps in feature.option_steps)


class AchaiConfigFlow(ModelSteps[ConfigFlowResult], ConfigFlow, domain=DOMAIN):
    """Creates the one entry, with an agent and perhaps a model and an AI Task entity."""

    MINOR_VERSION = 2
    _providers = (*VENDORS, NO_MODEL)
    _embedding = LATER

    @classmethod
    @callback
    @override
    def async_get_supported_subentry_types(
        cls, config_entry: ConfigEntry
    ) -> dict[str, type[ConfigSubentryFlow]]:
        """Return the flows of the subentries."""
        return {
            SUBENTRY_MODEL: ModelFlow,
            SUBENTRY_AGENT: AgentFlow,
            SUBENTRY_TASK: TaskFlow,
            **{kind: flow for feature in FEATURES for kind, flow in feature.subentry_flows.items()},
        }

    @staticmethod
    @callback
    @override
    def async_get_options_flow(config_entry: ConfigEntry) -> AchaiOptionsFlow:
        """Return the flow of the options."""
        return AchaiOptionsFlow()

    @override
    async def async_step_user(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Ask for the provider, and offer the embedding model."""
        if user_input is None:
            offer = {probatio.Optional(CONF_EMBEDDING, default=LATER): offer_choice(LATER)}
            return self._provider_form(offer, offer_placeholders(self.hass))
        self._embedding = user_input.get(CONF_EMBEDDING, LATER)
        return await super().async_step_user(user_input)

    @override
    def _finish(self, data: dict[str, Any] | None) -> ConfigFlowResult:
        subentries = [_subentry(SUBENTRY_MODEL, model_title(data), data)] if data else []
        subentries.append(_subentry(SUBENTRY_AGENT, DEFAULT_NAME, {}))
        if data:
            subentries.append(_subentry(SUBENTRY_TASK, TASK_NAME, {}))
        options = {} if self._embedding == LATER else {CONF_EMBEDDING: self._embedding}
        return self.async_create_entry(
            title=DEFAULT_NAME, data={}, options=options, subentries=subentries
        )


def _subentry(kind: str, title: str, data: dict[str, Any]) -> ConfigSubentryData:
    return ConfigSubentryData(subentry_type=kind, title=title, data=data, unique_id=None)


class AchaiOptionsFlow(*_STEPS, OptionSteps):  # type: ignore[misc]
    """The options: a menu of the features' forms."""

    async def async_step_init(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Ask what to change."""
        if self.config_entry.state is not ConfigEntryState.LOADED:
            return self.async_abort(reason="not_loaded")
        subjects = [subject for steps in _STEPS for subject in steps.subjects]
        return self.async_show_menu(step_id="init", menu_options=subjects)
