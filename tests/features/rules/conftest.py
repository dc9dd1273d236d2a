"""Fixtures of the rules' tests."""

from datetime import timedelta

import pytest
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import async_capture_events

from tests.features.delivery.conftest import NO_QUIET_HOURS

from .keeping import DOOR


@pytest.fixture
async def home(furnished, freezer):
    """Give Achai at noon on a frozen clock, with a door sensor. `fired` has the rules' events."""
    freezer.move_to(dt_util.start_of_local_day() + timedelta(days=1, hours=12))
    await furnished.add(DOOR, "Back Door", "kitchen", "off", {"device_class": "door"})
    await furnished.start(options=NO_QUIET_HOURS)
    furnished.fired = async_capture_events(furnished.hass, "achai_rule_fired")
    return furnished
