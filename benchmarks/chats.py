"""Open new chats in a generated home that changes between them, and watch the event loop."""

import asyncio
import time
from dataclasses import dataclass
from datetime import timedelta
from unittest.mock import patch

from homeassistant.util import dt as dt_util

from benchmarks import BenchError
from benchmarks.house import House
from benchmarks.stub import Request

# Each needs a model. They touch different rooms and kinds of device, or none.
SENTENCES = [
    "Tell me a joke",
    "It feels stuffy in the bedroom, what would you suggest?",
    "Make the living room cosy for a film",
    "Why might the kitchen be warmer than the office?",
    "I am going out for the day, is there anything I should switch off first?",
    "How long should I boil an egg?",
    "Get the nursery ready for a nap, but keep it from getting cold",
    "Compare the humidity in the bathroom with the rest of the house",
    "Which lamps would be best to read by, and are any of them dimmed?",
    "Would more fan speed or a lower thermostat temperature help me sleep?",
]
CHINESE_SENTENCES = [
    "给我讲个笑话",
    "卧室里有点闷，你有什么建议？",
    "把客厅弄得适合看电影",
    "为什么厨房会比书房热？",
    "我今天要出门，有什么该先关掉的吗？",
    "鸡蛋应该煮多久？",
    "让儿童房适合午睡，但别太冷",
    "比较一下卫生间和其他房间的湿度",
    "哪些台灯最适合看书，有没有调暗的？",
    "加大风扇的风速和调低空调的温度，哪个更有助于睡觉？",
]
TICK = 0.001


@dataclass(frozen=True)
class Opening:
    requests: list[Request]
    to_request_ms: float
    stall_ms: float  # The longest for which the event loop was kept from other work.


async def watched(house: House, sentence: str) -> Opening:
    longest = 0.0

    async def tick() -> None:
        nonlocal longest
        while True:
            asleep = time.perf_counter()
            await asyncio.sleep(TICK)
            longest = max(longest, time.perf_counter() - asleep - TICK)

    ticker = asyncio.create_task(tick())
    await asyncio.sleep(5 * TICK)
    started = time.perf_counter()
    reply = await house.say(sentence)
    await asyncio.sleep(5 * TICK)
    ticker.cancel()
    if not reply.requests:
        raise BenchError(f"{sentence!r} reached no model. {house.agent_id} said {reply.speech!r}.")
    return Opening(reply.requests, (reply.requests[0].arrived - started) * 1000, longest * 1000)


async def open_chats(house: House) -> list[Opening]:
    """Say each sentence in a new chat, an hour after the last and with some states changed."""
    openings = []
    sentences = CHINESE_SENTENCES if house.language.startswith("zh") else SENTENCES
    for index, sentence in enumerate(sentences):
        house.entities["sensor.kitchen_temperature"].set(native_value=str(20 + index))
        house.entities["light.kitchen_lamp"].set(is_on=index % 2 == 0)
        with patch.object(dt_util, "now", return_value=dt_util.now() + timedelta(hours=index)):
            openings.append(await watched(house, sentence))
    return openings
