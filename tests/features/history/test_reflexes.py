"""The forecast and energy with no model, from a real recorder and energy dashboard."""

from datetime import timedelta

from homeassistant.components.energy.data import async_get_manager
from homeassistant.components.recorder import get_instance
from homeassistant.components.recorder.db_schema import Statistics, StatisticsShortTerm
from homeassistant.components.recorder.models import StatisticMeanType
from homeassistant.components.weather import WeatherEntityFeature as Feature
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.components.recorder.common import (
    async_wait_recording_done,
)

from demo.furnishing import ENERGY, WEATHER
from tests.features.history.test_statistics import utc
from tests.features.history.test_weather import every
from tests.reflex.test_questions import WATTS, check

SORRY = "Sorry, I didn't understand that."


async def test_the_forecast(unfurnished, freezer):
    await unfurnished.hass.config.async_set_time_zone("Europe/Berlin")
    freezer.move_to("2026-03-26 12:20+01:00")
    house = await unfurnished.start(model=False)
    await check(house, "will it rain => I can't tell, as no forecast is exposed to Assist.")
    sky = await house.add("weather.home", "Sky", None, "sunny", WEATHER)
    tomorrow = "Tomorrow: rainy, 12 to 17°C, 85% chance of rain."
    await check(
        house,
        f"""
        what's the weather tomorrow => {tomorrow}
        What's tomorrow's forecast? => {tomorrow}
        how cold will it be on friday => {tomorrow}
        do I need an umbrella tomorrow => Yes, probably. {tomorrow}
        what's the weather / and tomorrow? => {tomorrow}
        what time is it / and tomorrow? => {SORRY}
        今天天气怎么样 / 后天呢 / 那明天呢 => 明天有雨，12到17°C，降雨概率85%。
        明天天气怎么样 => 明天有雨，12到17°C，降雨概率85%。
        明天会下雨吗 => 很可能会。明天有雨，12到17°C，降雨概率85%。
        what's the weather in may => I have no forecast for that time.
        what's the weather in Paris tomorrow => {SORRY}
        what was the weather yesterday => {SORRY}
        will it rain next friday => {SORRY}
        set the temperature tomorrow => {SORRY}
        上海明天天气怎么样 => 抱歉，我没听懂。
        """,
    )

    def hour(at):  # It rains from 14:00 to 15:00, local time.
        return {"condition": "rainy" if at.hour == 13 else "cloudy", "native_temperature": 9}

    sky.async_forecast_hourly = every(1, 24, hour)
    sky.set(supported_features=Feature.FORECAST_DAILY | Feature.FORECAST_HOURLY)
    await check(
        house,
        """
        will it rain => Yes, probably. Today: rainy, 9°C.
        is it going to rain tonight => No, probably not. Tonight: cloudy, 9°C.
        will it snow this evening => No, probably not. This evening: cloudy, 9°C.
        今晚下雨吗 => 应该不会。今晚阴，9°C。
        """,
    )


async def meter(house, entity_id, name, hourly, unit="kWh", exposed=True, start="03-28 00:00"):
    """Add a meter that has counted evenly until now."""
    attributes = ENERGY | {"friendly_name": name, "unit_of_measurement": unit}
    house.hass.states.async_set(entity_id, "1", attributes)
    house.expose(entity_id, exposed)
    about = {
        "statistic_id": entity_id,
        "source": "recorder",
        "name": None,
        "has_sum": True,
        "mean_type": StatisticMeanType.NONE,
        "unit_class": None if unit == "EUR" else "energy",
        "unit_of_measurement": unit,
    }
    for table, first, end in (
        (Statistics, start, "03-31 12:00"),
        (StatisticsShortTerm, "03-31 11:00", "03-31 12:20"),
    ):
        ends = [
            utc(first) + (n + 1) * table.duration
            for n in range((utc(end) - utc(first)) // table.duration)
        ]
        rows = [
            {"start": at - table.duration, "sum": hourly * (at - utc(start)) / timedelta(hours=1)}
            for at in ends
        ]
        get_instance(house.hass).async_import_statistics(about, rows, table)
    await async_wait_recording_done(house.hass)


async def test_energy(recorder_mock, unfurnished, freezer):
    hass = unfurnished.hass
    await hass.config.async_set_time_zone("Europe/Berlin")
    freezer.move_to("2026-03-31 12:20+02:00")
    house = await unfurnished.start(model=False)
    await meter(house, "sensor.main", "House Energy", 3)
    await meter(house, "sensor.dryer", "Dryer Plug Energy", 1000, "Wh")
    await meter(house, "sensor.fridge", "冰箱用电量", 0.5)
    await meter(house, "sensor.sauna", "Sauna Energy", 1.5, exposed=False)
    await meter(house, "sensor.cost", "Cost", 0.75, "EUR", exposed=False, start="03-30 00:00")
    await house.add("sensor.kettle", "Kettle Power", None, "2000", WATTS)
    await house.add("sensor.tv", "TV Power", None, "80", WATTS)
    no_price = "I don't know the price. It can be set in the energy dashboard."
    await check(
        house,
        f"""
        what used the most energy yesterday => The Dryer used the most yesterday: 24 kWh. Next came 冰箱.
        how much electricity have we used today => You used 37 kWh from the grid today.
        what did the dryer cost yesterday => The Dryer used 24 kWh yesterday. {no_price}
        what's using the most power right now => The Kettle is drawing the most: 2000 W.
        how much energy did we use last year => I have no energy records for that time.
        how much energy did the sauna use today => {SORRY}
        how much did the dryer cost => {SORRY}
        how much energy does a whale use => {SORRY}
        """,  # noqa: E501
    )

    assert await async_setup_component(hass, "energy", {})
    grid = {"type": "grid", "stat_energy_from": "sensor.main", "stat_cost": "sensor.cost"}
    devices = [{"stat_consumption": f"sensor.{key}"} for key in ("dryer", "fridge", "sauna")]
    manager = await async_get_manager(hass)
    manager.data = {"energy_sources": [grid], "device_consumption": devices}
    await check(
        house,
        f"""
        how much did electricity cost yesterday => You used 72 kWh (€18.00) from the grid yesterday.
        what did the dryer cost yesterday => The Dryer used 24 kWh (about €6.00) yesterday.
        what did we spend on electricity on saturday => You used 72 kWh from the grid on Saturday. {no_price}
        昨天电费多少钱 => 昨天从电网用电72 kWh，电费18.00欧元。
        冰箱昨天用了多少电 => 冰箱昨天用电12 kWh，约3.00欧元。
        昨天什么最耗电 => 昨天Dryer用电最多，24 kWh，约6.00欧元。其次是冰箱。
        """,  # noqa: E501
    )
    result = (await house.call("energy__get_usage", period="yesterday"))["result"]
    assert result["from_grid"] == "72 kWh, 18.00 EUR"
    assert result["devices"] == ["Dryer: 24 kWh, 6.00 EUR", "冰箱: 12 kWh, 3.00 EUR"]
    assert (await house.call("energy__get_usage", name="sensor.sauna"))["error"]

    # A fixed price needs no meter of the grid.
    grid |= {"stat_cost": None, "number_energy_price": 0.5}
    house.expose("sensor.main", False)
    result = (await house.call("energy__get_usage", period="yesterday"))["result"]
    assert ("from_grid" in result, result["devices"][0]) == (False, "Dryer: 24 kWh, 12.00 EUR")
