"""Model work that gives way to live turns."""

import asyncio

import pytest

from custom_components.achai.agent import running
from custom_components.achai.agent.messages import UserMessage
from custom_components.achai.agent.model import ModelError, Prompt
from custom_components.achai.agent.running import Background
from tests.vendor_server import Hang, HttpError

PROMPT = Prompt("Be brief.", [UserMessage("Work")])


@pytest.fixture
async def model(unfurnished, monkeypatch):
    monkeypatch.setattr(running, "QUIET_SECONDS", 0.01)
    await unfurnished.start(options={"embedding": "off"})
    (agent,) = unfurnished.entry.runtime_data.shared.agents.values()
    return agent.model


async def test_a_job_is_closed_by_a_live_turn_and_starts_over_after_the_last(unfurnished, model):
    jobs = Background()
    unfurnished.server.script = [hang := Hang(), "Done."]
    job = asyncio.create_task(jobs.complete(model, PROMPT))
    await hang.started.wait()
    with jobs.live():
        with jobs.live():
            await hang.left.wait()
        await asyncio.sleep(0.05)
        assert len(unfurnished.server.requests) == 1
    assert (await job).message.text == "Done."
    assert model.state == "ok"


async def test_jobs_take_turns_and_a_cancelled_one_frees_the_slot(unfurnished, model):
    jobs = Background()
    unfurnished.server.script = [hang := Hang(), "Second."]
    first, second = (asyncio.create_task(jobs.complete(model, PROMPT)) for _ in range(2))
    await hang.started.wait()
    assert len(unfurnished.server.requests) == 1
    first.cancel()
    assert (await second).message.text == "Second."
    assert first.cancelled()


async def test_a_fault_is_raised_and_the_next_job_runs(unfurnished, model):
    jobs = Background()
    unfurnished.server.script = [HttpError(400), "Fine."]
    with pytest.raises(ModelError):
        await jobs.complete(model, PROMPT)
    assert (await jobs.complete(model, PROMPT)).message.text == "Fine."
