"""A home whose memory is searched by keywords."""

import asyncio
from datetime import timedelta
from pathlib import Path

import pytest
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import async_fire_time_changed

from custom_components.achai.agent import running as background

OPTIONS = {"embedding": "off"}


@pytest.fixture
async def home(unfurnished):
    return await unfurnished.start(options=OPTIONS)


@pytest.fixture
async def modelless(unfurnished):
    return await unfurnished.start(model=False, options=OPTIONS)


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr(background, "QUIET_SECONDS", 0)


async def settle(home):
    await home.hass.async_block_till_done()
    await asyncio.gather(*(t for t in asyncio.all_tasks() if t.get_name() == "achai archiving"))


def go_idle(home):
    home.sql("UPDATE chats SET updated = updated - 700")
    async_fire_time_changed(home.hass, dt_util.utcnow() + timedelta(minutes=6))


async def archive(home, *answers):
    home.server.script += answers
    go_idle(home)
    await settle(home)


async def in_file(home, *words):
    """Return those of the words that are in the bytes of the database or its log."""
    await home.hass.async_block_till_done()
    files = Path(home.hass.config.path("achai")).glob("achai.db*")
    data = b"".join(file.read_bytes() for file in files)
    return [word for word in words if word.encode() in data]


def transcript(home, chat):
    query = "SELECT text FROM messages JOIN chats c ON c.id = chat_id WHERE conversation_id = ?"
    return [text for (text,) in home.sql(f"{query} AND text != '' ORDER BY messages.id", chat)]


async def recalled(home, query, **more):
    return [found["text"] for found in (await home.act("recall", query=query, **more))["results"]]


async def stored(home, kind):
    messages = (await home.act("export_memory"))["messages"]
    return [message["text"] for message in messages if message["kind"] == kind]
