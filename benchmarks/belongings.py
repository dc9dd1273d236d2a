"""Give a household its usual chats, receipts, memories, skills and devices, or a multiple."""

import asyncio
import random
from pathlib import Path

from benchmarks import BenchError
from benchmarks.household import Household
from demo import Json

ENTITIES, MQTT_DEVICES, SKILLS = 200, 20, 20
CHATS, COMMANDS_A_CHAT = 100, 10  # Each command leaves a receipt.
FACTS, MESSAGES = 100, 1000

_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
_THINGS = "garden parcel school boiler dentist bicycle holiday recipe concert insurance".split()
_SKILL = """\
---
name: {word}
description: Get the {thing} ready for {word} hour.
metadata:
  achai-phrases: |
    - say: ["{word} hour", "{word} hour at {{level}} percent"]
      slots: {{level: {{type: int, min: 1, max: 100, default: 70}}}}
      calls:
        - tool: light__HassLightSet
          arguments: {{name: Kitchen Lamp, brightness: "{{level}}"}}
      reply: It is {word} hour.
---
Dim the lamp, and say what the {thing} needs.
"""


def word(number: int) -> str:
    """Return a name that no other number has."""
    return "".join(_SYLLABLES[number // len(_SYLLABLES) ** n % len(_SYLLABLES)] for n in range(3))


def remark(number: int) -> str:
    """Return a sentence with one rare word, and several that many others share."""
    first, second = random.Random(number).sample(_THINGS, 2)
    return f"{word(number).title()} looks after the {first} and knows about the {second}"


async def ask(household: Household, text: str, by: str = "reflex", **fields: object) -> Json:
    response = await household.act("ask", text=text, **fields)
    if (response["status"], response["handled_by"]) != ("done", by):
        raise BenchError(f"{text!r} was not done by a {by}: {response['speech']}")
    return response


async def add_devices(household: Household, times: int) -> None:
    devices = [
        {"name": f"{word(n)} pump", "topic": f"bench/{n}", "type": "bool", "access": "write"}
        for n in range(MQTT_DEVICES * times)
    ]
    options = household.entry.options | {"iot_devices": devices}
    household.house.hass.config_entries.async_update_entry(household.entry, options=options)
    await household.connect()


async def add_skills(household: Household, times: int) -> None:
    def write(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for n in range(SKILLS * times):
            text = _SKILL.format(word=word(n), thing=_THINGS[n % len(_THINGS)])
            (folder / f"{word(n)}.md").write_text(text)

    await asyncio.to_thread(write, Path(household.house.hass.config.path("achai", "skills")))
    await household.connect()


async def add_memories(household: Household, times: int) -> None:
    messages = [
        {"id": str(n), "chat": str(n // 10), "speaker": "Ann", "text": remark(n)}
        | {"time": "2025-05-08T13:56:00"}
        for n in range(MESSAGES * times)
    ]
    await household.act("import_memory", messages=messages)
    for number in range(FACTS * times):
        await household.act("remember", text=remark(len(messages) + number))
    await wait_for_vectors(household)


async def wait_for_vectors(household: Household) -> None:
    async with asyncio.timeout(household.house.timeout):
        while (await household.act("status"))["unindexed"]:  # noqa: ASYNC110
            await asyncio.sleep(0.2)


async def add_chats(household: Household, times: int) -> None:
    for chat in range(CHATS * times):
        for number in range(COMMANDS_A_CHAT):
            text = f"Turn {('off', 'on')[number % 2]} the Kitchen Plug"
            await ask(household, text, conversation_id=f"chat{chat}", request_id=f"{chat} {number}")
