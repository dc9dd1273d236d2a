"""What the runtime needs from a part that users extend."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant

from .agent.encoding import Json
from .agent.request import ChatKey
from .problems import Problems
from .store.database import Database

type Courier = Callable[[ChatKey, str], Awaitable[bool]]
"""Says something unasked in a bot's chat, and returns whether it was delivered."""


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What every extension is given."""

    hass: HomeAssistant
    entry: ConfigEntry
    folder: Path
    """`<config>/achai`."""
    database: Database
    problems: Problems
    kept: dict[str, Any]
    """Outlasts a change of options, such as the last good reading of a file that is now broken."""


class Extension(Protocol):
    """It reports what does not load to `Problems`, and never raises for it."""

    async def start(self) -> None:
        """Read the definitions. Whatever needs a network goes on in the background."""

    async def reload(self) -> None:
        """Read them again, and return once each has been tried."""

    async def stop(self) -> None:
        """Let go of everything. It may be called twice, or without `start`."""

    def status(self) -> Json:
        """Return its keys of `achai.status`, which also go into diagnostics."""
