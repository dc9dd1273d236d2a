"""A home with a real recorder, in a time zone that has DST."""

import logging

import pytest
from homeassistant.util import dt as dt_util

# The clocks went forward in Berlin on Sunday 29 March 2026.
NOW = "2026-03-31 12:20+02:00"

# The test plugin logs each statement, which the recorder's thread does between tests too.
logging.getLogger("sqlalchemy.engine").setLevel(logging.WARNING)


@pytest.fixture
async def recorded(recorder_mock, unfurnished, freezer):
    """Give Achai in an empty home. Its `at` moves the clock to a local time."""
    await unfurnished.hass.config.async_set_time_zone("Europe/Berlin")
    freezer.move_to(NOW)
    unfurnished.at = lambda text: freezer.move_to(dt_util.as_utc(dt_util.parse_datetime(text)))
    return await unfurnished.start(reflexes=False)
