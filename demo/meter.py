"""A past for the electricity meter, so that a new demo has statistics to ask about."""

from datetime import timedelta

from homeassistant.components.recorder import get_instance
from homeassistant.components.recorder.db_schema import StatisticsShortTerm
from homeassistant.components.recorder.models import StatisticData, StatisticMeanType
from homeassistant.components.recorder.statistics import async_import_statistics
from homeassistant.core import HomeAssistant
from homeassistant.util import dt as dt_util

METER = "sensor.electricity"
DAYS = 70


def backfill(hass: HomeAssistant) -> None:
    if "recorder" not in hass.config.components:
        return
    this_hour = dt_util.utcnow().replace(minute=0, second=0, microsecond=0)
    total, rows = 0.0, []
    for hours_ago in range(DAYS * 24, 0, -1):
        start = this_hour - timedelta(hours=hours_ago)
        local = dt_util.as_local(start)
        total += (0.9 if 17 <= local.hour < 22 else 0.2) + local.day % 5 / 50
        rows.append(StatisticData(start=start, sum=total))
    about = {
        "statistic_id": METER,
        "source": "recorder",
        "name": None,
        "has_sum": True,
        "mean_type": StatisticMeanType.NONE,
        "unit_class": "energy",
        "unit_of_measurement": "kWh",
    }
    async_import_statistics(hass, about, rows)
    # The recorder goes on from its newest five-minute row, and without one from zero.
    newest = StatisticData(
        start=this_hour - timedelta(minutes=5), sum=total, state=float(hass.states.get(METER).state)
    )
    get_instance(hass).async_import_statistics(about, [newest], StatisticsShortTerm)
