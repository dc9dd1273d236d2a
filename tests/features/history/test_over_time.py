"""When a model is told of history, statistics and forecasts."""

import json
import subprocess
import sys

from demo.furnishing import ENERGY, WEATHER

HISTORY, STATISTICS = "history__get_summary", "statistics__get_summary"
FORECAST = "weather__get_forecast"


async def shown_for(home, sentence):
    await home.say(sentence, chat=sentence)
    tools = (tool["function"] for tool in home.server.requests[-1]["tools"])
    return {tool["name"]: tool for tool in tools if tool["name"] in (HISTORY, STATISTICS, FORECAST)}


async def test_the_sentence_brings_small_tools(recorded):
    await recorded.add("sensor.meter", "Meter", None, "1", ENERGY)
    await recorded.add("weather.home", "Sky", None, "sunny", WEATHER)
    for sentence, tools in [
        ("When did the door last open?", {HISTORY}),
        ("How much energy did we use last month?", {HISTORY, STATISTICS}),
        ("What was the average temperature yesterday?", {HISTORY, STATISTICS}),
        ("Will it rain?", {FORECAST}),
        ("大门上次是什么时候开的", {HISTORY}),
        ("上個月用了多少電", {STATISTICS}),
        ("明天会下雨吗", {FORECAST}),
        ("Turn on the lamp", set()),
    ]:
        shown = await shown_for(recorded, sentence)
        assert shown.keys() == tools, sentence
        assert all(len(json.dumps(spec)) < 450 for spec in shown.values()), sentence


async def test_statistics_need_a_sensor_that_has_them(recorded):
    await recorded.add("sensor.mood", "Mood", None, "fine")
    assert (await shown_for(recorded, "history statistics forecast")).keys() == {HISTORY}


async def test_without_a_recorder_or_a_forecast_none_is_listed(modelled):
    await modelled.add("weather.window", "Window", None, "sunny")
    assert not await shown_for(modelled, "history statistics forecast")
    for tool in (HISTORY, STATISTICS):
        result = (await modelled.call(tool, name="Study Temperature"))["result"]
        assert "recorder is not running" in result["error"]


async def test_a_name_is_offered_only_among_several_forecasts(modelled):
    for name, offered in (("home", False), ("cabin", True)):
        await modelled.add(f"weather.{name}", name, None, "sunny", WEATHER)
        spec = (await shown_for(modelled, f"Forecast {name}"))[FORECAST]
        assert ("name" in spec["parameters"]["properties"]) is offered


def test_the_recorder_is_not_imported_until_it_is_read():
    code = (
        "import sys, homeassistant, custom_components.achai.features.history;"
        "assert 'custom_components.achai.ha_compat.recorder' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
