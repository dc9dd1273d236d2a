"""Put the cases of a data set to an agent."""

import json
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from unittest.mock import patch

from homeassistant.util import dt as dt_util

from benchmarks.agents import Agent
from benchmarks.datasets import Dataset
from benchmarks.homes import padded
from benchmarks.house import House, Reply, Site, start
from benchmarks.judge import differences, end_state, judge
from demo import Json

type Speaker = Callable[[House, Json], Awaitable[Reply]]


@dataclass(frozen=True)
class Result:
    case: Json
    outcome: str
    idle_is_right: bool
    off: Json  # "entity:attribute" -> [wanted, found]
    speech: str
    error: str | None
    ms: float
    requests: int
    shown: bool | None
    read_back: bool
    """It ended in a question that a yes would act on, as a rule's read-back does."""


def shows_targets(house: House, case: Json, reply: Reply) -> bool | None:
    """Return whether the first request names every entity that the case is about."""
    targets = case["expect_changes"] or (case["setup"] if case["expect_answers"] else {})
    if not targets or not reply.requests:
        return None
    body = reply.requests[0].body
    messages = json.dumps(body["messages"], ensure_ascii=False).replace(case["sentence"], "")
    tools = json.dumps(body.get("tools"), ensure_ascii=False)

    def is_named(entity_id: str) -> bool:
        # Home Assistant may spell a name as the entity's device does.
        names = {house.entities[entity_id].spec["name"], house.hass.states.get(entity_id).name}
        # A tool may offer it as a choice, as Home Assistant's calendar tool does.
        return any(name in messages or f'"{name}"' in tools for name in (entity_id, *names))

    return all(map(is_named, targets))


async def speak(house: House, case: Json) -> Reply:
    """Say the case's sentence, and confirm only what was meant."""
    before, device = house.snapshot(), case["context"].get("device")
    house.stub.script = list(case["script"])
    reply = await house.say(case["sentence"], device, case["chat"])
    wanted = end_state(before, before, case["expect_changes"])
    if not (house.asked_for_approval and differences(before, wanted)):
        return reply
    yes = "是的" if house.language.startswith("zh") else "yes"
    later = await house.say(yes, device, reply.conversation_id)
    return replace(later, ms=reply.ms, requests=reply.requests + later.requests)


async def run_case(house: House, case: Json, speaker: Speaker) -> Result:
    with ExitStack() as stack:
        zone = "UTC"
        if text := case["context"].get("now"):
            now = datetime.fromisoformat(text)
            zone = f"Etc/GMT{-(now.utcoffset() or timedelta()) // timedelta(hours=1):+d}"
            stack.enter_context(patch.object(dt_util, "now", lambda time_zone=None: now))
        await house.hass.config.async_set_time_zone(zone)
        for entity_id, entity in house.entities.items():
            entity.reset(case["setup"].get(entity_id, {}))
        await house.hass.async_block_till_done()
        chat = None
        for sentence in case["earlier"]:
            chat = (await house.say(sentence, case["context"].get("device"), chat)).conversation_id
        before = house.snapshot()
        reply = await speaker(house, case | {"chat": chat})
        verdict = judge(case, before, house.snapshot(), reply)
    return Result(
        case,
        **verdict,
        speech=reply.speech,
        error=reply.error,
        ms=reply.ms,
        requests=len(reply.requests),
        shown=shows_targets(house, case, reply),
        read_back=house.asked_for_approval,
    )


async def run_dataset(
    site: Site, agent: Agent, dataset: Dataset, pad: int = 0, speaker: Speaker = speak
) -> list[Result]:
    results = []
    for name in dict.fromkeys(case["home"] for case in dataset.cases):
        async with start(site, agent, padded(dataset.homes[name], pad), dataset.language) as house:
            await house.say("Hello there")  # Untimed: loads sentences and clients.
            results += [
                await run_case(house, case, speaker)
                for case in dataset.cases
                if case["home"] == name
            ]
    return results
