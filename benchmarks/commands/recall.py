"""Count how often memory and the knowledge base find the evidence for a question."""

import asyncio
import json
import statistics
import time
from argparse import Namespace

from homeassistant.core import Context

from benchmarks import BenchError
from benchmarks.agents import ACHAI
from benchmarks.datasets import read
from benchmarks.homes import FURNISHING, generated_home
from benchmarks.house import House, Site, start
from demo import Json

INDEXING_SECONDS = 1800  # For one store, with the model's download.


async def act(house: House, action: str, **fields: object) -> Json:
    context = Context(user_id=house.owner_id)
    response = await house.hass.services.async_call(
        "achai", action, fields, blocking=True, context=context, return_response=True
    )
    return response or {}


async def fill(house: House, store: Json, options: Json) -> None:
    (entry,) = house.hass.config_entries.async_entries("achai")
    entries = house.hass.config_entries
    await entries.async_unload(entry.entry_id)
    entries.async_update_entry(entry, options={"embedding": "builtin", **entry.options, **options})
    await entries.async_setup(entry.entry_id)
    if "messages" in store:
        await act(house, "import_memory", messages=store["messages"])
    for fact in store.get("facts", ()):
        await act(house, "remember", text=fact)
    for document in store.get("documents", ()):
        await act(house, "add_document", **document, wait=True)
    deadline = time.monotonic() + INDEXING_SECONDS
    while waiting := (await act(house, "status"))["unindexed"]:
        problems = (await act(house, "reload"))["problems"]
        if problems or time.monotonic() > deadline:
            raise BenchError(f"{waiting} texts have no vector. {' '.join(problems)}")
        await asyncio.sleep(1)


async def ask(house: House, store: Json, top: int) -> list[tuple[float, float]]:
    """Return, for each question, the share of its evidence that was found, and the time in ms."""
    action = "search_knowledge" if "documents" in store else "recall"
    key = "title" if "documents" in store else "id" if "messages" in store else "text"
    results = []
    for question in store["questions"]:
        began = time.perf_counter()
        answer = await act(house, action, query=question["query"], limit=top)
        ms = (time.perf_counter() - began) * 1000
        found, evidence = {hit[key] for hit in answer["results"][:top]}, set(question["evidence"])
        results.append((len(found & evidence) / len(evidence), ms))
    return results


def percent(results: list[tuple[float, float]]) -> float:
    return round(100 * statistics.mean(share for share, _ in results), 1)


async def run(site: Site, args: Namespace) -> None:
    for name in args.sets:
        data, stores = read(args.data / f"{name}.json", "language", "top", "stores"), []
        language = data["language"]
        for store in data["stores"]:
            async with start(site, ACHAI, generated_home(len(FURNISHING)), language) as house:
                await fill(house, store, args.options)
                stores.append(await ask(house, store, data["top"]))
        results = [result for store in stores for result in store]
        report = {
            "set": name,
            "questions": len(results),
            "top": data["top"],
            "recall": percent(results),
            "by_store": [percent(store) for store in stores],
            "median_ms": round(statistics.median(ms for _, ms in results), 1),
        }
        print(json.dumps(report), flush=True)
