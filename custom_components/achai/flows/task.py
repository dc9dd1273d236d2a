"""Add or reconfigure an AI Task entity."""

from collections.abc import Mapping
from typing import Any

import probatio
from homeassistant.config_entries import SOURCE_RECONFIGURE, ConfigSubentryFlow, SubentryFlowResult
from homeassistant.const import CONF_MODEL, CONF_NAME
from homeassistant.helpers.selector import (
    TextSelector,
)

from ..const import CONF_FALLBACK_MODEL, CONF_VISION_MODEL, NO_MODEL
from .model_choice import FIRST_MODEL, model_choice, model_titles

TASK_NAME = "Achai AI Task"

# A value that equals its default is not stored.
_DEFAULTS = {CONF_MODEL: FIRST_MODEL, CONF_FALLBACK_MODEL: NO_MODEL, CONF_VISION_MODEL: NO_MODEL}


class TaskFlow(ConfigSubentryFlow):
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
            return self._form({CONF_NAME: TASK_NAME})
        if not (name := user_input[CONF_NAME].strip()):
            return self._form(user_input, {CONF_NAME: "name_required"})
        data = {key: user_input[key] for key in _DEFAULTS if user_input[key] != _DEFAULTS[key]}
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
        for key, default in _DEFAULTS.items():
            labels = {default: default, **models}
            chosen = values[key] if values.get(key) in models else default
            schema[probatio.Optional(key, default=chosen)] = model_choice(labels)
        return self.async_show_form(
            step_id="user", data_schema=probatio.Schema(schema), errors=errors
        )
