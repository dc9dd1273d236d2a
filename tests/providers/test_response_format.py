"""Structured replies from Chat Completions servers that take less and less."""

from custom_components.achai.agent.model import Prompt
from tests.vendor_server import HttpError

from .asking import HELLO


async def test_a_refused_format_steps_down_to_words(vendor, model):
    vendor.script = [HttpError(400, "This response_format type is unavailable now")] * 2
    prompt = Prompt("Be brief.", [HELLO], structure={"type": "object", "title": "Weather"})
    assert [piece async for piece in model.stream(prompt)]
    kinds = [body.get("response_format", {}).get("type") for body in vendor.requests]
    assert kinds == ["json_schema", "json_object", None]
    assert "Weather" in vendor.seen(vendor.requests[-1]).system
