"""The custom integration that owns the simulated devices, which need a config entry."""

import json
from pathlib import Path

from homeassistant.config_entries import ConfigEntry, ConfigFlow, ConfigFlowResult
from homeassistant.core import HomeAssistant
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers.entity_platform import (
    AddConfigEntryEntitiesCallback,
    async_get_current_platform,
)
from homeassistant.util.json import load_json_object

from demo import Json
from demo.simulator import DOMAIN
from demo.simulator.entities import ENTITY_TYPES, Simulated

type SimulatorEntry = ConfigEntry[dict[str, Simulated]]

TITLE = "Simulated home"
HOME_FILE = "simulated_home.json"
VOICE_PLATFORMS = ("tts", "assist_satellite")


def install(config_dir: Path, home: Json) -> None:
    """Write `home`, and the files in which Home Assistant looks for this module's parts."""
    folder = config_dir / "custom_components" / DOMAIN
    folder.mkdir(parents=True, exist_ok=True)
    (folder.parent / "__init__.py").touch()  # Or the project's folder of that name would win.
    files = {
        "manifest.json": json.dumps({"domain": DOMAIN, "name": TITLE, "version": "1.0.0"}),
        "__init__.py": f"from {__name__} import async_setup_entry, async_unload_entry\n",
        "config_flow.py": f"from {__name__} import SimulatorFlow\n",
    }
    for domain in ENTITY_TYPES:
        files[f"{domain}.py"] = f"from {__name__} import async_add as async_setup_entry\n"
    for domain in VOICE_PLATFORMS:
        files[f"{domain}.py"] = f"from {__package__}.voice import async_add as async_setup_entry\n"
    for name, text in files.items():
        (folder / name).write_text(text)
    (config_dir / HOME_FILE).write_text(json.dumps(home))


class SimulatorFlow(ConfigFlow, domain=DOMAIN):
    async def async_step_user(self, user_input: Json | None = None) -> ConfigFlowResult:
        return self.async_create_entry(title=TITLE, data={})


def platforms_of(hass: HomeAssistant, entry: SimulatorEntry) -> list[str]:
    """Name even those that this home does not use, so that every intent is registered."""
    devices = dr.async_entries_for_config_entry(dr.async_get(hass), entry.entry_id)
    ids = (own for device in devices for _, own in device.identifiers)
    has_voice = any(own.startswith("assist_satellite.") for own in ids)
    return [*ENTITY_TYPES, *(VOICE_PLATFORMS if has_voice else ())]


async def async_setup_entry(hass: HomeAssistant, entry: SimulatorEntry) -> bool:
    home = await hass.async_add_executor_job(load_json_object, hass.config.path(HOME_FILE))
    for spec in home["devices"]:
        dr.async_get(hass).async_get_or_create(
            config_entry_id=entry.entry_id,
            identifiers={(DOMAIN, spec["id"])},
            name=spec["name"],
            manufacturer=spec.get("manufacturer"),
            model=spec.get("model"),
        )
    entry.runtime_data = {
        spec["id"]: ENTITY_TYPES[spec["id"].partition(".")[0]](spec) for spec in home["entities"]
    }
    await hass.config_entries.async_forward_entry_setups(entry, platforms_of(hass, entry))
    return True


async def async_unload_entry(hass: HomeAssistant, entry: SimulatorEntry) -> bool:
    return await hass.config_entries.async_unload_platforms(entry, platforms_of(hass, entry))


async def async_add(
    hass: HomeAssistant, entry: SimulatorEntry, add: AddConfigEntryEntitiesCallback
) -> None:
    kind = ENTITY_TYPES[async_get_current_platform().domain]
    add(entity for entity in entry.runtime_data.values() if isinstance(entity, kind))
