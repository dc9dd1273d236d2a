"""A home with knowledge bases."""

import asyncio
from pathlib import Path

import pytest


class Library:
    """A home's knowledge bases, through the actions."""

    def __init__(self, house):
        self.house, self.act = house, house.act
        self.workspace = Path(house.hass.config.path("achai", "workspace"))
        self.workspace.mkdir(parents=True, exist_ok=True)

    async def start(self, options=None, **agent):
        await self.house.start(options={"embedding": "off"} | (options or {}), **agent)
        return self

    async def add(self, wait=True, **fields):
        return (await self.act("add_document", wait=wait, **fields))["id"]

    async def add_file(self, name, data, **fields):
        (self.workspace / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return await self.add(path=name, **fields)

    async def search(self, query, **fields):
        return (await self.act("search_knowledge", query=query, **fields))["results"]

    async def do(self, action, **fields):
        await self.act(action, respond=False, **fields)

    async def documents(self, **fields):
        return (await self.act("list_documents", **fields))["documents"]

    async def status(self):
        return (await self.act("status"))["knowledge"]

    async def settle(self):
        await asyncio.gather(*(t for t in asyncio.all_tasks() if t.get_name() == "achai knowledge"))

    def texts(self):
        return [text for (text,) in self.house.sql("SELECT text FROM passages ORDER BY id")]


@pytest.fixture
def unstarted(unfurnished):
    return Library(unfurnished)


@pytest.fixture
async def library(unstarted):
    return await unstarted.start()
