"""A simulated home in a real `hass`, with Achai in it and a scripted model on loopback."""

import json
import sqlite3
from contextlib import closing

from homeassistant.components import conversation
from homeassistant.components.homeassistant.exposed_entities import async_expose_entity
from homeassistant.config_entries import ConfigSubentry, ConfigSubentryData
from homeassistant.core import Context
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import floor_registry as fr
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import MockConfigEntry

from demo.furnishing import (
    AIR_CONDITIONER,
    CELSIUS,
    COLOUR,
    CURTAIN,
    DIMMER,
    FAN,
    GARAGE_DOOR,
    SPEAKER,
    VACUUM,
)
from demo.simulator.entities import ENTITY_TYPES

AGENT = "conversation.achai"
LIST = {
    "supported_features": ["create_todo_item", "update_todo_item", "delete_todo_item"],
    "todo_items": [{"summary": "Rice", "status": "needs_action"}],
}
VALVE = {"supported_features": ["open", "close"]}
# Each name is a pair: English, Chinese.
AREAS = {
    "lounge": (("Lounge", "客厅"), ("Downstairs", "一楼")),
    "kitchen": (("Kitchen", "厨房"), ("Downstairs", "一楼")),
    "garage": (("Garage", "车库"), ("Downstairs", "一楼")),
    "bedroom": (("Bedroom", "卧室"), ("Upstairs", "二楼")),
    "study": (("Study", "书房"), ("Upstairs", "二楼")),
}
ENTITIES = [
    ("light.lounge", ("Lounge Light", "客厅灯"), "lounge", "on", DIMMER),
    ("light.floor_lamp", ("Floor Lamp", "落地灯"), "lounge", "off", COLOUR),
    ("light.ceiling", ("Kitchen Ceiling Light", "厨房吸顶灯"), "kitchen", "on", DIMMER),
    ("light.counter", ("Counter Light", "橱柜灯"), "kitchen", "on", {}),
    ("light.bedroom", ("Bedroom Light", "卧室灯"), "bedroom", "on", DIMMER),
    ("light.desk", ("Desk Lamp", "台灯"), "study", "on", DIMMER),
    ("switch.coffee", ("Coffee Maker", "咖啡机"), "kitchen", "off", {"device_class": "outlet"}),
    ("lock.front", ("Front Door", "大门"), "kitchen", "locked", {}),
    ("cover.garage", ("Garage Door", "车库门"), "garage", "closed", GARAGE_DOOR),
    ("cover.lounge", ("Lounge Curtains", "客厅窗帘"), "lounge", "open", CURTAIN),
    ("cover.bedroom", ("Bedroom Curtains", "卧室窗帘"), "bedroom", "closed", CURTAIN),
    ("valve.gas", ("Supply", "总阀"), "garage", "closed", VALVE | {"device_class": "gas"}),
    ("climate.lounge", ("Lounge AC", "客厅空调"), "lounge", "cool", AIR_CONDITIONER),
    ("climate.bedroom", ("Bedroom AC", "卧室空调"), "bedroom", "cool", AIR_CONDITIONER),
    ("fan.bedroom", ("Bedroom Fan", "卧室风扇"), "bedroom", "off", FAN),
    ("fan.study", ("Study Fan", "书房风扇"), "study", "off", FAN),
    ("media_player.speaker", ("Speaker", "音箱"), "lounge", "playing", SPEAKER),
    ("vacuum.robot", ("Robby", "扫地机器人"), "lounge", "docked", VACUUM),
    ("sensor.study", ("Study Temperature", "书房温度"), "study", "21.5", CELSIUS),
    (
        "binary_sensor.window",
        ("Kitchen Window", "厨房窗户"),
        "kitchen",
        "on",
        {"device_class": "window"},
    ),
    ("todo.shopping", ("Shopping List", "购物清单"), None, None, LIST),
]


class House:
    def __init__(self, hass, server, owner):
        self.hass, self.server, self.owner = hass, server, owner
        self.language = "en"
        self.entities = {}
        self.areas = {}

    async def furnish(self, language="en"):
        self.language, side = language, int(language.startswith("zh"))
        floors = fr.async_get(self.hass)
        for key, (name, floor) in AREAS.items():
            on = floors.async_get_floor_by_name(floor[side]) or floors.async_create(floor[side])
            area = ar.async_get(self.hass).async_create(name[side], floor_id=on.floor_id)
            self.areas[key] = area.id
        for entity_id, name, area, state, attributes in ENTITIES:
            await self.add(entity_id, name[side], area, state, attributes)
        maker = MockConfigEntry(domain="test")
        maker.add_to_hass(self.hass)
        devices = dr.async_get(self.hass)
        self.satellite = devices.async_get_or_create(
            config_entry_id=maker.entry_id, identifiers={("test", "satellite")}
        ).id
        devices.async_update_device(self.satellite, area_id=self.areas["lounge"])

    async def add(self, entity_id, name, area=None, state=None, attributes=None, exposed=True):
        domain = entity_id.partition(".")[0]
        assert await async_setup_component(self.hass, domain, {})
        spec = {"id": entity_id, "name": name, "state": state, "attributes": attributes or {}}
        self.entities[entity_id] = entity = ENTITY_TYPES[domain](spec)
        await self.hass.data["entity_components"][domain].async_add_entities([entity])
        er.async_get(self.hass).async_update_entity(entity_id, area_id=self.areas.get(area))
        self.expose(entity_id, exposed)
        return entity

    def expose(self, entity_id, exposed=True):
        async_expose_entity(self.hass, "conversation", entity_id, exposed)

    async def start(self, model=None, options=None, **agent):
        """Set Achai up. `model` is its settings, or False for none."""
        subentries = [("conversation", "Achai", agent)]
        if model is not False:
            settings = {"provider": "openai_compatible", "base_url": self.server.url, "model": "m"}
            subentries.append(("model", "Test model", settings | (model or {})))
        self.entry = MockConfigEntry(
            domain="achai",
            options={"embedding": "off"} | (options or {}),
            subentries_data=[
                ConfigSubentryData(subentry_type=kind, title=title, data=data, unique_id=None)
                for kind, title, data in subentries
            ],
        )
        self.entry.add_to_hass(self.hass)
        assert await self.hass.config_entries.async_setup(self.entry.entry_id)
        await self.hass.async_block_till_done()
        return self

    async def add_subentry(self, kind, title, **data):
        """Add a model or an agent, and return its id once Achai has reloaded."""
        subentry = ConfigSubentry(data=data, subentry_type=kind, title=title, unique_id=None)
        self.hass.config_entries.async_add_subentry(self.entry, subentry)
        await self.hass.async_block_till_done()
        return subentry.subentry_id

    async def change_agent(self, **data):
        agent = self.entry.get_subentries_of_type("conversation")[0]
        self.hass.config_entries.async_update_subentry(self.entry, agent, data=agent.data | data)
        await self.hass.async_block_till_done()

    async def restart(self):
        assert await self.hass.config_entries.async_reload(self.entry.entry_id)
        await self.hass.async_block_till_done()

    async def converse(self, text, chat="chat", user=None, device=None, **more):
        """Type as `user`, by default the owner, or speak to a `device`."""
        user_id = None if device else (user or self.owner).id
        more.setdefault("language", self.language)
        return await conversation.async_converse(
            self.hass,
            text,
            chat,
            Context(user_id=user_id),
            agent_id=AGENT,
            device_id=device,
            **more,
        )

    async def say(self, text, **more):
        return (await self.converse(text, **more)).response.speech["plain"]["speech"]

    async def speak(self, text, **more):
        """Say it to the satellite in the lounge."""
        return await self.say(text, chat="spoken", device=self.satellite, **more)

    async def act(self, action, user=None, respond=True, **fields):
        """Call an action as `user`, by default the owner, or with False as an automation."""
        context = Context(user_id=None if user is False else (user or self.owner).id)
        return await self.hass.services.async_call(
            "achai", action, fields, blocking=True, context=context, return_response=respond
        )

    async def call(self, tool, **arguments):
        return await self.act("call_tool", tool=tool, arguments=arguments)

    def state(self, entity_id, attribute=None):
        state = self.hass.states.get(entity_id)
        return state.attributes.get(attribute) if attribute else state.state

    def snapshot(self):
        states = map(self.hass.states.get, self.entities)
        return {state.entity_id: (state.state, dict(state.attributes)) for state in states}

    def changed_since(self, before):
        return {key for key, value in self.snapshot().items() if before[key] != value}

    def results(self):
        """Return the tool results in the model's last request."""
        messages = self.server.requests[-1]["messages"]
        return [json.loads(m["content"]) for m in messages if m["role"] == "tool"]

    def shown_tools(self):
        return [tool["function"]["name"] for tool in self.server.requests[-1]["tools"]]

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.hass.config.path("achai", "achai.db"))) as db, db:
            return db.execute(query, values).fetchall()

    def statuses(self):
        return [status for (status,) in self.sql("SELECT status FROM receipts ORDER BY rowid")]
