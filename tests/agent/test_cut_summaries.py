"""A summary that was cut is never stored as whole."""

import pytest

from custom_components.achai.agent.compression import Summariser
from custom_components.achai.agent.messages import UserMessage
from custom_components.achai.agent.model import ModelError
from custom_components.achai.agent.running import completion_of
from custom_components.achai.agent.storage import Method
from custom_components.achai.agent.tokens import TokenCounter
from tests.providers.conftest import make_model, model, session, vendor
from tests.vendor_server import Say

__all__ = ["make_model", "model", "session", "vendor"]

CUT = Say("Ann takes two tablets, but never with", cut=True)


async def test_a_cut_summary_is_asked_for_again_and_a_long_one_is_marked(vendor, model):
    summariser = Summariser(
        model=model,
        counter=TokenCounter(model),
        complete=completion_of,
        method=Method.FAST,
        window=8192,
        tokens=60,
    )

    async def summary(*script):
        vendor.script = list(script)
        return (await summariser.extend("", [[UserMessage("Hello")]]))[0]

    assert await summary(CUT, "Ann takes tablets.") == "Ann takes tablets."
    with pytest.raises(ModelError):
        await summary(CUT, CUT)
    assert (await summary("Ann takes two tablets a day. " * 50)).endswith("a day. [cut off]")
