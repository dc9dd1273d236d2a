"""Fills in the counts that a server did not give."""

from math import ceil

from ..agent.messages import AssistantMessage
from ..agent.model import Model, Prompt, Usage
from ..agent.tokens import Meter


def filled_in(usage: Usage, model: Model, prompt: Prompt, reply: AssistantMessage) -> Usage:
    """Return `usage`, with a guess for each side that is missing."""
    meter = Meter(model)
    wrote = reply.text or reply.thinking or reply.calls
    return Usage(
        max(usage.input_tokens, 0) or ceil(meter.prompt(prompt)),
        max(usage.output_tokens, 0) or (ceil(meter.messages([reply])) if wrote else 0),
        max(usage.cached_tokens, 0),
    )
