"""A second, empty Home Assistant in this process, whose states and services are its own."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from tempfile import TemporaryDirectory
from types import MappingProxyType
from typing import Self

from homeassistant import loader
from homeassistant.auth import AuthManager
from homeassistant.auth.auth_store import AuthStore
from homeassistant.components.homeassistant.const import DATA_EXPOSED_ENTITIES
from homeassistant.components.homeassistant.exposed_entities import ExposedEntities
from homeassistant.config_entries import (
    SOURCE_USER,
    ConfigEntries,
    ConfigEntry,
    ConfigSubentryDataWithId,
)
from homeassistant.const import EVENT_HOMEASSISTANT_FINAL_WRITE, EVENT_HOMEASSISTANT_STOP
from homeassistant.core import CoreState, HomeAssistant
from homeassistant.helpers import (
    area_registry,
    device_registry,
    entity_registry,
    floor_registry,
    issue_registry,
    label_registry,
)
from homeassistant.helpers.aiohttp_client import DATA_CLIENTSESSION, async_get_clientsession

from ..const import DOMAIN

_REGISTRIES = (
    label_registry,
    floor_registry,
    area_registry,
    device_registry,
    entity_registry,
    issue_registry,
)


class _Sandbox(HomeAssistant):
    def __new__(cls, config_dir: str) -> Self:
        """Skip the base class, which would make this the one that `async_get_hass` returns."""
        return object.__new__(cls)


@asynccontextmanager
async def sandbox(
    real: HomeAssistant, subentries: Iterable[ConfigSubentryDataWithId]
) -> AsyncIterator[tuple[HomeAssistant, ConfigEntry]]:
    """Yield it, with an entry of Achai that is not set up. Its files are deleted at the end.

    It has the real one's language, time zone and HTTP session, and no integrations.
    """
    entry: ConfigEntry = ConfigEntry(
        data={},
        discovery_keys=MappingProxyType({}),
        domain=DOMAIN,
        minor_version=1,
        options={},
        source=SOURCE_USER,
        subentries_data=subentries,
        title=DOMAIN,
        unique_id=None,
        version=1,
    )
    folder = await real.async_add_executor_job(TemporaryDirectory, None, f"{DOMAIN}-")
    hass = _Sandbox(folder.name)
    try:
        await _load(hass, real)
        yield hass, entry
    finally:
        # `async_stop` is no use here: it shuts down parts of the event loop, which is shared.
        await entry._async_process_on_unload(hass)  # noqa: SLF001
        for task in hass._background_tasks:  # noqa: SLF001
            task.cancel()
        hass.set_state(CoreState.stopping)
        hass.bus.async_fire(EVENT_HOMEASSISTANT_STOP)  # These end the registries' timers.
        hass.set_state(CoreState.final_write)
        hass.bus.async_fire(EVENT_HOMEASSISTANT_FINAL_WRITE)
        await hass.async_block_till_done(wait_background_tasks=True)
        await real.async_add_executor_job(hass.import_executor.shutdown)
        await real.async_add_executor_job(folder.cleanup)


async def _load(hass: HomeAssistant, real: HomeAssistant) -> None:
    hass.config.language, hass.config.time_zone = real.config.language, real.config.time_zone
    hass.config.skip_pip = True
    async_get_clientsession(real)
    hass.data[DATA_CLIENTSESSION] = dict(real.data[DATA_CLIENTSESSION])
    loader.async_setup(hass)
    hass.config_entries = ConfigEntries(hass, {})
    await hass.config_entries.async_initialize()
    device_registry.async_setup(hass)
    await asyncio.gather(*(registry.async_load(hass, load_empty=True) for registry in _REGISTRIES))
    await (users := AuthStore(hass)).async_load()
    hass.auth = AuthManager(hass, users, {}, {})
    hass.data[DATA_EXPOSED_ENTITIES] = exposed = ExposedEntities(hass)
    await exposed._async_load_data()  # noqa: SLF001  `async_initialize` starts a timer for good.
    hass.set_state(CoreState.running)
