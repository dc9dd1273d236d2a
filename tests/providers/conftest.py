"""A real server and a real client session on loopback."""

import aiohttp
import pytest

from custom_components.achai.providers import create_model
from tests.vendor_server import VendorServer


@pytest.fixture
async def vendor(socket_enabled):
    async with VendorServer() as server:
        yield server
    assert server.rejections == []


@pytest.fixture
async def session():
    connector = aiohttp.TCPConnector(resolver=aiohttp.ThreadedResolver())
    async with aiohttp.ClientSession(connector=connector) as session:
        yield session


@pytest.fixture
def make_model(vendor, session):
    return lambda **settings: create_model(
        session, {"base_url": vendor.url, "model": "test-model"} | settings
    )


@pytest.fixture
def model(make_model):
    return make_model()
