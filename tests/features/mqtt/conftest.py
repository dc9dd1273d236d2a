"""A home whose Achai is connected to a real broker."""

import json
from pathlib import Path

import pytest
from homeassistant.components.mqtt import client as mqtt_client
from pytest_homeassistant_custom_component.common import MockConfigEntry

from custom_components.achai.features.mqtt import own_connection
from custom_components.achai.features.mqtt.hub import MqttHub
from custom_components.achai.home import steps
from tests.broker import broker, until  # noqa: F401

TEMP = {"name": "living_room_temp", "topic": "t/temp", "type": "float", "unit": "°C"}
FAN = {"name": "fan_speed", "topic": "t/fan", "type": "int", "access": "write", "max": 1200}
PUMP = {
    "name": "garden_pump",
    "topic": "t/pump",
    "command_topic": "t/pump/set",
    "type": "bool",
    "access": "read_write",
}


class Site:
    def __init__(self, house, running, shared):
        self.house, self.hass, self.broker, self.shared = house, house.hass, running, shared
        self.file = Path(self.hass.config.path("achai", "iot_config.json"))
        self.file.parent.mkdir(exist_ok=True)

    @property
    def hub(self):
        return self.house.entry.runtime_data.shared.get(MqttHub)

    async def start(self, *devices, **options):
        if self.shared:
            await self.add_mqtt()
        self.write(*devices)
        await self.house.start(options=options if self.shared else self.broker.options | options)
        await self.hub.broker.settle()
        self.peer = await self.broker.client()
        return self.house

    async def add_mqtt(self, port=None):
        Path(self.hass.config.path("configuration.yaml")).touch()
        entry = MockConfigEntry(
            domain="mqtt",
            version=2,
            minor_version=1,
            data={
                "broker": self.broker.host,
                "port": port or self.broker.port,
                "protocol": "3.1.1",
            },
            options={"birth_message": {}, "will_message": {}, "discovery": False},
        )
        entry.add_to_hass(self.hass)
        assert await self.hass.config_entries.async_setup(entry.entry_id)
        return entry

    def write(self, *devices):
        self.file.write_text(json.dumps({"devices": devices}))

    async def reload(self):
        problems = (await self.house.act("reload"))["problems"]
        await self.hass.async_block_till_done()
        return problems

    async def edit(self, *devices):
        self.write(*devices)
        return await self.reload()

    async def shows(self, entity_id, state):
        await until(lambda: self.house.state(entity_id) == state)

    async def get(self, name, **more):
        return (await self.house.call("iot__get", name=name, **more))["result"]

    async def come_back(self, *topics):
        """Start the broker again, with a listener that is there before Achai is."""
        await self.broker.start()
        self.peer = await self.broker.client(*topics)
        await until(lambda: self.hub.broker.connected)
        await self.hub.broker.settle()


@pytest.fixture
async def site(request, broker, unfurnished, monkeypatch):  # noqa: F811
    monkeypatch.setattr(steps, "SETTLE_SECONDS", 0.3)
    monkeypatch.setattr(own_connection, "FIRST_PAUSE", 0.2)
    monkeypatch.setattr(mqtt_client, "RECONNECT_INTERVAL_SECONDS", 0.3)
    monkeypatch.setattr(mqtt_client, "TIMEOUT_ACK", 0.6)
    for name in ("INITIAL_SUBSCRIBE", "SUBSCRIBE", "UNSUBSCRIBE", "DISCOVERY"):
        monkeypatch.setattr(mqtt_client, f"{name}_COOLDOWN", 0.01)
    yield Site(unfurnished, broker, getattr(request, "param", "own") == "shared")
    for domain in ("achai", "mqtt"):
        for entry in unfurnished.hass.config_entries.async_loaded_entries(domain):
            await unfurnished.hass.config_entries.async_unload(entry.entry_id)


either_connection = pytest.mark.parametrize("site", ["own", "shared"], indirect=True)
