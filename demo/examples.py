"""One of each extension: MQTT devices with something behind them, a skill and an MCP server."""

import asyncio
import json
import random
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant
from paho.mqtt.client import CallbackAPIVersion, Client

from demo import ROOT
from demo.broker import EmbeddedBroker
from demo.furnishing import LANGUAGES
from demo.state import State

SENSOR, PUMP = "demo/greenhouse", "demo/pump"
# Each name is a pair: English, then Chinese.
DEVICES = {
    ("greenhouse_temperature", "温室温度"): {
        "topic": SENSOR,
        "type": "float",
        "unit": "°C",
        "json_path": "temperature",
    },
    ("garden_pump", "花园水泵"): {
        "topic": PUMP,
        "command_topic": f"{PUMP}/set",
        "type": "bool",
        "access": "read_write",
    },
    ("cat_feeder", "喂猫器"): {
        "topic": "demo/feeder",
        "type": "int",
        "access": "write",
        "unit": "g",
        "min": 5,
        "max": 100,
        "approval": "confirm",
    },
}


def write_examples(folder: Path, language: str) -> None:
    """Write those that are missing, so that edits last."""
    side = LANGUAGES.index(language)
    server = {"command": sys.executable, "args": [str(ROOT / "demo/mcp_server.py")]}
    folder.mkdir(exist_ok=True)
    for name, content in {
        "iot_config.json": {"devices": [{"name": n[side]} | d for n, d in DEVICES.items()]},
        "mcp_config.json": {"mcpServers": {"household": server}},
    }.items():
        if not (folder / name).exists():
            (folder / name).write_text(json.dumps(content, indent=2, ensure_ascii=False), "utf-8")
    if not (folder / "skills").exists():
        shutil.copytree(ROOT / "demo/skills", folder / "skills")


@asynccontextmanager
async def gadgets(broker: EmbeddedBroker) -> AsyncIterator[None]:
    """Play the sensor and the pump."""
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe(f"{PUMP}/set")
    client.on_message = lambda _, __, message: client.publish(PUMP, message.payload, retain=True)
    await asyncio.to_thread(client.connect, broker.host, broker.port)
    client.loop_start()
    client.publish(PUMP, "OFF", retain=True)

    async def measure() -> None:
        while True:
            reading = {"temperature": round(random.uniform(24, 25), 1)}
            client.publish(SENSOR, json.dumps(reading), retain=True)
            await asyncio.sleep(10)

    measuring = asyncio.create_task(measure())
    try:
        yield
    finally:
        measuring.cancel()
        client.disconnect()
        await asyncio.to_thread(client.loop_stop)


async def connect(
    hass: HomeAssistant, entry: ConfigEntry, state: State, broker: EmbeddedBroker
) -> None:
    """Point Achai at the demo's broker, unless it has been given another."""
    given = (entry.options.get("mqtt_host"), entry.options.get("mqtt_port"))
    if not entry.options or given == (broker.host, state.broker_port):
        # No quiet hours, or somebody who tries the demo at night would hear nothing.
        quiet = {"quiet_from": "00:00:00", "quiet_until": "00:00:00"}
        options = {"mqtt_chat": True, **quiet, **entry.options, **broker.options}
        if hass.config_entries.async_update_entry(entry, options=options):
            await hass.async_block_till_done()
    await hass.services.async_call("achai", "reload", blocking=True)  # Waits for the connections.
