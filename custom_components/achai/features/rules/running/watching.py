"""Attaches one rule to Home Assistant's triggers and conditions."""

import contextvars
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from homeassistant.core import CALLBACK_TYPE, Context, HassJob, HomeAssistant, callback
from homeassistant.helpers import condition, trigger
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.event import async_track_point_in_utc_time
from homeassistant.util import dt as dt_util

from ....agent.encoding import Json
from ....const import DOMAIN
from ..rule import Begins, Rule, TimeOfDay
from .triggers import Progress, condition_config, entities_in, present, trigger_config

_LOGGER = logging.getLogger(__name__)

START_SECONDS = 300
"""How long devices are given to come back after a start."""


class Watch:
    """Calls `on_fire` with the entity that set the rule off, and the context of its change."""

    def __init__(
        self,
        hass: HomeAssistant,
        rule: Rule,
        progress: Progress,
        on_fire: Callable[[str, Context | None], None],
        on_progress: Callable[[], None],
    ) -> None:
        self._hass, self._rule, self._progress = hass, rule, progress
        self._on_fire, self._on_progress = on_fire, on_progress
        self._conditions: condition.ConditionsChecker | None = None
        self._detach: CALLBACK_TYPE | None = None
        self._cancel_timer: CALLBACK_TYPE = lambda: None
        self._patient_until = time.time() + START_SECONDS if progress.waits else 0
        self._is_closed = False

    async def open(self) -> None:
        """Begin to watch, and go on with the waits that were running."""
        hass, when = self._hass, self._rule.when
        configs = trigger_config(self._rule)
        if not isinstance(when, TimeOfDay):
            if not (entities := present(entities_in(when))):
                return
            if not isinstance(when, Begins) or when.seconds:  # `Progress` keeps the wait.
                configs = [{"trigger": "state", "entity_id": entities}]
        conditions = cv.CONDITIONS_SCHEMA(condition_config(self._rule.conditions))
        checks: list[Any] = await condition.async_validate_conditions_config(hass, conditions)
        self._conditions = await condition.async_conditions_from_config(
            hass, checks, _LOGGER, "rule"
        )
        configs = await trigger.async_validate_trigger_config(hass, cv.TRIGGER_SCHEMA(configs))
        self._detach = await trigger.async_initialize_triggers(
            hass, configs, self._triggered, DOMAIN, "rule", _log
        )
        if self._is_closed:
            self.close()
        elif not isinstance(when, TimeOfDay):
            before = self._copy()
            self._progress.begin(when, time.time(), hass.states.get)
            self._advance(time.time(), before)

    @callback
    def close(self) -> None:
        """Stop watching."""
        self._is_closed = True
        self._cancel_timer()
        if self._detach:
            self._detach()
        if self._conditions:
            self._conditions.async_unload()
        self._detach = self._conditions = None

    @callback
    def _triggered(self, variables: Json, context: Context | None = None) -> None:
        when, change, now = self._rule.when, variables["trigger"], time.time()
        if self._is_closed or self._hass.is_stopping:
            return
        if isinstance(when, TimeOfDay):
            self._fire("", None)
        elif new := change["to_state"]:
            before = self._copy()
            if self._progress.changed(when, change["from_state"], new, now, self._hass.states.get):
                self._fire(new.entity_id, context)
            elif before.waits or self._progress != before:
                self._advance(now, before)

    @callback
    def _ran_out(self, due: float, _: object) -> None:
        self._advance(max(due, time.time()), self._copy())

    def _advance(self, now: float, before: Progress) -> None:
        """Fire for the waits that have run out, and set the timer for the next."""
        when, progress = self._rule.when, self._progress
        assert not isinstance(when, TimeOfDay)
        is_patient = now < self._patient_until
        for entity_id in progress.elapse(when, now, self._hass.states.get, patient=is_patient):
            self._fire(entity_id, None)
        if progress != before:
            self._on_progress()
        self._cancel_timer()
        if progress.waits and not self._is_closed:
            due = min(at if at > now else self._patient_until for at in progress.waits.values())
            job = HassJob(partial(self._ran_out, due), cancel_on_shutdown=True)
            moment = dt_util.utc_from_timestamp(due)
            self._cancel_timer = async_track_point_in_utc_time(self._hass, job, moment)

    def _fire(self, entity_id: str, context: Context | None) -> None:
        # In an empty context, or the check would be added to the trace of a running automation.
        if self._conditions and contextvars.Context().run(self._conditions.async_check):
            self._on_fire(entity_id, context)

    def _copy(self) -> Progress:
        return replace(self._progress, waits=dict(self._progress.waits))


def _log(level: int, message: str, **more: Any) -> None:
    _LOGGER.log(level if level > logging.INFO else logging.DEBUG, "%s a rule", message, **more)
