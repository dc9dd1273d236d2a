"""History, from a real recorder."""

import pytest
from homeassistant.auth.models import Group
from homeassistant.components.recorder import get_instance
from homeassistant.components.recorder.db_schema import States, StatesMeta
from homeassistant.helpers.recorder import session_scope
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import MockUser
from pytest_homeassistant_custom_component.components.recorder.common import (
    async_wait_recording_done,
)
from sqlalchemy import delete, insert, select

from demo.furnishing import CELSIUS

TOOL = "history__get_summary"


async def live(home, entity_id, *steps, **attributes):
    """Take an exposed entity through (local time in March, state, attributes)."""
    now = dt_util.now().isoformat()
    for when, state, *more in steps:
        home.at(f"2026-03-{when}")
        home.hass.states.async_set(entity_id, state, attributes | dict(*more))
    home.at(now)
    home.expose(entity_id)
    await async_wait_recording_done(home.hass)


async def summary(home, name, period):
    response = await home.call(TOOL, name=name, period=period)
    assert not response["error"], response
    (entity,) = response["result"]["entities"]
    return entity


async def in_database(home, work):
    def run():
        with session_scope(hass=home.hass) as session:
            work(session)

    await get_instance(home.hass).async_add_executor_job(run)


async def test_a_door_on_the_day_that_the_clocks_change(recorded):
    await live(
        recorded,
        "binary_sensor.door",
        *(("28 20:00", "off"), ("29 01:30", "on"), ("29 03:30", "off"), ("29 18:00", "on")),
        *(("29 18:10", "unavailable"), ("29 18:15", "on"), ("29 18:20", "on", {"battery": 9})),
        *(("29 18:30", "off"), ("30 09:00", "on")),
    )
    assert await summary(recorded, "door", "2026-03-29") == {
        "name": "door (binary_sensor)",
        "states": [
            "off: 21 h 30 min in all, changed to it 2 times, last on Sun 2026-03-29 18:30",
            "on: 1 h 25 min in all, changed to it 2 times, last on Sun 2026-03-29 18:00",
            "unavailable: 5 min in all",
        ],
        "changes": 4,
        "latest_changes": [
            "Sun 2026-03-29 18:30 off",
            "Sun 2026-03-29 18:00 on",
            "Sun 2026-03-29 03:30 off",
            "Sun 2026-03-29 01:30 on",
        ],
        "at_first": "off, since Sat 2026-03-28 20:00 or earlier",
    }


@pytest.mark.parametrize("recorder_config", [{"commit_interval": 30}])
async def test_a_change_that_is_not_committed_yet_counts(recorded):
    await live(recorded, "switch.pump", ("30 08:00", "off"))
    recorded.hass.states.async_set("switch.pump", "on")
    recorded.at("2026-03-31 12:20:01")
    assert (await summary(recorded, "pump", "today"))["changes"] == 1


async def test_the_state_after_an_opening_outage_has_its_time(recorded):
    steps = (("29 20:00", "unavailable"), ("30 09:00", "on"), ("30 09:05", "off"))
    await live(recorded, "binary_sensor.door", *steps)
    found = await summary(recorded, "door", "yesterday")
    assert found["first_known"] == "on, from Mon 2026-03-30 09:00"


async def test_moments_are_told_in_local_time_and_many_states_are_counted(recorded):
    await live(recorded, "event.bell", ("28 09:00", "2026-03-28T08:00:00+00:00"))
    found = await summary(recorded, "bell", "yesterday")
    assert (found["times"], found["last_before"]) == (0, "Sat 2026-03-28 09:00")
    alarms = [(f"30 {hour:02}:00", f"2026-04-01T{hour:02}:30:00+00:00") for hour in range(20)]
    await live(recorded, "sensor.alarm", *alarms)
    found = await summary(recorded, "alarm", "yesterday")
    assert found["latest_changes"][0] == "Mon 2026-03-30 19:00 Wed 2026-04-01 21:30"
    assert found["states"][-1] == f"and {21 - len(found['states'])} more"


async def test_the_mean_is_weighted_by_time_and_skips_outages(recorded):
    steps = (("29 23:00", "10"), ("30 18:00", "30"), ("30 20:00", "unavailable"))
    await live(recorded, "sensor.shed", *steps, **CELSIUS)
    found = await summary(recorded, "shed", "yesterday")
    assert found["min"] == "10°C at Mon 2026-03-30 00:00"
    assert found["max"] == "30°C at Mon 2026-03-30 18:00"
    assert (found["mean"], found["no_reading_for"]) == ("12°C", "4 h")


async def test_readings_in_an_earlier_unit_are_left_out(recorded):
    steps = (("29 23:00", "68", {"unit_of_measurement": "°F"}), ("30 12:00", "20"))
    await live(recorded, "sensor.shed", *steps, **CELSIUS)
    found = await summary(recorded, "shed", "yesterday")
    assert found["mean"] == "20°C"
    assert "another unit" in found["note"]
    await live(recorded, "sensor.loft", steps[0], ("31 12:00", "20"), **CELSIUS)
    assert (await summary(recorded, "loft", "yesterday")).keys() == {"name", "note"}

    meter = {"state_class": "total_increasing", "unit_of_measurement": "kWh"}
    await live(recorded, "sensor.meter", ("29 23:00", "100"), ("30 12:00", "104"), **meter)
    assert "not what was used" in (await summary(recorded, "meter", "yesterday"))["note"]


async def test_the_mean_of_a_wind_direction_goes_round(recorded):
    steps = (("29 23:00", "350"), ("30 12:00", "20"))
    await live(recorded, "sensor.vane", *steps, state_class="measurement_angle")
    assert (await summary(recorded, "vane", "yesterday"))["mean"] == "5"


async def test_a_thermostat_has_its_temperature_and_running_time(recorded):
    await live(
        recorded,
        "climate.hall",
        ("29 23:00", "heat", {"current_temperature": 18, "hvac_action": "heating"}),
        ("30 06:00", "heat", {"current_temperature": 22, "hvac_action": "idle"}),
    )
    found = await summary(recorded, "hall", "yesterday")
    assert found["states"] == ["heat: 24 h in all"]
    assert found["current_temperature"]["mean"] == "21°C"
    assert found["hvac_action"][1] == "heating: 6 h in all"


async def test_a_doorbell_has_the_times_at_which_it_rang(recorded):
    old, new = "2026-03-20T10:00:00+00:00", "2026-03-30T07:00:00+00:00"
    steps = (("29 23:00", old), ("30 09:00", new), ("30 10:00", "unavailable"), ("30 10:01", new))
    await live(recorded, "event.bell", *steps)
    found = await summary(recorded, "bell", "yesterday")
    assert (found["times"], found["latest"]) == (1, ["Mon 2026-03-30 09:00"])


async def test_it_says_when_the_record_is_shorter_or_empty(recorded):
    await live(recorded, "switch.pump", ("30 08:00", "off"))
    assert "since Mon 2026-03-30 08:00" in (await summary(recorded, "pump", "this month"))["note"]
    response = await recorded.call(TOOL, name="pump", period="last week")
    assert response["error"]
    assert "Nothing is on record" in response["result"]["error"]


async def test_an_idle_entity_outlives_its_purged_rows(recorded):
    await live(recorded, "switch.pump", ("01 08:00", "off"))
    await in_database(recorded, lambda session: session.execute(delete(States)))
    assert (await summary(recorded, "pump", "yesterday"))["states"] == ["off: 24 h in all"]


async def test_only_the_newest_rows_of_a_chatty_sensor_are_read(recorded):
    await live(recorded, "sensor.power", ("29 08:00", "9000"), state_class="measurement")
    now = dt_util.utcnow().timestamp()

    def chatter(session):
        key = session.scalar(select(StatesMeta.metadata_id).filter_by(entity_id="sensor.power"))
        rows = [
            {"metadata_id": key, "state": str(ago % 2), "last_updated_ts": now - ago}
            for ago in range(1, 30_000)
        ]
        session.execute(insert(States), rows)

    await in_database(recorded, chatter)
    found = await summary(recorded, "power", "today")
    assert found["mean"] == "0.5"
    assert "since Tue 2026-03-31 06:46: only the newest 20000" in found["note"]
    assert found["see"] == "statistics__get_summary"


@pytest.mark.parametrize("recorder_config", [{"exclude": {"entities": ["switch.pump"]}}])
async def test_an_excluded_entity_does_not_spoil_the_others(recorded):
    for entity_id in ("switch.pump", "switch.heater"):
        await live(recorded, entity_id, ("30 08:00", "off"))
    response = await recorded.call(TOOL, name=["pump", "heater"])
    pump, heater = response["result"]["entities"]
    assert not response["error"]
    assert "excluded from the recorder" in pump["error"]
    assert heater["changes"] == 0


async def test_too_many_entities_are_refused(recorded):
    for number in range(7):
        await live(recorded, f"switch.pump_{number}", ("30 08:00", "off"))
    result = (await recorded.call(TOOL, name="pump"))["result"]
    assert "7 entities fit, and 6 is the most" in result["error"]


@pytest.mark.parametrize("tool", [TOOL, "statistics__get_summary"])
async def test_hidden_and_forbidden_entities_do_not_exist(recorded, tool):
    for name in ("mine", "theirs", "hidden"):
        await live(recorded, f"sensor.{name}", ("30 08:00", "17"), **CELSIUS)
    recorded.expose("sensor.hidden", False)
    rights = {"sensor.mine": {"read": True}, "sensor.hidden": True}
    group = Group(name="Guests", policy={"entities": {"entity_ids": rights}})
    guest = MockUser(groups=[group]).add_to_hass(recorded.hass)
    names = ("mine", "sensor.theirs", "sensor.hidden")
    recorded.server.script = [[(tool, {"name": name}) for name in names]]
    await recorded.say("Tell me", user=guest)
    mine, *others = recorded.results()
    assert mine["entities"][0]["name"] == "mine (sensor/temperature)"
    assert ["may not be exposed" in other["error"] for other in others] == [True, True]
