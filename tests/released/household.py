"""The home in which a release's surface and files are recorded, and later opened."""

import gzip
import json
from pathlib import Path

import attr
from homeassistant.helpers import entity_registry as er
from pytest_homeassistant_custom_component.common import MockConfigEntry, MockUser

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

# A sentence for each kind of reflex, with its language.
REFLEXES = {
    "command": ("turn off the desk lamp", "en"),
    "undo": ("undo that", "en"),
    "memory": ("remember that the bins go out on Monday", "en"),
    "schedule": ("wake me at 8 every Sunday", "en"),
    "phrase": ("run the good night routine", "en"),
    "sentence": ("włącz Floor Lamp", "pl"),
}
# A rule and a house rule, which releases have stored since 0.2.0.
RULES = ("when the kitchen window closes, turn on the study fan", "never turn on the bedroom fan")


async def move_in(house):
    """Make the owner the same person in every run, and each entity the same in the registry."""
    entities = er.async_get(house.hass).entities
    for entity_id in house.entities:
        entities[entity_id] = attr.evolve(entities[entity_id], id=f"id of {entity_id}")
    group = await house.hass.auth.async_get_group("system-admin")
    house.owner = MockUser(id="0" * 32, name="Owner", groups=[group]).add_to_hass(house.hass)


async def open_release(house, release, database="achai.db.gz", bot_url=None):
    """Start Achai on the entry and a database that a release stored."""
    await move_in(house)
    folder = Path(house.hass.config.path("achai"))
    unpack(release / database, folder / "achai.db")
    text = (release / "entry.json").read_text().replace("MODEL_URL", house.server.url)
    stored = json.loads(text.replace("BOT_URL", bot_url or house.server.url))  # The bot is off.
    subentries = stored.pop("subentries")
    house.entry = MockConfigEntry(domain="achai", subentries_data=subentries, **stored)
    house.entry.add_to_hass(house.hass)
    assert await house.hass.config_entries.async_setup(house.entry.entry_id)
    await house.hass.async_block_till_done()
    assert not was_rebuilt(folder)
    return house


def unpack(packed, path):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    return path


def was_rebuilt(folder):
    return any(folder.glob("*corrupt*"))
