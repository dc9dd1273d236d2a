"""The vendors, one row each, and a model's settings with the vendor's defaults filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from homeassistant.const import CONF_API_KEY, CONF_MODEL

from ..agent.encoding import Json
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


@dataclass(frozen=True, slots=True)
class Vendor:
    """A preset of the set-up form, and what its server expects."""

    id: str
    base_url: str
    thinking_off: tuple[Json, ...] = ()
    """Request fields that switch thinking off. If a model rejects one, the next is tried."""
    thinking_on: tuple[Json, ...] = ()
    protocol: str = "chat_completions"
    hosted: bool = True
    """A hosted service needs a key, and gets less time than a box at home."""
    limit_field: str = "max_tokens"
    replays_thinking: bool | None = None
    """Whether history carries `reasoning_content`. None: once the chat holds some thinking."""
    longest_call_id: int | None = None
    key_path: str = ""
    """What to fetch to test a key, where the list of models is open to all."""


_TYPE_OFF = ({"thinking": {"type": "disabled"}},)
_TYPE_ON = ({"thinking": {"type": "enabled"}},)
_TEMPLATE_OFF: tuple[Json, ...] = ({"chat_template_kwargs": {"enable_thinking": False}},)
_TEMPLATE_ON: tuple[Json, ...] = ({"chat_template_kwargs": {"enable_thinking": True}},)
_EFFORT_OFF = tuple({"reasoning_effort": effort} for effort in ("none", "minimal", "low"))
_EFFORT_ON = ({"reasoning_effort": "medium"},)

GENERIC = Vendor(
    "openai_compatible",
    "",
    # A server may ignore either field without a word: LM Studio reads only the second.
    thinking_off=(_TEMPLATE_OFF[0] | _EFFORT_OFF[0], *_TEMPLATE_OFF, _EFFORT_OFF[0]),
    thinking_on=(_TEMPLATE_ON[0] | _EFFORT_ON[0], *_TEMPLATE_ON, *_EFFORT_ON),
    hosted=False,
)

VENDORS = {
    vendor.id: vendor
    for vendor in (
        Vendor(
            "openai",
            "https://api.openai.com/v1",
            protocol="responses",
            # The rest is for an address that serves only Chat Completions.
            thinking_off=_EFFORT_OFF,
            # Some models take tools there only when they do not think.
            thinking_on=_EFFORT_ON + _EFFORT_OFF[:1],
            limit_field="max_completion_tokens",
            longest_call_id=40,
            replays_thinking=False,
        ),
        Vendor("anthropic", "https://api.anthropic.com/v1", protocol="anthropic"),
        Vendor("gemini", "https://generativelanguage.googleapis.com/v1beta", protocol="gemini"),
        Vendor(
            "volcengine",
            "https://ark.cn-beijing.volces.com/api/v3",
            thinking_off=_TYPE_OFF,
            thinking_on=_TYPE_ON,
        ),
        Vendor(
            "deepseek",
            "https://api.deepseek.com/v1",
            thinking_off=_TYPE_OFF,
            thinking_on=_TYPE_ON,
            replays_thinking=True,
        ),
        Vendor(
            "openrouter",
            "https://openrouter.ai/api/v1",
            thinking_off=({"reasoning": {"effort": "none"}}, {"reasoning": {"effort": "low"}}),
            thinking_on=({"reasoning": {"enabled": True}},),
            replays_thinking=False,
            key_path="key",
        ),
        Vendor("ollama", "http://localhost:11434", protocol="ollama", hosted=False),
        Vendor(
            "llama_cpp",
            "http://localhost:8080/v1",
            thinking_off=_TEMPLATE_OFF,
            thinking_on=_TEMPLATE_ON,
            hosted=False,
        ),
        GENERIC,
    )
}


CONF_REPORTED_TOKENS = "reported_context_tokens"
"""The window that the server reported. It is stored apart from the user's, so it can change."""
CONF_REPORTED_VISION = "reported_vision"

KEEP_LOADED = -1
"""Ollama's `keep_alive` for never unloading, as a reload is too slow for a spoken reply."""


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
    def signature_scope(self) -> str:
        """Return the key for stored signatures. Those of one model are invalid for another."""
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
