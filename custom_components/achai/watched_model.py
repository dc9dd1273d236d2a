"""A model whose last outcome is known, and whose bad key becomes a repair."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from homeassistant.config_entries import ConfigSubentry
from homeassistant.helpers import issue_registry as ir

from .agent.model import Completion, Fault, Model, ModelError, Prompt, Text, Thinking
from .const import DOMAIN
from .extension import Surroundings
from .usage.tally import Tally


class WatchedModel:
    """Wraps the model of one subentry."""

    def __init__(
        self, around: Surroundings, subentry: ConfigSubentry, model: Model, tally: Tally
    ) -> None:
        hass, entry, self._tally = around.hass, around.entry, tally
        self._hass, self._entry, self._subentry, self._model = hass, entry, subentry, model
        self._issue_id = f"invalid_key_{subentry.subentry_id}"
        self.title = subentry.title
        self.context_tokens = model.context_tokens
        self.max_tokens = model.max_tokens
        self.vision = model.vision
        self.state = "untried"
        """Or "ok", or the last request's fault."""

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Thinking | Text | Completion]:
        """Pass the stream on."""
        try:
            async with aclosing(self._model.stream(prompt)) as pieces:
                async for piece in pieces:
                    yield piece
        except ModelError as err:
            self.state = err.fault.value
            if err.fault is Fault.AUTH:
                self._raise_repair()
            raise
        self.state = "ok"
        self.clear_repair()

    def clear_repair(self) -> None:
        """Withdraw the repair, if there is one."""
        ir.async_delete_issue(self._hass, DOMAIN, self._issue_id)

    def _raise_repair(self) -> None:
        ir.async_create_issue(
            self._hass,
            DOMAIN,
            self._issue_id,
            data={"entry_id": self._entry.entry_id, "subentry_id": self._subentry.subentry_id},
            is_fixable=True,
            severity=ir.IssueSeverity.ERROR,
            translation_key="invalid_key",
            translation_placeholders={"model": self.title},
        )
