"""Run a whole second Achai on the pretend home, so that a model meets what it would really meet."""

import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from homeassistant.auth.const import GROUP_ID_USER
from homeassistant.config_entries import ConfigSubentryDataWithId
from homeassistant.const import CONF_MODEL
from homeassistant.core import Context, HomeAssistant

from ..agent.agent import Agent
from ..agent.model import Fault
from ..agent.request import Caller, Limits, Request
from ..agent.storage import StoreError
from ..channels.assist import CHANNEL
from ..const import CONF_REFLEXES, DOMAIN, SUBENTRY_AGENT, SUBENTRY_MODEL
from ..features.base.feature import shared_of
from ..ha_compat.sandbox import sandbox
from ..providers.watched import Budget
from ..runtime import Runtime
from .home import CASES, PretendHome, texts
from .report import Report, Tried

_LOGGER = logging.getLogger(__name__)

TOTAL_SECONDS = 180.0
FIRST_SECONDS = 120.0
"""For the first sentence, with which a server reads the whole prompt."""
LATER_SECONDS = 45.0

# These say nothing of the model's skill, and the next sentence would meet them too.
_ENDS_IT = {
    Fault.AUTH,
    Fault.OVERFLOW,
    Fault.QUOTA,
    Fault.RATE_LIMIT,
    Fault.UNKNOWN_MODEL,
    Fault.UNREACHABLE,
    "internal",
    "store",
}
# A server may answer like this to one garbled call, so only a run of them ends the try-out.
_ENDS_IT_IF_REPEATED = {Fault.CUT_OFF, Fault.REJECTED, Fault.SERVER}
_REPEATS = 3


class TryOut:
    """One try-out of the model that a `model` subentry's data describes."""

    def __init__(self, hass: HomeAssistant, model: Mapping[str, Any]) -> None:
        self._hass, self._model = hass, model
        self._report = Report(hass.config.language)

    async def run(self, on_progress: Callable[[float], None]) -> str:
        """Say the sentences, and return the report as Markdown. Cancel it to abandon it."""
        try:
            async with self._agent() as (agent, home):
                await self._say_all(agent, home, on_progress)
        except Exception as err:  # The user must still be able to keep the model.
            _LOGGER.exception("The try-out failed")
            self._report.failure = "store" if isinstance(err, OSError | StoreError) else "internal"
        return self._report.text()

    @asynccontextmanager
    async def _agent(self) -> AsyncIterator[tuple[Agent, PretendHome]]:
        # Reflexes would take most of the sentences, and the model is what is being tried.
        settings = {CONF_MODEL: SUBENTRY_MODEL, CONF_REFLEXES: False}
        subentries = [_subentry(SUBENTRY_MODEL, self._model), _subentry(SUBENTRY_AGENT, settings)]
        async with sandbox(self._hass, subentries) as (hass, entry):
            home, runtime = PretendHome(hass), Runtime(hass, entry)
            try:
                await runtime.start()
                yield runtime.shared.agents[SUBENTRY_AGENT], home
            finally:
                await runtime.stop()

    async def _say_all(
        self, agent: Agent, home: PretendHome, on_progress: Callable[[float], None]
    ) -> None:
        report, sentences = self._report, texts(self._report.language, "sentences")
        user = await agent.hass.auth.async_create_user("Alex", group_ids=[GROUP_ID_USER])
        deadline, faults = time.monotonic() + TOTAL_SECONDS, 0
        for case in CASES:
            if any(budget.is_over_budget for budget in self._budgets()):
                report.failure = Fault.BUDGET
                return
            home.reset()
            allowed, started = LATER_SECONDS if report.tried else FIRST_SECONDS, time.monotonic()
            request = Request(
                text=sentences[case],
                caller=Caller(user),
                channel=CHANNEL,
                conversation_id=case,
                language=report.language,
                context=Context(user.id),
                agent_id=f"conversation.{DOMAIN}",
                limits=Limits(timeout=min(allowed, deadline - started)),
            )
            answer = await agent.ask(request)
            for budget in self._budgets():
                budget.spend(answer.usage)
            faults = faults + 1 if answer.failure in _ENDS_IT_IF_REPEATED else 0
            if answer.failure in _ENDS_IT or faults == _REPEATS:
                report.failure = answer.failure
                return
            if answer.failure == "out_of_time" and started + allowed > deadline:
                return  # It did not get its full time, so it does not count.
            seconds = time.monotonic() - started
            report.tried.append(Tried(request.text, home.judge(case, answer), seconds))
            on_progress(len(report.tried) / len(CASES))
            if time.monotonic() >= deadline:
                return

    def _budgets(self) -> Sequence[Budget]:
        """Return the real Achai's count of tokens, as those of a try-out are billed too."""
        entries = self._hass.config_entries.async_loaded_entries(DOMAIN)
        return [budget for entry in entries for budget in shared_of(entry).find(Budget)]


def _subentry(kind: str, data: Mapping[str, Any]) -> ConfigSubentryDataWithId:
    return ConfigSubentryDataWithId(
        subentry_id=kind, subentry_type=kind, title=kind, data=data, unique_id=None
    )
