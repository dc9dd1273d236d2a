"""Put a home's devices and entities into areas, and expose them to Assist."""

from homeassistant.components import conversation
from homeassistant.components.homeassistant.exposed_entities import async_expose_entity
from homeassistant.core import HomeAssistant
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import floor_registry as fr

from demo import DemoError, Json
from demo.simulator.integration import SimulatorEntry


def device_ids(hass: HomeAssistant, entry: SimulatorEntry) -> dict[str, str]:
    """Map the home's own ids of devices to the registry's."""
    devices = dr.async_entries_for_config_entry(dr.async_get(hass), entry.entry_id)
    return {own: device.id for device in devices for _, own in device.identifiers}


def create_areas(hass: HomeAssistant, home: Json) -> dict[str, str]:
    """Create those that are missing, and map the home's own ids to the registry's."""
    floors, areas, ids = fr.async_get(hass), ar.async_get(hass), {}
    for spec in home["areas"]:
        floor_id = None
        if name := spec.get("floor"):
            floor_id = (floors.async_get_floor_by_name(name) or floors.async_create(name)).floor_id
        area = areas.async_get_area_by_name(spec["name"]) or areas.async_create(
            spec["name"],
            floor_id=floor_id,
            icon=spec.get("icon"),
            aliases=set(spec.get("aliases", ())),
        )
        ids[spec["id"]] = area.id
    return ids


def remove_areas(hass: HomeAssistant, home: Json) -> None:
    floors, areas = fr.async_get(hass), ar.async_get(hass)
    for spec in home["areas"]:
        if area := areas.async_get_area_by_name(spec["name"]):
            areas.async_delete(area.id)
        if floor := floors.async_get_floor_by_name(spec.get("floor", "")):
            floors.async_delete(floor.floor_id)


def arrange(hass: HomeAssistant, entry: SimulatorEntry, home: Json) -> None:
    areas, devices = create_areas(hass, home), device_ids(hass, entry)
    for spec in home["devices"]:
        area_id = areas.get(spec.get("area"))
        dr.async_get(hass).async_update_device(devices[spec["id"]], area_id=area_id)
    for spec in home["entities"]:
        if hass.states.get(spec["id"]) is None:
            raise DemoError(f"Home Assistant did not create {spec['id']}.")
        if "area" in spec and "device" not in spec:
            er.async_get(hass).async_update_entity(spec["id"], area_id=areas[spec["area"]])
        if "aliases" in spec:
            names = [er.COMPUTED_NAME, *spec["aliases"]]
            er.async_get(hass).async_update_entity(spec["id"], aliases=names)
        async_expose_entity(hass, conversation.DOMAIN, spec["id"], spec.get("exposed", True))
    for spec in home["areas"]:
        if sensor := spec.get("thermometer"):
            ar.async_get(hass).async_update(areas[spec["id"]], temperature_entity_id=sensor)
