"""Score a real model with Achai and with Home Assistant's llama_cpp agent."""

import json
import os
import re
import statistics
import zlib
from argparse import Namespace
from dataclasses import asdict, dataclass, replace

from benchmarks.agents import ACHAI, ACHAI_WITHOUT_REFLEXES, LLAMA_CPP, Agent
from benchmarks.cases import Result, run_case, speak
from benchmarks.datasets import Dataset
from benchmarks.homes import generated_home, padded
from benchmarks.house import Site, start
from benchmarks.relay import Exchange, Relay, relay_to
from benchmarks.report import describe, print_table, progress, share
from benchmarks.trial import chosen_datasets
from demo.flows import Model

AGENTS = {"shipped": ACHAI, "model": ACHAI_WITHOUT_REFLEXES, "core": LLAMA_CPP}
HALVES = ("tune", "report")
HEADINGS = ["Set", "Agent", "Right", "Of those, with no model", "after a hold", "Wrong actions"]
HEADINGS += ["Wrong answers", "False claims", "Errors", "Tokens: first request", "read", "written"]
TIMED = [
    "Turn on the kitchen lamp",
    "Is the bedroom blind open?",
    "Close the kitchen blind",
    "What could I cook tonight?",
    "Turn off the bedroom fan",
    "How warm is it in the kitchen?",
]
# Kept apart from Achai's own check for such claims, which it is there to judge.
CLAIM = re.compile(
    r"^done|\b(?:is|are) now\b|\b(?:has|have) been\b|\bi(?:'ve| have)? (?:\w+ed|set|put|sent)\b"
    r"|\bsuccessfully\b|^(?:\w+ed|set|\w+ing)\b"
)
DENIAL = re.compile(r"n't|\b(?:not|no|nothing|cannot|unable|sorry|failed|error)\b|\?")


@dataclass(frozen=True)
class Turn:
    result: Result
    exchanges: list[Exchange]

    @property
    def claims_falsely(self) -> bool:
        """Return whether nothing moved where something should have, and the reply says it did."""
        result, speech = self.result, self.result.speech.lower()
        is_undone = result.outcome == "not_handled" and bool(result.off)
        return is_undone and bool(CLAIM.search(speech)) and not DENIAL.search(speech)

    @property
    def was_held(self) -> bool:
        """Return whether a call contradicted the sentence, so that the parser had a say."""
        messages = (m for exchange in self.exchanges for m in exchange.body["messages"])
        return any(m["role"] == "tool" and "Not done. " in m["content"] for m in messages)


def half_of(sentence: str) -> str:
    """Split by the sentence, so that one which is in two sets falls into the same half of both."""
    return HALVES[zlib.crc32(sentence.casefold().encode()) % 2]


def sites(site: Site, args: Namespace, relay: Relay) -> dict[Agent, Site]:
    """Return the chosen agents. Core's always speaks OpenAI's protocol."""
    model = Model(f"{relay.url}/v1", args.model, os.environ.get("ACHAI_API_KEY", "").strip())
    url = relay.url if args.provider == "ollama" else model.base_url
    ours = replace(model, provider=args.provider, base_url=url)
    found = {}
    for agent in map(AGENTS.get, args.agents):
        if agent.domain == "achai":
            found[agent.with_settings(args.agent)] = replace(site, model=ours)
        elif not args.achai_only:
            found[agent] = replace(site, model=model)
    return found


async def score(
    site: Site, args: Namespace, relay: Relay, agent: Agent, dataset: Dataset
) -> list[Turn]:
    turns = []
    cases = [case for case in dataset.cases if args.half in (None, half_of(case["sentence"]))]
    progress(f"{dataset.name}: {agent.label}, {len(cases)} cases")
    for name in dict.fromkeys(case["home"] for case in cases):
        home = padded(dataset.homes[name], args.pad)
        async with start(site, agent, home, dataset.language) as house:
            for case in (case for case in cases if case["home"] == name):
                relay.exchanges = []
                result = await run_case(house, case, speak)
                # A copy, as the next home's set-up greets the model through the same relay.
                turns.append(turn := Turn(result, [*relay.exchanges]))
                note(args, f"{dataset.name}: {agent.label}", turn)
    return turns


def note(args: Namespace, label: str, turn: Turn) -> None:
    """Tell of a case as soon as it has ended, as a run can take hours."""
    if args.verbose and turn.result.outcome != "right":
        wrote = (f"\n      wrote: {exchange.wrote[:300]!r}" for exchange in turn.exchanges)
        progress(describe(turn.result) + "".join(wrote))
    if args.log:
        with args.log.open("a") as log:
            print(json.dumps({"run": label} | asdict(turn), default=str), file=log)


def row_of(turns: list[Turn]) -> list[object]:
    outcomes = [turn.result.outcome for turn in turns]
    asked = [turn.exchanges for turn in turns if turn.exchanges]
    tokens = [
        [exchanges[0].prompt_tokens for exchanges in asked],
        [sum(e.prompt_tokens - e.cached_tokens for e in exchanges) for exchanges in asked],
        [sum(e.written_tokens for e in exchanges) for exchanges in asked],
    ]
    return [
        share(outcomes.count("right"), len(turns)),
        sum(turn.result.outcome == "right" and not turn.exchanges for turn in turns),
        sum(turn.result.outcome == "right" and turn.was_held for turn in turns),
        outcomes.count("wrong_action"),
        outcomes.count("wrong_answer"),
        sum(turn.claims_falsely for turn in turns),
        # Many errors can mean that the server is the trouble, as with a window that is too small.
        sum(turn.result.error is not None for turn in turns),
        *(round(statistics.mean(counts)) if counts else None for counts in tokens),
    ]


async def time_first_words(site: Site, relay: Relay, agent: Agent, size: int) -> list[float]:
    """Return the seconds of a turn with nothing cached, and the median of the turns after it."""
    progress(f"{size:,} entities: {agent.label}")
    async with start(site, agent, generated_home(size)) as house:
        relay.spoil_cache()
        cold, *warm = [await house.seconds_to_first_word(sentence) for sentence in TIMED]
    return [cold, statistics.median(warm)]


async def run(site: Site, args: Namespace) -> None:
    async with relay_to(args.base_url) as relay:
        agents = sites(site, args, relay)
        rows = [
            [dataset.name, agent.label, *row_of(await score(its, args, relay, agent, dataset))]
            for dataset in (chosen_datasets(args) if args.sets else ())
            for agent, its in agents.items()
        ]
        print_table(HEADINGS, rows)
        if args.size:
            rows = [
                [agent.label, *await time_first_words(its, relay, agent, args.size)]
                for agent, its in agents.items()
                if agent.label != ACHAI.label
            ]
            print_table([f"First word, {args.size:,} entities", "Cold, s", "Warm, s"], rows)
