"""Counts of tokens and turns, the sensors that show them, and the daily token budget."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict
from statistics import fmean

from homeassistant.components.sensor import (
    SensorDeviceClass,
    SensorEntity,
    SensorEntityDescription,
    SensorStateClass,
)
from homeassistant.const import PERCENTAGE, EntityCategory, Platform, UnitOfTime
from homeassistant.core import CALLBACK_TYPE, HassJob, callback
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback
from homeassistant.helpers.event import async_call_later
from homeassistant.util import dt as dt_util

from ...agent.encoding import Json
from ...agent.model import Usage
from ...agent.request import StoredCall, Verdict
from ...agent.storage import StoreError
from ...agent.turn import BY_REFLEX, Turn
from ...const import CONF_DAILY_TOKENS, DOMAIN
from ...store.key_values import KeyValueStore
from ..base.feature import Abilities, AgentSettings, Feature, Shared
from ..base.protocols import ApprovalQueue
from .flow import BudgetSteps

_LOGGER = logging.getLogger(__name__)

BATCH_SECONDS = 10
"""Counts are saved in batches, so that no turn waits for a database write or a state update."""
RECENT_TURNS = 100

_UNANSWERED = ("not_understood", "needs_model", "too_long")


class UsageFeature(Feature):
    """Counts for all models and agents together. Follows the `Budget` protocol."""

    option_steps = (BudgetSteps,)

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._store = KeyValueStore(shared.database, "usage")
        self._budget = int(shared.entry.options.get(CONF_DAILY_TOKENS) or 0)
        self._total = Usage()
        self._day, self._spent = "", 0
        self._recent: deque[tuple[bool, float]] = deque(maxlen=RECENT_TURNS)
        """Whether a reflex answered each turn, and its seconds."""
        self.stored = Usage()
        """The last saved total, which the sensors show.

        A total in memory could fall after a crash, and HA's statistics would read that as a reset.
        """
        self._listeners: list[Callable[[], None]] = []
        self._is_running = self._is_dirty = False
        self._saving = asyncio.Lock()
        self._stop_timer: CALLBACK_TYPE | None = None

    @property
    def today(self) -> int:
        """Return the tokens in and out since local midnight."""
        return self._spent if self._day == _local_day() else 0

    @property
    def is_over_budget(self) -> bool:
        """Return whether no model is to be asked until midnight."""
        return 0 < self._budget <= self.today

    @property
    def reflex_percent(self) -> float | None:
        """Return the share of recent turns that reflexes answered."""
        return round(100 * fmean(by for by, _ in self._recent), 1) if self._recent else None

    @property
    def reply_seconds(self) -> float | None:
        """Return the mean time that recent turns took."""
        return round(fmean(seconds for _, seconds in self._recent), 3) if self._recent else None

    def spend(self, usage: Usage) -> None:
        """Count one request to a model."""
        self._total += usage
        self._spent = self.today + usage.input_tokens + usage.output_tokens
        self._day = _local_day()
        self._changed()

    def after_turn(self, turn: Turn) -> None:
        """Count a turn. Direct tool calls and verdicts are left out, as they never need a model."""
        if not isinstance(turn.request.kind, StoredCall | Verdict):
            by_reflex = turn.handled_by == BY_REFLEX and turn.failure not in _UNANSWERED
            self._recent.append((by_reflex, max(time.time() - turn.request.arrived, 0)))
        self._changed()

    def listen(self, listener: Callable[[], None]) -> CALLBACK_TYPE:
        """Call `listener` after each batch is saved, and return a function that stops that."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    async def start(self) -> None:
        """Continue from the stored counts."""
        if counts := (await self._store.load()).get("counts"):
            self._total = self.stored = Usage(**counts["total"])
            self._day, self._spent = counts["day"], counts["spent"]
            self._recent.extend(map(tuple, counts["recent"]))
        self._is_running = True

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Count the agent's turns."""
        return Abilities(after_turn=[self.after_turn])

    async def add_entities(self, platform: Platform, add: AddConfigEntryEntitiesCallback) -> None:
        """Add the sensors."""
        if platform is Platform.SENSOR:
            queues = self.shared.find(ApprovalQueue)
            add(_sensors(self, lambda: sum(queue.waiting_count for queue in queues)))

    async def stop(self) -> None:
        """Store the last batch."""
        self._is_running = False
        if self._stop_timer:
            self._stop_timer()
            self._stop_timer = None
        await self._save()

    def status(self) -> Json:
        """Return the totals, and where the budget stands."""
        budget = {
            "tokens_today": self.today,
            "daily_tokens": self._budget or None,
            "over_budget": self.is_over_budget,
        }
        return {"usage": asdict(self._total) | budget}

    def _changed(self) -> None:
        if not self._is_running:
            return
        self._is_dirty = True
        if not self._stop_timer:
            job = HassJob(self._end_batch, cancel_on_shutdown=True)
            self._stop_timer = async_call_later(self.shared.hass, BATCH_SECONDS, job)

    @callback
    def _end_batch(self, _: object) -> None:
        self._stop_timer = None
        self.shared.entry.async_create_task(self.shared.hass, self._save())

    async def _save(self) -> None:
        async with self._saving:
            if not self._is_dirty:
                return
            self._is_dirty, total = False, self._total
            counts = {
                "total": asdict(total),
                "day": self._day,
                "spent": self._spent,
                "recent": [(by, round(seconds, 4)) for by, seconds in self._recent],
            }
            try:
                await self._store.save({"counts": counts})
            except StoreError as err:
                self._is_dirty = True
                _LOGGER.warning("The counts of tokens could not be stored: %s", err)
            else:
                self.stored = total
        for listener in self._listeners:
            listener()


def _local_day() -> str:
    return dt_util.now().date().isoformat()


_DEVICE = "usage"


class UsageSensor(SensorEntity):
    """One figure, whose state is written after each batch."""

    # Being diagnostic also keeps it from being exposed to Assist by default.
    _attr_entity_category = EntityCategory.DIAGNOSTIC
    _attr_has_entity_name = True

    def __init__(
        self,
        feature: UsageFeature,
        description: SensorEntityDescription,
        read: Callable[[], float | None],
        *,
        polled: bool = False,
    ) -> None:
        self.entity_description, self._feature, self._read = description, feature, read
        self._attr_should_poll = polled
        self._attr_translation_key = description.key
        self._attr_unique_id = f"usage_{description.key}"
        self._attr_device_info = dr.DeviceInfo(
            identifiers={(DOMAIN, _DEVICE)},
            translation_key=_DEVICE,
            manufacturer="Achai",
            entry_type=dr.DeviceEntryType.SERVICE,
        )

    @property
    def native_value(self) -> float | None:
        """Return the figure."""
        return self._read()

    async def async_added_to_hass(self) -> None:
        """Listen for batches."""
        self.async_on_remove(self._feature.listen(self.async_write_ha_state))


def _sensors(feature: UsageFeature, count_waiting: Callable[[], int]) -> list[UsageSensor]:
    """Return the sensors of the usage device."""
    share = SensorEntityDescription(
        key="reflex_share",
        native_unit_of_measurement=PERCENTAGE,
        state_class=SensorStateClass.MEASUREMENT,
        suggested_display_precision=0,
    )
    reply_time = SensorEntityDescription(
        key="reply_time",
        device_class=SensorDeviceClass.DURATION,
        native_unit_of_measurement=UnitOfTime.SECONDS,
        state_class=SensorStateClass.MEASUREMENT,
        suggested_display_precision=2,
    )
    waiting = SensorEntityDescription(
        key="waiting_approvals", state_class=SensorStateClass.MEASUREMENT
    )
    return [
        UsageSensor(feature, _tokens("tokens_in"), lambda: feature.stored.input_tokens),
        UsageSensor(feature, _tokens("tokens_out"), lambda: feature.stored.output_tokens),
        UsageSensor(feature, _tokens("tokens_cached"), lambda: feature.stored.cached_tokens),
        UsageSensor(feature, share, lambda: feature.reflex_percent),
        UsageSensor(feature, reply_time, lambda: feature.reply_seconds),
        # An approval whose agent or caller is gone ends without a turn, and so without a batch.
        UsageSensor(feature, waiting, count_waiting, polled=True),
    ]


def _tokens(key: str) -> SensorEntityDescription:
    return SensorEntityDescription(
        key=key, native_unit_of_measurement="tokens", state_class=SensorStateClass.TOTAL_INCREASING
    )
