"""Keep Home Assistant from listening beyond this machine, and from calling out by itself."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import AsyncMock, patch

import aiohttp
from homeassistant import bootstrap

from demo import HOST

# These report, check for updates or reach Home Assistant's cloud.
ONLINE = {"analytics", "cloud", "marketplace"}


class Resolver(aiohttp.ThreadedResolver):
    """Stands in for Home Assistant's resolver, which starts multicast DNS."""

    real_close = aiohttp.ThreadedResolver.close


def free_port(wanted: int) -> int:
    """Return `wanted` if it is free, or else any port that is."""
    try:
        server = socket.create_server((HOST, wanted))
    except OSError:
        server = socket.create_server((HOST, 0))
    with server:
        return server.getsockname()[1]


@contextmanager
def confined() -> Iterator[None]:
    components = "homeassistant.components"
    with (
        patch.multiple(
            bootstrap,
            DEFAULT_INTEGRATIONS=bootstrap.DEFAULT_INTEGRATIONS - ONLINE,
            DEFAULT_INTEGRATIONS_RECOVERY_MODE=bootstrap.DEFAULT_INTEGRATIONS_RECOVERY_MODE
            - ONLINE,
        ),
        # Recovery mode falls back on this when the port is taken at the last moment.
        patch(f"{components}.http.server.DEFAULT_BIND", [HOST]),
        patch(f"{components}.network.util.async_get_source_ip", lambda _: HOST),
        # Without its downloads, `brands` still serves Achai's icon from disk.
        patch(
            f"{components}.brands._BrandsBaseView._fetch_and_cache", AsyncMock(return_value=None)
        ),
        patch("homeassistant.helpers.aiohttp_client._async_make_resolver", lambda _: Resolver()),
    ):
        yield
