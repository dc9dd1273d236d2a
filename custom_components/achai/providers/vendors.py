"""How vendors differ: one row each."""

from dataclasses import dataclass

from ..agent.encoding import Json


@dataclass(frozen=True, slots=True)
class Vendor:
    """A preset of the set-up form, and what its server expects."""

    id: str
    base_url: str
    thinking_off: tuple[Json, ...] = ()
    """Fields that switch thinking off. Models differ, so a refused entry gives way to the next."""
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
_TEMPLATE_OFF = ({"chat_template_kwargs": {"enable_thinking": False}},)
_TEMPLATE_ON = ({"chat_template_kwargs": {"enable_thinking": True}},)
_EFFORT_OFF = tuple({"reasoning_effort": effort} for effort in ("none", "minimal", "low"))
_EFFORT_ON = ({"reasoning_effort": "medium"},)

GENERIC = Vendor(
    "openai_compatible",
    "",
    thinking_off=_TEMPLATE_OFF + _EFFORT_OFF[:1],
    thinking_on=_TEMPLATE_ON + _EFFORT_ON,
    hosted=False,
)

VENDORS = {
    vendor.id: vendor
    for vendor in (
        Vendor(
            "openai",
            "https://api.openai.com/v1",
            thinking_off=_EFFORT_OFF,
            # Some models take tools on this endpoint only when they do not think.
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
