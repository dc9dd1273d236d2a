"""Find the longest that Achai holds the event loop, in a large home with many rules."""

import asyncio
from argparse import Namespace
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import cycle, islice

from homeassistant.components import conversation
from homeassistant.components.homeassistant.exposed_entities import async_expose_entity
from homeassistant.core import Context
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.intent import IntentResponseErrorCode

from benchmarks import BenchError
from benchmarks.agents import ACHAI, BUILT_IN
from benchmarks.commands.rules import act, keep_rules
from benchmarks.holds import Holds, watch_loop
from benchmarks.homes import generated_home
from benchmarks.house import House, Site, start
from benchmarks.report import print_table, progress, require

MOST_MS = 20
SETTLING_SECONDS = 0.1  # Work that a situation leaves for later counts too.
FIRST_SET_UP = "The first set-up"
COMMAND, CHAT = "Turn on the Kitchen Lamp", "Why might the kitchen be warmer than the office?"
FIRST_TURNS = {
    "command": COMMAND,
    "turn of a model": CHAT,
    "question": "Which lights are on?",
    "misheard command": "Turn on the kitchin lamb",
    "timer": "Turn off the Kitchen Fan in ten minutes",
    "rule": "When the Kitchen Plug turns off, turn on the Kitchen Fan",
    "house rule": "Never set the Kitchen Thermostat above 25 degrees",
    "memory": "Remember that the spare key is under the mat",
    "question about a cause": "Why is the Kitchen Lamp on?",
    "list item": "Add milk to the shopping list",
    "sum": "What is 12 times 34?",
}
IN_OTHER_LANGUAGES = {
    "de": "Schalte Kitchen Fan ein",
    "fr": "Allume Office Fan",
    "es": "Enciende Den Fan",
    "nl": "Zet Porch Fan aan",
    "it": "Accendi Garage Fan",
    "zh-CN": "打开Bedroom Fan",
    "pl": "Włącz Nursery Fan",
}
REPEATED = [
    "turn on the kitchen lamp and ",
    "when the kitchen plug is on and ",
    "if the lamp if the fan ",
    "never turn on the light ",
    "kitchen ",
    "remind me at 5 to ",
    "打开厨房的灯和",
    "如果灯开了就",
]
LENGTHS = (100, 200, 300, 500, 1000, 32_000)  # Each reflex has a limit of its own.

type Situation = tuple[str, Callable[[], Awaitable[object]]]


async def say(house: House, text: str, language: str = "en", chat: str | None = None) -> str | None:
    """Say a sentence, and return its chat."""
    context = Context(user_id=house.owner_id)
    result = await conversation.async_converse(
        house.hass, text, chat, context, language, house.agent_id
    )
    if result.response.error_code is IntentResponseErrorCode.FAILED_TO_HANDLE:
        raise BenchError(f"{text[:80]!r} failed: {result.response.speech}")
    return result.conversation_id


def first_turns(house: House) -> Iterator[Situation]:
    for kind, text in FIRST_TURNS.items():
        yield f"The first {kind}", partial(say, house, text)

    async def look() -> None:
        house.stub.script = [[{"name": "GetLiveContext", "arguments": {}}]]
        await say(house, "Is anything odd at home?")

    yield "A model looks at the whole home", look
    for language, text in IN_OTHER_LANGUAGES.items():
        yield f"The first command in {language}", partial(say, house, text, language)


def large_turns(house: House) -> Iterator[Situation]:
    async def switch_and_undo(text: str) -> None:
        chat = await say(house, text)
        await say(house, "yes", chat=chat)
        if (lamp := house.hass.states.get("light.den_lamp")) is None or lamp.state != "off":
            raise BenchError(f"{text!r} left a lamp on.")
        await say(house, "undo", chat=chat)

    async def repeat(words: str) -> None:
        for length in LENGTHS:
            await say(house, (words * length)[:length])

    for text in ("Turn off all the lights", "Turn everything off"):
        yield f'"{text}", and undo', partial(switch_and_undo, text)
    for words in REPEATED:
        yield f'"{words}…", up to the longest sentence', partial(repeat, words)


def crowds(house: House, rooms: list[str], callers: int) -> Iterator[Situation]:
    async def at_once(ask: Callable[[str], Awaitable[object]], text: str) -> None:
        await asyncio.gather(*(ask(text.format(room)) for room in islice(cycle(rooms), callers)))

    async def by_action(text: str) -> None:
        context = Context(user_id=house.owner_id)
        await house.hass.services.async_call(
            "achai", "ask", {"text": text}, True, context, None, True
        )

    for way, ask in (("Assist", partial(say, house)), ("achai.ask", by_action)):
        yield f"{callers} commands at once, by {way}", partial(at_once, ask, "Turn on the {} Fan")
        yield f"{callers} turns of a model at once, by {way}", partial(at_once, ask, "Is {} cosy?")


def changes(house: House) -> Iterator[Situation]:
    hass, some = house.hass, list(house.entities)[-1000:]

    async def rename() -> None:
        er.async_get(hass).async_update_entity("light.office_lamp", name="Lava Lamp")

    async def add_area() -> None:
        ar.async_get(hass).async_create("Wine Cellar")

    async def expose(should: bool) -> None:
        for entity_id in some:
            async_expose_entity(hass, conversation.DOMAIN, entity_id, should)

    async def teach() -> None:
        await say(house, "Rename the Den Lamp to Bob")

    async def then_speak(change: Callable[[], Awaitable[None]]) -> None:
        await change()
        await asyncio.sleep(0)
        for text, language in ((COMMAND, "en"), (CHAT, "en"), (IN_OTHER_LANGUAGES["de"], "de")):
            await say(house, text, language)

    for name, change in {
        "An entity is renamed": rename,
        "An area is added": add_area,
        f"{len(some):,} entities are hidden": partial(expose, False),
        f"{len(some):,} entities are exposed": partial(expose, True),
        "A name is taught": teach,
    }.items():
        yield f"{name}, and turns follow", partial(then_speak, change)


def with_rules(house: House) -> Iterator[Situation]:
    entries = house.hass.config_entries
    (entry,) = entries.async_entries("achai")

    async def change_all(tool: str, **values: object) -> None:
        ids = [rule["id"] for rule in (await act(house, "list_rules"))["rules"]]
        done = await act(house, "call_tool", tool=tool, arguments={"ids": ids} | values)
        await act(house, "undo", request_id=done["request_id"])

    yield "All rules are paused, and undo", partial(change_all, "rules__pause", paused=True)
    yield "All rules are deleted, and undo", partial(change_all, "rules__delete")
    yield "One more rule is read back", partial(say, house, FIRST_TURNS["rule"])
    yield "Reload", partial(entries.async_reload, entry.entry_id)
    yield "Unload", partial(entries.async_unload, entry.entry_id)
    yield "Set-up", partial(entries.async_setup, entry.entry_id)


async def run(site: Site, args: Namespace) -> None:
    home = generated_home(args.size)
    rooms = [area["name"] for area in home["areas"]][:-1]  # The last may be half furnished.
    agent = ACHAI.with_settings({"context_tokens": 128_000})  # The longest sentence must fit.
    found: dict[str, Holds] = {}

    async def measure(*situations: Situation) -> None:
        for name, situation in situations:
            if name == FIRST_SET_UP or args.only.search(name):
                with watch_loop() as found[name]:
                    await asyncio.create_task(situation())  # type: ignore[arg-type]
                    await house.hass.async_block_till_done()
                    await asyncio.sleep(SETTLING_SECONDS)
                progress(f"{name}: {found[name].ours * 1000:.0f} ms")
                for line in found[name].profile() if args.verbose else ():
                    progress(line)

    async def set_up() -> None:
        house.agent_id = await agent.add_to(house.hass, site.model)

    async with start(site, BUILT_IN, home) as house:
        await measure((FIRST_SET_UP, set_up))
        await measure(*first_turns(house), *large_turns(house))
        await measure(*crowds(house, rooms, args.callers), *changes(house))
        if any(args.only.search(name) for name, _ in with_rules(house)):
            await keep_rules(house, rooms, args.rules)
        await measure(*with_rules(house))
    print_table(
        ["Longest hold, ms", "Achai", "Mostly in", "Home Assistant", "Collector", "Wall"],
        [
            [name, h.ours * 1e3, h.culprit, h.others * 1e3, h.collector * 1e3, h.wall * 1e3]
            for name, h in found.items()
        ],
    )
    require(
        {
            f"{name}: Achai holds the loop for {h.ours * 1e3:.0f} ms.": h.ours * 1e3 <= MOST_MS
            for name, h in found.items()
        }
    )
