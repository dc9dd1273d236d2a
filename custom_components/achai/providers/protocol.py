"""What each wire protocol offers to the rest of this package."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import aiohttp

from ..agent.model import Model
from .settings import Settings
from .transport import Transport


@dataclass(frozen=True, slots=True)
class Traits:
    """What a server tells about a model."""

    window: int = 0
    """0 if it does not tell."""
    vision: bool | None = None
    """None if it does not tell."""


@dataclass(frozen=True, slots=True)
class WireProtocol:
    """One way of talking to servers. Its functions raise `ModelError`."""

    model: Callable[[aiohttp.ClientSession, Settings], Model]
    connect: Callable[[aiohttp.ClientSession, Settings], Transport]
    list_models: Callable[[Transport, Settings], Awaitable[dict[str, Traits]]]
    """Return the models that can chat. It fails unless this is a server that takes the key."""
    describe: Callable[[Transport, Settings], Awaitable[Traits]] | None = None
    """Return what the list does not tell about the chosen model."""
