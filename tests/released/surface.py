"""List every public name, one a line. A line that ends in `!` is what callers must give."""

import inspect
from dataclasses import fields
from pathlib import Path

from homeassistant.components import websocket_api
from homeassistant.core import Context
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import entity_registry as er
from homeassistant.util.yaml import load_yaml_dict
from probatio import All, Marker, Required

from achai_cli.errors import Exit
from achai_cli.flags import build_parser
from custom_components.achai import api, const
from custom_components.achai.agent.request import Caller, Request
from custom_components.achai.agent.toolbox import Toolbox
from custom_components.achai.channels.bots.bot import State
from custom_components.achai.channels.bots.platforms import PLATFORMS
from custom_components.achai.providers.vendors import VENDORS

BLUEPRINTS = Path(const.__file__).parent / "bundled/blueprints"
_OURS = ("EVENT_", "CONF_", "SUBENTRY_", "DEFAULT_TOPIC_")


async def surface_of(house):
    hass = house.hass
    lines = {*_constants(), *_python(), *_flags(build_parser(), "cli achai"), *_blueprints()}
    for name, action in hass.services.async_services_for_domain("achai").items():
        lines.update(_named(f"action {name}", _keys(action.schema)))
    for name, (_, schema) in hass.data[websocket_api.DOMAIN].items():
        if name.startswith("achai/"):
            given = {k: v for k, v in _keys(schema).items() if k not in ("id", "type")}
            lines.update(_named(f"command {name}", given))
    (agent,) = house.entry.runtime_data.shared.agents.values()
    request = Request("", Caller(house.owner), "test", "test", "en", Context(), "")
    for tool in await Toolbox(agent.tools, request).everything():
        if not tool.name.startswith(("intent__", "llm__")) or tool.core:  # The rest are HA's own.
            schema = tool.parameters
            given = {k: k in schema.get("required", ()) for k in schema.get("properties", ())}
            lines.update(_named(f"tool {tool.name}", given))
    entities = er.async_entries_for_config_entry(er.async_get(hass), house.entry.entry_id)
    lines.update(f"entity {entity.entity_id}" for entity in entities)
    return lines | {line async for line in _responses(house)}


def _named(subject, required_by_field):
    yield subject
    for field, required in required_by_field.items():
        yield f"{subject}: {field}"
        if required:
            yield f"{subject}: {field}!"


def _keys(schema):
    while isinstance(schema, All):
        schema = schema.validators[0]
    keys = [key for key in getattr(schema, "schema", ()) if isinstance(key, Marker | str)]
    return {str(key): isinstance(key, Required) for key in keys}


def _constants():
    for name, value in vars(const).items():
        if name.startswith(_OURS):
            yield f"{name.partition('_')[0].lower()} {value}"
    yield from (f"provider {name}" for name in VENDORS)
    for name, kind in PLATFORMS.items():
        yield from (f"bot {name}: {setting.key}" for setting in kind.settings)
    yield from (f"bot state {state}" for state in State)
    yield from (f"exit {code.value} {code.name}" for code in Exit)


def _python():
    yield from (f"python {name}" for name in api.__all__)
    for function in (api.tool, api.async_register_tool):
        parameters = inspect.signature(function).parameters.values()
        given = {p.name: p.default is p.empty for p in parameters}
        yield from _named(f"python {function.__name__}", given)
    yield from (f"python Level.{level.name}" for level in api.Level)
    documented = ("request", "chat_id", "key", "deadline")
    yield from (
        f"python ToolContext.{f.name}" for f in fields(api.ToolContext) if f.name in documented
    )


def _flags(parser, subject):
    given = {}
    for action in parser._actions:  # noqa: SLF001  argparse has no public way.
        if isinstance(action.choices, dict):
            for name, command in action.choices.items():
                yield from _flags(command, f"{subject} {name}")
        else:
            given |= dict.fromkeys(action.option_strings or [action.dest], action.required)
    yield from _named(subject, given)


def _blueprints():
    for path in BLUEPRINTS.rglob("*.yaml"):
        inputs = load_yaml_dict(path)["blueprint"]["input"]
        yield from _named(
            f"blueprint {path.stem}", {k: "default" not in v for k, v in inputs.items()}
        )


async def _responses(house):
    """Use the main actions, and list the keys of what they and their events give."""
    events = []
    for name, value in vars(const).items():
        if name.startswith("EVENT_"):
            house.hass.bus.async_listen(value, events.append)
    waiting = await house.act("ask", text="unlock the front door", user=False)
    for name, given in (
        ("ask", {"text": "turn on the floor lamp", "request_id": "lamp"}),
        ("undo", {"request_id": "lamp"}),
        ("approve", {"approval_id": waiting["approval_id"]}),
        ("list_receipts", {}),
        ("call_tool", {"tool": "time__now"}),
        ("remember", {"text": "The bins go out on Tuesday"}),
        ("recall", {"query": "bins"}),
        ("export_memory", {}),
        ("import_memory", {"messages": []}),
        ("add_document", {"title": "Oven", "text": "Clean the oven.", "wait": True}),
        ("search_knowledge", {"query": "oven"}),
        ("list_documents", {}),
        ("list_pairings", {}),
        ("reload", {}),
        ("status", {}),
    ):
        for path in _paths(await house.act(name, **given)):
            yield f"response {name}: {path}"
    yield "response ask: approval_id"
    await house.hass.async_block_till_done()
    for event in events:
        for path in _paths(event.data):
            yield f"event {event.event_type}: {path}"


def _paths(data, prefix=""):
    for key, value in data.items():
        yield prefix + key
        for item in cv.ensure_list(value) if key not in ("arguments", "result") else ():
            if isinstance(item, dict):
                yield from _paths(item, f"{prefix}{key}.")
