"""A server to set up."""

import pytest

from tests.vendor_server import VendorServer


@pytest.fixture
async def vendor(core):
    async with VendorServer() as server:
        yield server
