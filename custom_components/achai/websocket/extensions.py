"""The commands that show MCP servers and MQTT devices. Actions use them, through the gate."""

import probatio

from ..agent.encoding import Json, iso
from ..agent.phrasebook import phrasebook_in
from ..iot.device import key_of
from ..iot.link import CAUSES as IOT_CAUSES
from ..iot.live import LiveDevice
from ..iot.plot import plot
from .handling import ID, Asked, Command, command

_HOURS = probatio.All(probatio.Coerce(float), probatio.Range(min=0.01, max=24 * 366))


@command("mcp/servers", {}, admin=True)
async def _servers(asked: Asked) -> Json:
    mcp = asked.runtime.mcp
    servers, causes = mcp.status()["servers"], mcp.causes()
    for server in servers:
        server["problems"] = [c.text(asked.language) for n, c in causes if n == server["name"]]
    problems = [mcp.file_problem.text(asked.language)] if mcp.file_problem else []
    return {"servers": servers, "problems": problems}


@command("mcp/tools", {probatio.Required("server"): ID}, admin=True)
async def _tools(asked: Asked) -> Json:
    mcp, server = asked.runtime.mcp, asked.fields["server"]
    return {
        "tools": [
            {
                "name": tool.name,
                "tool": f"mcp__{server}__{tool.name}",
                "description": tool.description,
                "schema": tool.shown,
                "enabled": enabled,
                "destructive": tool.destructive,
                "changed": mcp.has_changed(server, tool),
            }
            for tool, enabled in mcp.listed(server)
        ]
    }


@command("iot/devices", {}, admin=True)
async def _devices(asked: Asked) -> Json:
    hub = asked.runtime.iot
    return {
        "broker": hub.broker.state,
        "devices": [_described(live, asked.language) for _, live in sorted(hub.devices.items())],
        "problems": [problem.text(asked.language) for problem in hub.problems],
    }


def _described(live: LiveDevice, language: str) -> Json:
    fields = ("name", "title", "description", "area", "type", "access", "unit", "min", "max")
    return {name: getattr(live.device, name) for name in fields} | {
        "choices": list(live.device.choices),
        "value": live.value,
        "time": iso(live.time) if live.time else None,
        "retained": live.retained,
        "age": age.note(phrasebook_in(language)) if (age := live.age) else None,
        "available": live.reachable,
        "problem": live.complaint.text(language) if live.complaint else None,
    }


@command(
    "iot/history",
    {probatio.Required("name"): ID, probatio.Optional("hours", default=24): _HOURS},
    admin=True,
)
async def _history(asked: Asked) -> Json:
    hub, name = asked.runtime.iot, asked.fields["name"]
    if (live := hub.devices.get(key_of(name))) is None:
        raise IOT_CAUSES("unknown_device", name=name)
    return await plot(hub.logbook, live.device, asked.fields["hours"])


COMMANDS: list[Command] = [_servers, _tools, _devices, _history]
