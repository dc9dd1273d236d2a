"""A home with a bot, on each platform's loopback server."""

import re
import time

import pytest
from homeassistant.helpers import entity_registry as er

from custom_components.achai.channels.bots import bot, inbox, turns
from custom_components.achai.channels.bots.platforms import integration

from .feishu_server import FeishuServer
from .matrix_server import MatrixServer
from .qq_server import QqServer
from .server import until
from .telegram_server import TelegramServer
from .wecom_server import WecomServer

SERVERS = {
    kind.platform: kind
    for kind in (QqServer, FeishuServer, WecomServer, TelegramServer, MatrixServer)
}
CODE = re.compile(r"\b[A-Z2-9]{8}\b")


class Rig:
    """One bot, and the people who write to it."""

    def __init__(self, house, server):
        self.house, self.server, self.hass = house, server, house.hass

    async def add(self, title="Bot", **data):
        agent = self.house.entry.get_subentries_of_type("conversation")[0].subentry_id
        settings = self.server.data | {"agent": agent} | data
        self.id = await self.house.add_subentry("bot", title, **settings)
        return self

    async def change(self, **data):
        entry = self.house.entry
        subentry = entry.subentries[self.id]
        self.hass.config_entries.async_update_subentry(entry, subentry, data=subentry.data | data)
        await self.hass.async_block_till_done()

    def entity(self, domain):
        entries = er.async_get(self.hass).entities.values()
        found = [e for e in entries if (e.domain, e.config_subentry_id) == (domain, self.id)]
        return [e.entity_id for e in found] if domain == "notify" else found[0].entity_id

    @property
    def sensor(self):
        return self.hass.states.get(self.entity("sensor"))

    async def becomes(self, state):
        await until(lambda: self.sensor.state == state)

    async def use(self, domain, action, entity_id=None, **data):
        data["entity_id"] = entity_id or self.entity(domain)
        await self.hass.services.async_call(domain, action, data, blocking=True)

    async def next_in(self, chat, doing):
        """Return the next whole message in a chat."""
        count = len(self.server.texts(chat))
        await doing
        return (await until(lambda: self.server.texts(chat)[count:]))[0]

    async def ask(self, sender, text, group=None, **more):
        return await self.next_in(
            group or sender, self.server.say(sender, text, group=group, **more)
        )

    async def make_due(self):
        """Restart Achai with every timer, reminder and delayed prompt due now."""
        entry_id = self.house.entry.entry_id
        await self.hass.config_entries.async_unload(entry_id)
        query = "UPDATE schedules SET body = json_set(body, '$.when.moment', ?)"
        self.house.sql(query, time.time())
        await self.hass.config_entries.async_setup(entry_id)

    async def pair(self, sender, user):
        code = CODE.search(await self.ask(sender, "hello there"))[0]
        told = await self.next_in(sender, self.house.act("pair", code=code, person=user.id))
        assert f"paired as {user.name}" in told


def merge_by_count(monkeypatch, count):
    """Let only the number of messages end a burst, so that no test races its timer."""
    monkeypatch.setattr(inbox, "MERGE_SECONDS", 60)
    monkeypatch.setattr(inbox, "MAX_MERGED", count)


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(inbox, "MERGE_SECONDS", 0.01)
    monkeypatch.setattr(bot, "FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(integration, "CHECK_SECONDS", 0.01)
    monkeypatch.setattr(turns, "SETTLE_SECONDS", 0.01)
    monkeypatch.setattr("custom_components.achai.channels.bots.platforms.feishu.CHAT_RATE", (4, 0))


@pytest.fixture
def platform():
    """Name the platform of the tests that are about none in particular."""
    return "wecom"


@pytest.fixture
async def idle(house, platform, hurried, monkeypatch):
    """Give a rig whose bot is still to be added."""
    async with SERVERS[platform]() as server:
        await server.set_up(house.hass, monkeypatch)
        yield Rig(house, server)
        await house.hass.config_entries.async_unload(house.entry.entry_id)
        assert not server.rejections


@pytest.fixture
async def rig(idle):
    """Give a connected bot, with which `ann` is paired as the owner, an admin."""
    await idle.add()
    await idle.becomes("connected")
    await idle.pair("ann", idle.house.owner)
    return idle
