"""A chat moves from one provider to another."""

from itertools import permutations

import pytest

from custom_components.achai.agent.messages import AssistantMessage, Call, UserMessage
from tests.vendor_server import Say

from .asking import HELLO, TURN_ON, complete, with_results
from .servers import KEY, SERVERS, model_at

pytestmark = pytest.mark.usefixtures("socket_enabled")

CALLING = Say(thinking="Hmm.", calls=[(TURN_ON.name, {"name": n}) for n in ("Lamp", "Fan")])


@pytest.mark.parametrize(("first", "second"), list(permutations(SERVERS, 2)))
async def test_within_a_turn_and_between_turns(session, first, second):
    async with SERVERS[first](KEY) as one, SERVERS[second](KEY) as other:
        for thinking in (True, False):
            models = {s: model_at(session, s, thinking=thinking) for s in (one, other)}
            chat = [HELLO]
            done = Say("Done.", thinking="Good.")
            for server, say in ((one, CALLING), (other, CALLING), (one, done), (other, done)):
                server.script = [say]
                chat += with_results((await complete(models[server], *chat)).message)
                chat += [] if say.calls else [UserMessage("Thanks")]
            kinds = [part[0] for part in other.seen(other.requests[-1]).messages]
            assert kinds == ["user", *["call", "call", "result", "result"] * 2, "assistant", "user"]
    assert one.rejections == other.rejections == []


@pytest.mark.parametrize("provider", SERVERS)
async def test_what_another_vendor_left_stays_behind(session, provider):
    opaque = {"openrouter": {"signature": "not-yours"}}
    calls = tuple(Call(TURN_ON.name, id=i, opaque=opaque) for i in ("functions.on:0", "x" * 90))
    message = AssistantMessage(calls=calls, thinking="Hmm.", opaque=opaque)
    async with SERVERS[provider](KEY) as server:
        await complete(model_at(session, server, thinking=True), HELLO, *with_results(message))
    assert server.rejections == []
    assert b"not-yours" not in server.raw_requests[-1]


async def test_a_long_id_is_shortened_for_openai(vendor, make_model):
    message = AssistantMessage(calls=(Call(TURN_ON.name, id="x" * 90),))
    await complete(make_model(provider="openai"), HELLO, *with_results(message))
    assert len(vendor.requests[0]["messages"][-1]["tool_call_id"]) <= 40
