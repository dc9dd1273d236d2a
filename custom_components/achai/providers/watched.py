"""Wrap a model to count its tokens, track its state, and raise repairs for what it refuses."""

import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from math import ceil
from typing import Protocol, runtime_checkable

from homeassistant.config_entries import ConfigSubentry
from homeassistant.helpers import issue_registry as ir

from ..agent.messages import AssistantMessage
from ..agent.model import Completion, Fault, Model, ModelError, Prompt, Text, Thinking, Usage
from ..agent.tokens import TokenCounter
from ..const import DOMAIN
from ..environment import Environment
from ..language import TranslatedError
from ..problems import Problem

_LOGGER = logging.getLogger(__name__)


@runtime_checkable
class Budget(Protocol):
    """Counts the tokens that models use, and may set a limit."""

    @property
    def is_over_budget(self) -> bool:
        """Return whether no more may be spent."""

    def spend(self, usage: Usage) -> None:
        """Count one request."""


class WatchedModel:
    """Wraps the model of one subentry."""

    def __init__(
        self, env: Environment, subentry: ConfigSubentry, model: Model, budgets: Sequence[Budget]
    ) -> None:
        hass, entry, self._budgets = env.hass, env.entry, budgets
        self._hass, self._entry, self._subentry, self._model = hass, entry, subentry, model
        self._issue_id = f"invalid_key_{subentry.subentry_id}"
        self._problems = env.problems
        self._refused_tools: dict[str, str] = {}
        self.title = subentry.title
        self.context_tokens = model.context_tokens
        self.max_tokens = model.max_tokens
        self.vision = model.vision
        self.state = "untried"
        """After a request it is "ok", or that request's fault."""

    async def is_small(self) -> bool:
        """Return whether the model is small."""
        return await self._model.is_small()

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Thinking | Text | Completion]:
        """Pass the stream on, unless the day's budget is spent."""
        if any(budget.is_over_budget for budget in self._budgets):
            raise ModelError(Fault.BUDGET, "today's tokens are spent")
        written: list[str] = []
        needs_counting = True  # A request that we close early has still been read, and is billed.
        try:
            async with aclosing(self._model.stream(prompt)) as pieces:
                async for piece in pieces:
                    if isinstance(piece, Completion):
                        needs_counting = False
                        self._count(piece.usage, prompt, piece.message)
                        if piece.discarded != Usage():
                            self._count(piece.discarded, prompt, AssistantMessage())
                        offered = {tool.name for tool in prompt.tools}
                        others = {n: e for n, e in self._refused_tools.items() if n not in offered}
                        self._report_tools(others | dict(piece.refused_tools))
                    else:
                        written.append(piece.text)
                    yield piece
        except ModelError as err:
            needs_counting &= bool(written) or err.fault is Fault.CUT_OFF
            self.state = err.fault.value
            if err.fault is Fault.AUTH:
                self._raise_repair()
            raise
        finally:
            if needs_counting:
                self._count(Usage(), prompt, AssistantMessage("".join(written)))
        if self.state not in ("ok", "untried"):
            _LOGGER.info("The model %s answers again", self.title)
        self.state = "ok"
        self.clear_repair()

    def clear_repair(self) -> None:
        """Withdraw the repair, if there is one."""
        ir.async_delete_issue(self._hass, DOMAIN, self._issue_id)

    def forget_tools(self) -> None:
        """Stop reporting refused tools, as they may be gone. Each is reported when next offered."""
        self._report_tools({})

    def _count(self, usage: Usage, prompt: Prompt, reply: AssistantMessage) -> None:
        for budget in self._budgets:
            budget.spend(with_estimates(usage, self._model, prompt, reply))

    def _report_tools(self, refused: dict[str, str]) -> None:
        if refused != self._refused_tools:
            self._refused_tools = refused
            causes = (
                TranslatedError("models", "refused_tool", tool=tool, error=error)
                for tool, error in sorted(refused.items())
            )
            source = f"model {self._subentry.subentry_id}"
            self._problems.report(source, (Problem(self.title, cause) for cause in causes))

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


def with_estimates(usage: Usage, model: Model, prompt: Prompt, reply: AssistantMessage) -> Usage:
    """Return `usage`, with estimates for the counts that the server left out."""
    counter = TokenCounter(model)
    wrote = reply.text or reply.thinking or reply.calls
    return Usage(
        max(usage.input_tokens, 0) or ceil(counter.prompt(prompt)),
        max(usage.output_tokens, 0) or (ceil(counter.messages([reply])) if wrote else 0),
        max(usage.cached_tokens, 0),
    )
