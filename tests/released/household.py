"""The home in which a release's surface and files are recorded, and later opened."""

from pathlib import Path

from pytest_homeassistant_custom_component.common import MockUser

FOLDER = Path(__file__).parent
RELEASES = sorted(path.parent for path in FOLDER.glob("*/surface.txt"))

# Every feature is on, so that all tools are offered. Nothing expires, however late this is read.
OPTIONS = {
    "shell": True,
    "receipts_keep_days": 0,
    "daily_tokens": 1_000_000,
    "confirm": {"entities": ["switch.coffee"]},
    "skills_off": ["battery-check"],
    "iot_devices": [
        {"name": "pump", "type": "bool", "access": "write", "topic": "pump/set"},
    ],
}


async def move_in(house):
    """Make the owner the same person in every run."""
    group = await house.hass.auth.async_get_group("system-admin")
    house.owner = MockUser(id="0" * 32, name="Owner", groups=[group]).add_to_hass(house.hass)
