"""The MQTT devices that are running, and their broker."""

import asyncio
import logging

from homeassistant.const import Platform
from homeassistant.helpers.entity_platform import (
    AddConfigEntryEntitiesCallback,
    async_get_current_platform,
)

from ...agent.encoding import Json
from ...agent.storage import StoreError
from ...const import CONF_IOT_DEVICES, CONF_IOT_KEEP_DAYS, DEFAULT_IOT_KEEP_DAYS
from ...files.text import find
from ...files.watcher import Watcher
from ...language import TranslatedError
from ...problems import Problem
from ..base.feature import Feature, Shared
from .broker import Broker
from .definition import FILE, Definitions, read_file, read_option
from .entity import ENTITY_CLASSES, DeviceEntities
from .history import History
from .live import MOST_HEARD, LiveDevice
from .store import ReadingStore, StartData

_LOGGER = logging.getLogger(__name__)


class MqttHub(Feature):
    """Loads the definitions, and starts and stops devices whenever those change."""

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        hass, options = shared.hass, shared.entry.options
        days = options.get(CONF_IOT_KEEP_DAYS)
        days = days if isinstance(days, int | float) and days > 0 else DEFAULT_IOT_KEEP_DAYS
        self.broker = Broker(hass, options, self._on_broker)
        self.history = History(hass, ReadingStore(shared.database), days)
        self.entities = DeviceEntities(hass, shared.entry)
        self.devices: dict[str, LiveDevice] = {}
        """By key."""
        self._from_file: Definitions = shared.kept.get(FILE, Definitions())
        self._defined: set[str] = set()
        """The keys of all defined devices, including those with a faulty definition."""
        self._faulty: list[Problem] = []
        self._watcher = Watcher(hass, lambda: [find(shared.folder, FILE)], self._load)
        self._changing = asyncio.Lock()
        self._connected = self._stopped = False

    @property
    def file_devices(self) -> list[str]:
        """Return the names that the file defines, whether or not they loaded."""
        return list(self._from_file.names.values())

    @property
    def problems(self) -> list[Problem]:
        """Return what is wrong with the definitions and the broker."""
        problems = [Problem("MQTT", self.broker.fault)] if self.broker.fault else []
        problems += (
            Problem(t, TranslatedError("mqtt", "topic_refused"))
            for t in sorted(self.broker.refused)
        )
        return self._faulty + problems

    async def start(self) -> None:
        """Read the definitions. The broker is reached in the background."""
        await self.broker.start()
        await self._watcher.start()
        await self._load()
        self.history.start(self._defined)

    async def reload(self) -> None:
        """Read the file again, and try the broker."""
        await self._load()
        await self.broker.settle()

    async def follow_settings(self) -> None:
        """Restart only the devices whose definition has changed."""
        await self._load()

    async def stop(self) -> None:
        """Disconnect, and store the last readings."""
        self._stopped = True
        self._watcher.stop()
        async with self._changing:
            await asyncio.gather(*(live.check_retained() for live in self.devices.values()))
            while self.devices:
                self.devices.popitem()[1].stop()
        await self.broker.stop()
        await self.history.stop()

    def status(self) -> Json:
        """Return states and counts, and no address, login or value."""
        return {
            "mqtt": {
                "connection": "own" if self.broker.is_own else "home_assistant",
                "state": self.broker.state,
                "devices": len(self.devices),
                "offline": sum(live.offline for live in self.devices.values()),
                "bad_payloads": sum(live.bad_payloads for live in self.devices.values()),
                "readings_stored": self.history.stored,
                "readings_lost": self.history.lost,
            }
        }

    async def add_entities(self, platform: Platform, add: AddConfigEntryEntitiesCallback) -> None:
        """Add the entities of this platform's devices, now and as more are defined."""
        if platform not in ENTITY_CLASSES:
            return
        async with self._changing:
            self.entities.attach(async_get_current_platform())
            await self.entities.show(
                [live for live in self.devices.values() if live.device.platform == platform]
            )

    async def _load(self) -> None:
        shared = self.shared
        async with self._changing:
            self._from_file = await shared.hass.async_add_executor_job(
                read_file, shared.folder, self._from_file
            )
            shared.kept[FILE] = self._from_file
            if self._stopped:
                return
            option = read_option(shared.entry.options.get(CONF_IOT_DEVICES), CONF_IOT_DEVICES)
            wanted = self._from_file.overridden_by(option)
            self._faulty = [problem for _, problem in wanted.problems]
            await self._apply(wanted)
            self._report()

    async def _apply(self, wanted: Definitions) -> None:
        self.broker.keep_open(bool(wanted.devices))
        for key, live in list(self.devices.items()):
            if wanted.devices.get(key) != live.device:
                self.devices.pop(key).stop()
                await self.entities.hide(live.device)
        if wanted.complete:
            self.entities.keep_only(wanted.names)
            self._defined.clear()
        self._defined.update(wanted.names)
        if not (new := [key for key in wanted.devices if key not in self.devices]):
            return
        await self.history.flush()
        start_data = {key: await self._start_data(key) for key in new}
        for key in new:
            self.devices[key] = LiveDevice(wanted.devices[key], self.broker, self.history)
            self.devices[key].start(start_data[key])
        await self.entities.show([self.devices[key] for key in new])

    async def _start_data(self, key: str) -> StartData:
        try:
            return await self.history.store.start_data(key, MOST_HEARD + 1)
        except StoreError as err:
            _LOGGER.warning("A device starts without its last reading: %s", err)
            return StartData()

    def _on_broker(self) -> None:
        if self._connected != self.broker.connected:
            self._connected = self.broker.connected
            for live in self.devices.values():
                live.on_connection()
        self._report()

    def _report(self) -> None:
        if not self._stopped:
            self.shared.problems.report("iot", self.problems)
