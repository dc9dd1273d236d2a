"""Kinds of device that the simulated home lacks."""

from homeassistant.components import alarm_control_panel as alarm
from homeassistant.components import humidifier, lawn_mower, number, vacuum
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component

from demo.furnishing import VACUUM
from demo.simulator.entities import Simulated, features, sets, stores


class Humidifier(Simulated, humidifier.HumidifierEntity):
    _attr_min_humidity, _attr_max_humidity = 30, 80
    _attr_supported_features = humidifier.HumidifierEntityFeature.MODES

    def initial(self, state, a):
        modes = {"mode": "Normal", "available_modes": ["Normal", "Sleep"]}
        return {"is_on": state == "on", "target_humidity": 40, **modes}

    async_turn_on = sets(is_on=True)
    async_set_humidity = stores("target_humidity")
    async_set_mode = stores("mode")


class Mower(Simulated, lawn_mower.LawnMowerEntity):
    def initial(self, state, a):
        able = features(lawn_mower.LawnMowerEntityFeature, a)
        return {"activity": state, "supported_features": able}

    async_start_mowing = sets(activity="mowing")
    async_pause = sets(activity="paused")
    async_dock = sets(activity="docked")
    async_stop = sets(activity="idle")


class Alarm(Simulated, alarm.AlarmControlPanelEntity):
    _attr_code_arm_required = False

    def initial(self, state, a):
        able = features(alarm.AlarmControlPanelEntityFeature, a, "arm_home", "arm_away")
        return {"alarm_state": state, "supported_features": able}

    async def async_alarm_disarm(self, code=None):
        self.set(alarm_state="disarmed")

    async def async_alarm_arm_home(self, code=None):
        self.set(alarm_state="armed_home")

    async def async_alarm_arm_away(self, code=None):
        self.set(alarm_state="armed_away")


class Number(Simulated, number.NumberEntity):
    def initial(self, state, a):
        return {"native_value": state}

    async_set_native_value = stores("native_value")


KINDS = {
    "humidifier": Humidifier,
    "lawn_mower": Mower,
    "alarm_control_panel": Alarm,
    "number": Number,
}


def able(*names, **attributes):
    return {"supported_features": list(names), **attributes}


async def add(house, entity_id, name, area=None, state=None, attributes=None):
    """Add a device of any kind, as `House.add` does."""
    if (domain := entity_id.partition(".")[0]) not in KINDS:
        return await house.add(entity_id, name, area, state, attributes)
    assert await async_setup_component(house.hass, domain, {})
    spec = {"id": entity_id, "name": name, "state": state, "attributes": attributes or {}}
    house.entities[entity_id] = entity = KINDS[domain](spec)
    await house.hass.data["entity_components"][domain].async_add_entities([entity])
    er.async_get(house.hass).async_update_entity(entity_id, area_id=house.areas.get(area))
    house.expose(entity_id)
    return entity


async def add_group(house, entity_id, name, members, area=None, exposed=True):
    """Add one of HA's own groups of lights, covers or players."""
    domain, _, key = entity_id.partition(".")
    config = {"platform": "group", "name": key, "unique_id": key, "entities": members}
    await house.hass.data["entity_components"][domain].async_setup_platform("group", config)
    await house.hass.async_block_till_done()
    er.async_get(house.hass).async_update_entity(
        entity_id, name=name, area_id=house.areas.get(area)
    )
    house.expose(entity_id, exposed)
    await house.hass.async_block_till_done()


async def add_mapping_vacuum(house, entity_id, name):
    """Add a vacuum that can be sent to a room, and return the rooms that it is sent to."""
    attributes = able(*VACUUM["supported_features"], "clean_area")
    robot, rooms = await house.add(entity_id, name, None, "docked", attributes), []

    async def clean(segment_ids, **_):
        rooms.extend(segment_ids)
        robot.set(activity=vacuum.VacuumActivity.CLEANING)

    robot.async_clean_segments = clean
    mapping = {"area_mapping": {area_id: [key] for key, area_id in house.areas.items()}}
    er.async_get(house.hass).async_update_entity_options(entity_id, "vacuum", mapping)
    return rooms
