"""Tool names in the one shape that every vendor accepts."""

import hashlib
import re
from functools import lru_cache

from ..agent.messages import AssistantMessage
from ..agent.model import Prompt

_ACCEPTED = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


@lru_cache(maxsize=1024)
def wire_name(name: str) -> str:
    """Return the name that a model sees. It depends on no other tool, so it never changes."""
    if _ACCEPTED.fullmatch(name):
        return name
    readable = re.sub(r"[^A-Za-z0-9_-]+|^(?=[0-9-])", "_", name)
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()
    return f"{readable[:55]}_{digest[:8]}"


def original_names(prompt: Prompt) -> dict[str, str]:
    """Map each name that a model can read in `prompt` back to the tool's own."""
    called = [
        call.tool
        for message in prompt.messages
        if isinstance(message, AssistantMessage)
        for call in message.calls
    ]
    return {wire_name(name): name for name in (*called, *(tool.name for tool in prompt.tools))}
