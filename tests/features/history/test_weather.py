"""Forecasts, from real weather entities."""

from datetime import timedelta

import pytest
from homeassistant.components.weather import WeatherEntityFeature as Feature
from homeassistant.util import dt as dt_util

from demo.furnishing import WEATHER

TOOL = "weather__get_forecast"


@pytest.fixture
async def home(unfurnished, freezer):
    await unfurnished.hass.config.async_set_time_zone("Europe/Berlin")
    freezer.move_to("2026-03-28 12:20+01:00")
    unfurnished.sky = await unfurnished.add("weather.home", "Sky", None, "sunny", WEATHER)
    return await unfurnished.start(reflexes=False)


def every(hours, count, values):
    async def forecast():
        first = dt_util.utcnow().replace(minute=0)
        times = (first + timedelta(hours=hours * index) for index in range(count))
        return [{"datetime": at.isoformat()} | values(at) for at in times]

    return forecast


async def ask(home, **arguments):
    return (await home.call(TOOL, **arguments))["result"]


async def test_the_only_entity_is_the_default(home):
    result = await ask(home, period="tomorrow")
    assert result["forecast"] == [
        "Sun 2026-03-29: rainy, high 17°C, low 12°C, chance of precipitation 85%"
    ]
    assert "note" not in result
    assert (await ask(home))["note"] == "The daily forecast reaches only to Wed 2026-04-01."
    assert "reaches only to" in (await ask(home, period="2026-05-01"))["error"]
    assert "is over" in (await ask(home, period="yesterday"))["error"]


async def test_part_of_a_day_is_hourly_in_local_time(home):
    home.sky.async_forecast_hourly = every(1, 48, lambda at: {"native_temperature": at.hour})
    home.sky.set(supported_features=Feature.FORECAST_DAILY | Feature.FORECAST_HOURLY)
    lines = (await ask(home, period="tomorrow 01:00 to tomorrow 04:00"))["forecast"]
    assert lines == ["Sun 2026-03-29 01:00: 0°C", "Sun 2026-03-29 03:00: 1°C"]
    assert (await ask(home, period="today"))["type"] == "daily"
    result = await ask(home, type="hourly")
    assert len(result["forecast"]) == 24
    assert "first 24 of 48" in result["note"]


async def test_a_missing_type_gives_way_to_the_nearest(home):
    home.sky.async_forecast_twice_daily = every(
        12, 4, lambda at: {"is_daytime": at.hour < 18, "condition": "fog", "native_wind_speed": 9}
    )
    home.sky.set(supported_features=Feature.FORECAST_TWICE_DAILY)
    result = await ask(home, type="daily", period="tomorrow")
    assert result["forecast"][0] == "Sun 2026-03-29 00:00: night, fog, wind 9 km/h"
    assert result["note"] == "It has no daily forecast."


async def test_it_does_not_guess_the_place(home):
    assert (await ask(home, name="Paris"))["candidates"] == ["Sky (weather)"]
    await home.add("weather.cabin", "Cabin", None, "snowy", WEATHER)
    assert "Several forecasts fit" in (await ask(home))["error"]
    assert (await ask(home, name="cabin"))["now"].startswith("snowy")


async def test_it_says_why_there_is_no_forecast(home):
    home.sky.set(days=[])
    assert "no forecast at present" in (await ask(home))["error"]
    home.sky.set(available=False)
    assert "unavailable" in (await ask(home))["error"]
    home.expose("weather.home", False)
    assert "is exposed to Assist" in (await ask(home, name="weather.home"))["error"]


async def test_a_user_who_may_only_read_gets_it(home, hass_read_only_user):
    home.server.script = [[(TOOL, {})]]
    await home.say("Will it rain?", user=hass_read_only_user)
    assert len(home.results()[0]["forecast"]) == 5
