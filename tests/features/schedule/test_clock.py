"""A clock that jumps loses nothing, and runs no command at the wrong time or twice."""

import time
from types import SimpleNamespace

import pytest
from homeassistant.components import persistent_notification
from homeassistant.core import CoreState

from custom_components.achai.features.schedule import jumps
from tests.features.delivery.conftest import notifications
from tests.features.schedule.test_scheduler import statuses
from tests.features.undo.test_undo import call


def rung(home):
    return [(e.data["kind"], e.data["due"][5:16]) for e in home.fired if e.data["status"] == "done"]


@pytest.mark.parametrize("days", [365, 3, -365])
@pytest.mark.parametrize("restarts", [False, True])
async def test_away_and_back(home, days, restarts):
    await home.say("remind me to call Ada at 5pm")
    await home.say("turn off the desk lamp in 360 minutes")
    await home.speak("wake me at 7 every day")
    jump = home.down_for if restarts else home.wait
    await jump(days=days)
    await home.wait(hours=2)
    await jump(days=-days)
    await home.wait(seconds=30)
    assert (rung(home), home.state("light.desk")) == ([], "on")
    for hours in (3, 1, 13):
        await home.wait(hours=hours)
    due = [("reminder", "03-26T16:00"), ("command", "03-26T17:00"), ("alarm", "03-27T06:00")]
    assert rung(home) == due
    await jump(days=days)
    await home.wait(hours=2)
    await jump(days=-days)
    assert rung(home) == due


async def test_a_short_leap_reports_nothing_and_runs_nothing_that_it_lands_on(home):
    await home.say("remind me to call Ada at 5pm")
    lamp = {"tool": "intent__HassTurnOff", "arguments": {"name": "Desk Lamp"}}
    await call(home, "time__schedule_command", at="12:00", date="2028-03-25", **lamp)
    await home.wait(days=365)
    await home.wait(minutes=1)
    assert (home.fired, home.state("light.desk")) == ([], "on")
    await home.wait(hours=1)  # A clock that stays is believed.
    assert statuses(home) == ["missed", "missed"]


async def test_what_rang_on_a_wrong_clock_rings_at_its_time(home):
    await home.call("time__set_reminder", at="12:00", date="2027-03-27", label="Bins")
    await home.speak("wake me at 12:00pm every saturday")
    await home.wait(days=-2)
    await home.wait(days=3)
    await home.wait(days=-1)
    home.fired.clear()
    await home.wait(days=1)
    assert statuses(home) == ["done", "done"]


async def test_a_countdown_keeps_its_length(home, monkeypatch):
    wrong_by = 0
    steady = SimpleNamespace(time=time.time, monotonic=lambda: time.monotonic() - wrong_by)
    monkeypatch.setattr(jumps, "time", steady)
    await home.say("set a timer for 5 minutes")
    await home.say("turn off the desk lamp in 5 minutes")
    for step in (365 * 86_400, -730 * 86_400):
        wrong_by += step
        await home.wait(seconds=step + 60)
        await home.say("list my timers")
    assert not home.fired
    await home.wait(minutes=3)
    assert statuses(home) == ["done", "done"]


async def test_one_that_fires_as_home_assistant_stops_is_told_of_at_the_next_start(home):
    await home.speak("set a timer for 1 minute")
    home.hass.set_state(CoreState.stopping)
    await home.wait(minutes=1)
    notes = persistent_notification._async_get_or_create_notifications(home.hass)  # noqa: SLF001
    notes.clear()
    home.hass.set_state(CoreState.running)
    await home.down_for(seconds=30)
    assert (notifications(home.hass), statuses(home)) == (["`Timer: it's time.`"], ["done"])
