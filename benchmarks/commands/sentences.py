"""Say sentences from Home Assistant's own templates to it and to Achai, in several languages."""

import statistics
import time
from argparse import Namespace
from collections import Counter
from dataclasses import replace
from itertools import islice
from random import Random

from homeassistant.components.conversation import HOME_ASSISTANT_AGENT, async_get_agent
from homeassistant.components.conversation.default_agent import DefaultAgent

from benchmarks import BenchError
from benchmarks.agents import ACHAI
from benchmarks.house import House, Reply, Site, Snapshot, start
from benchmarks.report import print_table, progress, share
from benchmarks.templates import WHEN_OFF, Sampler, home_in

LANGUAGES = ["en", "de", "fr", "es", "nl", "it", "pl", "sv", "pt-BR", "ru", "zh-CN"]
COMMANDS = """
HassTurnOn HassTurnOff HassLightSet HassSetPosition HassFanSetSpeed HassClimateSetTemperature
HassMediaPause HassMediaUnpause HassSetVolume HassSetVolumeRelative HassMediaPlayerMute
HassVacuumStart HassVacuumReturnToBase""".split()
QUESTIONS = ["HassGetState", "HassClimateGetTemperature"]
SETTINGS = ("state", "current_position", "percentage", "temperature", "is_volume_muted")
ROUGH = {"brightness": 4, "color_temp_kelvin": 100, "volume_level": 0.011}


async def outcome(house: House, agent_id: str, intent: str, text: str) -> tuple[Reply, Snapshot]:
    """Say it in a home in which it can change something, and say yes if asked."""
    for entity in house.entities.values():
        if "off" in entity.spec:
            entity.reset({"state": entity.spec["off" if intent in WHEN_OFF else "state"]})
    before, house.agent_id = house.snapshot(), agent_id
    started = time.process_time()
    reply = await house.say(text, "satellite")
    reply = replace(reply, ms=(time.process_time() - started) * 1000)
    if house.asked_for_approval:
        await house.say("OK", "satellite", reply.conversation_id)
    return reply, {id_: now for id_, now in house.snapshot().items() if now != before[id_]}


def is_alike(ours: dict[str, object], theirs: dict[str, object]) -> bool:
    numbers = ((ours.get(key) or 0, theirs.get(key) or 0, most) for key, most in ROUGH.items())
    return all(ours.get(key) == theirs.get(key) for key in SETTINGS) and all(
        abs(float(str(a)) - float(str(b))) <= most for a, b, most in numbers
    )


def verdict_of(reply: Reply, ours: Snapshot, theirs: Snapshot) -> str:
    if not all(id_ in theirs and is_alike(ours[id_], theirs[id_]) for id_ in ours):
        return "other"
    return "same" if ours.keys() == theirs.keys() and not (reply.error or reply.requests) else "not"


async def measure(site: Site, language: str, args: Namespace) -> list[object]:
    home, counts = home_in(language), Counter[str]()
    times: list[tuple[float, float]] = []
    sensors = [
        {"id": f"sensor.s{n}", "name": f"Zigbee {n}", "state": "1", "exposed": True}
        for n in range(args.pad)
    ]
    padded = home | {"entities": home["entities"] + sensors}
    async with start(site, ACHAI, padded, language) as house:
        achai, built_in = house.agent_id, async_get_agent(house.hass)
        assert isinstance(built_in, DefaultAgent)
        if not (texts := await built_in.async_get_or_load_intents(language)):
            raise BenchError(f"Assist has no sentences in {language}.")
        sampler = Sampler(texts.intents, home, Random(args.seed))
        drawn = sampler.sentences(QUESTIONS if args.questions else COMMANDS)
        await outcome(house, achai, "", "x")  # Untimed: loads the language.
        # No sentence comes twice, as the built-in agent would remember it.
        for intent, text in dict.fromkeys(islice(drawn, args.count * 4)):
            peer, theirs = await outcome(house, HOME_ASSISTANT_AGENT, intent, text)
            if peer.error or bool(theirs) == args.questions:
                continue
            reply, ours = await outcome(house, achai, intent, text)
            counts[verdict := verdict_of(reply, ours, theirs)] += 1
            if verdict == "same":
                times.append((reply.ms, peer.ms))
            elif args.verbose:
                print(f"{language} {verdict}: {text} > {reply.speech} {[*ours]} {[*theirs]}")
            if counts.total() == args.count:
                break
    medians = [statistics.median(each) for each in zip(*times, strict=True)] or [None, None]
    same = share(counts["same"], counts.total()) if counts else None
    return [language, same, counts["not"], counts["other"], *medians]


async def run(site: Site, args: Namespace) -> None:
    rows = []
    for language in args.languages:
        progress(language)
        rows.append(await measure(site, language, args))
    headings = ["Language", "The same", "Not done", "Done otherwise", "Achai CPU ms", "Built-in"]
    print_table(headings, rows)
