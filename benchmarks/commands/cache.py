"""Count the tokens of a new chat's first request that a warm llama.cpp must still read."""

import os
import statistics
from argparse import Namespace

import aiohttp

from benchmarks import BenchError
from benchmarks.agents import ACHAI, LLAMA_CPP
from benchmarks.chats import open_chats, watched
from benchmarks.homes import generated_home
from benchmarks.house import Site, start
from benchmarks.report import print_table, progress
from benchmarks.stub import Request
from benchmarks.trial import chosen_agents
from demo import Json

HEADINGS = ["Entities", "Agent", "Request, tokens", "Still to read, median", "Still to read, most"]


async def send(http: aiohttp.ClientSession, args: Namespace, request: Request) -> Json:
    """Have the real server read a request that the stub recorded."""
    body = {key: request.body[key] for key in ("messages", "tools") if key in request.body}
    body |= {"max_tokens": 1} | ({"model": args.model} if args.model else {})
    url = args.base_url.rstrip("/").removesuffix("/v1") + "/v1/chat/completions"
    try:
        answer = await (await http.post(url, json=body)).json()
    except aiohttp.ClientError as err:
        raise BenchError(f"No answer from a llama.cpp server at {url}: {err}") from err
    if "timings" not in answer and "n_ctx" not in answer.get("error", {}):
        problem = answer.get("error") or "no timings, so it is not llama.cpp"
        raise BenchError(f"{url} answered with {problem}.")
    return answer


async def measure(http: aiohttp.ClientSession, args: Namespace, requests: list[Request]) -> list:
    timings = []
    for request in requests:
        answer = await send(http, args, request)
        if error := answer.get("error"):
            return [error["n_prompt_tokens"], f"over the window of {error['n_ctx']:,}", None]
        timings.append(answer["timings"])
    read = [timing["prompt_n"] for timing in timings[1:]]  # The first only warms the server.
    total = max(timing["prompt_n"] + timing["cache_n"] for timing in timings)
    return [total, statistics.median_high(read), max(read)]


async def run(site: Site, args: Namespace) -> None:
    key, rows = os.environ.get("ACHAI_API_KEY", "").strip(), []
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    # No total limit, as a CPU can take minutes over a long prompt.
    timeout = aiohttp.ClientTimeout(sock_connect=10)
    # llama.cpp closes idle connections sooner than a large home starts.
    connector = aiohttp.TCPConnector(force_close=True)
    async with aiohttp.ClientSession(headers=headers, timeout=timeout, connector=connector) as http:
        for size in args.sizes:
            for agent in chosen_agents(args, ACHAI, LLAMA_CPP):
                progress(f"{size:,} entities: {agent.label}")
                home = generated_home(size, language=args.language)
                async with start(site, agent, home, args.language) as house:
                    openings = [await watched(house, "What can you do?"), *await open_chats(house)]
                requests = [opening.requests[0] for opening in openings]
                rows.append([size, agent.label, *await measure(http, args, requests)])
    print_table(HEADINGS, rows)
