"""Long-term statistics, from a real recorder."""

from datetime import timedelta

import pytest
from homeassistant.components.recorder import get_instance
from homeassistant.components.recorder.db_schema import Statistics, StatisticsShortTerm
from homeassistant.components.recorder.models import StatisticMeanType
from homeassistant.setup import async_setup_component
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.components.recorder.common import (
    async_wait_recording_done,
    do_adhoc_statistics,
)

from demo.furnishing import CELSIUS, ENERGY

TOOL = "statistics__get_summary"


def utc(local):
    return dt_util.as_utc(dt_util.parse_datetime(f"2026-{local}"))


async def store(home, attributes, table, start, end, values):
    """Give the exposed sensor.main rows, whose `values` are a function of their end."""
    home.hass.states.async_set("sensor.main", "1", attributes)
    home.expose("sensor.main")
    meter = attributes["device_class"] == "energy"
    about = {
        "statistic_id": "sensor.main",
        "source": "recorder",
        "name": None,
        "has_sum": meter,
        "mean_type": StatisticMeanType.NONE if meter else StatisticMeanType.ARITHMETIC,
        "unit_class": attributes["device_class"],
        "unit_of_measurement": "kWh" if meter else "°C",
    }
    count = (utc(end) - utc(start)) // table.duration
    starts = (utc(start) + index * table.duration for index in range(count))
    rows = [{"start": at} | values(at + table.duration) for at in starts]
    get_instance(home.hass).async_import_statistics(about, rows, table)
    await async_wait_recording_done(home.hass)


def a_kwh_an_hour(end):
    return {"sum": (end - utc("01-31 00:00")) / timedelta(hours=1)}


async def summary(home, period, name="main"):
    response = await home.call(TOOL, name=name, period=period)
    assert not response["error"], response
    (entity,) = response["result"]["entities"]
    return entity


@pytest.fixture
async def metered(recorded):
    await store(recorded, ENERGY, Statistics, "01-31 00:00", "03-31 12:00", a_kwh_an_hour)
    await store(recorded, ENERGY, StatisticsShortTerm, "03-30 10:00", "03-31 12:20", a_kwh_an_hour)
    return recorded


async def test_the_energy_of_last_month(metered):
    found = await summary(metered, "last month", name="energy")
    assert found["change"] == "672 kWh"
    assert found["by_week"][:2] == ["2026-02-01 to 02-01: 24", "2026-02-02 to 02-08: 168"]
    assert "note" not in found


async def test_parts_of_hours_count(metered):
    for period, change in [
        ("today", "12.33 kWh"),
        ("last 10 minutes", "0.167 kWh"),
        ("last 24 hours", "24 kWh"),
        ("2026-03-29", "23 kWh"),
        ("yesterday 10:00 to yesterday 10:30", "0.5 kWh"),  # The oldest five-minute rows.
        ("yesterday 20:15 to today 08:45", "12.5 kWh"),
    ]:
        assert (await summary(metered, period))["change"] == change, period


async def test_days_follow_the_local_clock(metered):
    assert (await summary(metered, "since saturday"))["by_day"] == [
        "Sat 03-28: 24",
        "Sun 03-29: 23",
        "Mon 03-30: 24",
        "Tue 03-31 00:00-12:20: 12.33",
    ]


async def test_no_hour_is_lost_in_a_zone_with_half_hours(metered):
    await metered.hass.config.async_set_time_zone("Asia/Kolkata")
    for day in ("2026-02-10", "2026-03-31 00:00 to 2026-03-31 12:00"):
        expected = "24 kWh" if day == "2026-02-10" else "12 kWh"
        assert (await summary(metered, day))["change"] == expected


async def test_it_says_when_the_data_is_shorter_or_empty(metered):
    assert "runs from Sat 2026-01-31 00:00" in (await summary(metered, "this year"))["note"]
    for period, message in (("last year", "no statistics for this"), ("last 3 years", "731 days")):
        assert message in (await metered.call(TOOL, name="main", period=period))["result"]["error"]


async def test_a_wrong_name_gets_the_meters(metered):
    result = (await metered.call(TOOL, name="electricity"))["result"]
    assert result["meters"] == ["main (sensor/energy)"]


async def test_levels_are_in_the_unit_that_is_shown(recorded):
    def levels(end):
        mean = 30 if end == utc("03-30 15:00") else 6
        return {"min": mean - 1, "mean": mean, "max": mean + 5}

    attributes = CELSIUS | {"unit_of_measurement": "°F"}
    await store(recorded, attributes, Statistics, "03-30 00:00", "03-31 00:00", levels)
    found = await summary(recorded, "yesterday")
    assert (found["mean"], found["max"]) == ("44.6°F", "95°F around Mon 2026-03-30 14:00")
    assert found["by_3_hours"][0] == "Mon 03-30 00:00-03:00: min 41, mean 42.8, max 51.8"


async def test_a_new_meter_counts_before_its_first_hour_is_compiled(recorded):
    assert await async_setup_component(recorded.hass, "sensor", {})
    for minute, reading in ((1, "100"), (3, "101"), (6, "103"), (8, "0"), (9, "2")):
        recorded.at(f"2026-03-31 12:2{minute}")
        recorded.hass.states.async_set("sensor.main", reading, ENERGY)
    recorded.expose("sensor.main")
    recorded.at("2026-03-31 12:31")
    await async_wait_recording_done(recorded.hass)
    for start in ("03-31 12:20", "03-31 12:25"):
        do_adhoc_statistics(recorded.hass, start=utc(start))
    await async_wait_recording_done(recorded.hass)
    assert (await summary(recorded, "today"))["change"] == "5 kWh"


async def test_an_entity_without_statistics_brings_the_history_tool(recorded):
    await recorded.add("switch.pump", "Pump", state="on")
    recorded.server.script = [[(TOOL, {"name": "Pump"})]]
    await recorded.say("Tell me")
    assert recorded.results()[0]["error"] == "It has no long-term statistics."
    assert "history__get_summary" in recorded.shown_tools()
