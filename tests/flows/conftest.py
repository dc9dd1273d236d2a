"""A server to set up."""

import pytest

from custom_components.achai.providers import transport
from tests.vendor_server import VendorServer


@pytest.fixture
async def vendor(core, monkeypatch):
    monkeypatch.setattr(transport, "RETRY_DELAYS", (0, 0))
    async with VendorServer() as server:
        yield server
