"""Add or reconfigure a model."""

from typing import Any, override

from homeassistant.config_entries import SOURCE_RECONFIGURE, ConfigSubentryFlow, SubentryFlowResult

from .model_steps import ModelSteps, model_title


class ModelFlow(ModelSteps[SubentryFlowResult], ConfigSubentryFlow):
    """The flow of a `model` subentry."""

    async def async_step_reconfigure(
        self, user_input: dict[str, Any] | None = None
    ) -> SubentryFlowResult:
        """Go through the same forms, starting from what is stored."""
        self._stored = self._get_reconfigure_subentry().data
        return await self.async_step_user()

    @override
    def _finish(self, data: dict[str, Any] | None) -> SubentryFlowResult:
        assert data is not None
        if self.source != SOURCE_RECONFIGURE:
            return self.async_create_entry(title=model_title(data), data=data)
        subentry = self._get_reconfigure_subentry()
        renamed = subentry.title != model_title(subentry.data)
        title = subentry.title if renamed else model_title(data)
        return self.async_update_and_abort(self._get_entry(), subentry, title=title, data=data)
