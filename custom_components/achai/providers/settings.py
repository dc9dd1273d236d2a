"""A `model` subentry's data, with the defaults filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from homeassistant.const import CONF_API_KEY, CONF_MODEL

from ..const import (
    CONF_BASE_URL,
    CONF_CONNECT_TIMEOUT,
    CONF_CONTEXT_TOKENS,
    CONF_KEEP_ALIVE,
    CONF_MAX_TOKENS,
    CONF_PROVIDER,
    CONF_STALL_TIMEOUT,
    CONF_TEMPERATURE,
    CONF_THINKING,
    CONF_TOTAL_TIMEOUT,
    CONF_VISION,
    DEFAULT_CONTEXT_TOKENS,
)
from .vendors import GENERIC, VENDORS, Vendor

CONF_REPORTED_TOKENS = "reported_context_tokens"
"""The window that the server reported. It is kept apart from the user's, so it can be renewed."""
CONF_REPORTED_VISION = "reported_vision"

KEEP_LOADED = -1
"""Loading a model again takes longer than anyone waits for a spoken reply."""


@dataclass(frozen=True, slots=True)
class Timeouts:
    """Seconds to connect, to wait for the next byte, and for a whole reply."""

    connect: float
    stall: float
    total: float


HOSTED_TIMEOUTS = Timeouts(connect=10, stall=60, total=180)
# A small box is silent while it loads a model and reads a prompt that it has not cached.
LOCAL_TIMEOUTS = Timeouts(connect=10, stall=120, total=600)


def default_timeouts(vendor: Vendor) -> Timeouts:
    """Return the timeouts that hold where the user set none."""
    return HOSTED_TIMEOUTS if vendor.hosted else LOCAL_TIMEOUTS


@dataclass(frozen=True, slots=True)
class Settings:
    """Where a model is, and how to ask it."""

    vendor: Vendor
    base_url: str = field(repr=False)
    api_key: str = field(repr=False)
    model: str
    thinking: bool
    vision: bool
    max_tokens: int | None
    temperature: float | None
    context_tokens: int
    timeouts: Timeouts
    keep_alive: int

    @property
    def signer(self) -> str:
        """Return whose signatures it can read. One provider may front several vendors' models."""
        return f"{self.vendor.id} {self.model}"

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> Self:
        """Read flat keys, of which a missing one means its default."""
        vendor = VENDORS.get(data.get(CONF_PROVIDER, ""), GENERIC)
        timeouts = default_timeouts(vendor)
        window = data.get(CONF_CONTEXT_TOKENS) or data.get(CONF_REPORTED_TOKENS)
        return cls(
            vendor=vendor,
            base_url=data.get(CONF_BASE_URL) or vendor.base_url,
            api_key=(data.get(CONF_API_KEY) or "").strip(),
            model=data.get(CONF_MODEL, ""),
            thinking=bool(data.get(CONF_THINKING)),
            vision=bool(data.get(CONF_VISION, data.get(CONF_REPORTED_VISION))),
            max_tokens=int(data.get(CONF_MAX_TOKENS) or 0) or None,
            temperature=data.get(CONF_TEMPERATURE),
            context_tokens=int(window or DEFAULT_CONTEXT_TOKENS),
            keep_alive=int(data.get(CONF_KEEP_ALIVE, KEEP_LOADED)),
            timeouts=Timeouts(
                connect=data.get(CONF_CONNECT_TIMEOUT) or timeouts.connect,
                stall=data.get(CONF_STALL_TIMEOUT) or timeouts.stall,
                total=data.get(CONF_TOTAL_TIMEOUT) or timeouts.total,
            ),
        )
