"""Count how often a turn's model is given the fact that it needs, and one that it does not."""

import json
import re
import statistics
from argparse import Namespace

from benchmarks import BenchError
from benchmarks.agents import ACHAI_WITHOUT_REFLEXES
from benchmarks.commands.recall import fill
from benchmarks.datasets import read, require
from benchmarks.homes import FURNISHING, generated_home
from benchmarks.house import House, Site, start

SETS = ["unasked-en", "unasked-zh"]
NOTES = re.compile(r"^Memories \(.*((?:\n- .*)+)", re.MULTILINE)


async def recalled(house: House, sentence: str) -> list[str]:
    """Say a sentence in a new chat, and return the memories that reached the model."""
    reply = await house.say(sentence)
    if reply.error:
        raise BenchError(f"{sentence!r} ended in {reply.speech}.")
    said = (request.body["messages"][-1]["content"] for request in reply.requests)
    lines = next((found[1] for text in said if (found := NOTES.search(text))), "")
    return [line.partition(": ")[2] for line in lines.splitlines()[1:]]


def percent(shares: list[float]) -> float | None:
    return round(100 * statistics.mean(shares), 1) if shares else None


async def run(site: Site, args: Namespace) -> None:
    for name in args.sets:
        data = read(args.data / f"{name}.json", "language", "stores")
        found: list[float] = []
        others: list[int] = []
        needless: list[float] = []
        for store in data["stores"]:
            require(store, ("questions",), f"A store of {name}")
            home = generated_home(len(FURNISHING))
            async with start(site, ACHAI_WITHOUT_REFLEXES, home, data["language"]) as house:
                await fill(house, store, args.options)
                for question in store["questions"]:
                    shown = await recalled(house, question["query"])
                    evidence = set(question["evidence"])
                    found.append(len(evidence.intersection(shown)) / len(evidence))
                    others.append(len(set(shown) - evidence))
                    if args.verbose and found[-1] < 1:
                        print(f"Missed: {question['query']} {sorted(evidence)} {shown}")
                for sentence in store.get("no_memory", ()):
                    needless.append(bool(shown := await recalled(house, sentence)))
                    if args.verbose and shown:
                        print(f"Needless: {sentence} {shown}")
        report = {
            "set": name,
            "questions": len(found),
            "recalled": percent(found),
            "other_memories_a_question": round(statistics.mean(others or [0]), 1),
            "no_memory": len(needless),
            "given_a_memory": percent(needless),
        }
        print(json.dumps(report), flush=True)
