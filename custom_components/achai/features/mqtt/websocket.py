"""The WebSocket commands that show MQTT devices."""

import probatio

from ...agent.encoding import Json, iso
from ...agent.phrasebook import phrasebook_in
from ...language import TranslatedError
from ..base.websocket import ID, Command, CommandCall, command
from .device import key_of
from .history import plot
from .hub import MqttHub
from .live import LiveDevice

_HOURS = probatio.All(probatio.Coerce(float), probatio.Range(min=0.01, max=24 * 366))


@command("iot/devices", {}, admin=True)
async def _devices(asked: CommandCall) -> Json:
    hub = asked.shared.get(MqttHub)
    return {
        "broker": hub.broker.state,
        "devices": [_device_json(live, asked.language) for _, live in sorted(hub.devices.items())],
        "problems": [problem.text(asked.language) for problem in hub.problems],
    }


def _device_json(live: LiveDevice, language: str) -> Json:
    fields = ("name", "title", "description", "area", "type", "access", "unit", "min", "max")
    return {name: getattr(live.device, name) for name in fields} | {
        "choices": list(live.device.choices),
        "value": live.value,
        "time": iso(live.time) if live.time else None,
        "retained": live.retained,
        "age": age.note(phrasebook_in(language)) if (age := live.age) else None,
        "available": live.reachable,
        "problem": live.payload_error.text(language) if live.payload_error else None,
    }


@command(
    "iot/history",
    {probatio.Required("name"): ID, probatio.Optional("hours", default=24): _HOURS},
    admin=True,
)
async def _history(asked: CommandCall) -> Json:
    hub, name = asked.shared.get(MqttHub), asked.fields["name"]
    if (live := hub.devices.get(key_of(name))) is None:
        raise TranslatedError("mqtt", "unknown_device", name=name)
    return await plot(hub.history, live.device, asked.fields["hours"])


COMMANDS: list[Command] = [_devices, _history]
