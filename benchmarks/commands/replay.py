"""Replay real models' recorded tool calls, and judge the home's end state."""

from argparse import Namespace

from benchmarks.agents import ACHAI_WITHOUT_REFLEXES, LLAMA_CPP
from benchmarks.datasets import with_recorded_calls
from benchmarks.house import Site
from benchmarks.report import OUTCOME_HEADINGS, crashes, outcome_counts, print_table
from benchmarks.trial import chosen_agents, chosen_datasets, run_trial


async def run(site: Site, args: Namespace) -> None:
    agents = chosen_agents(args, ACHAI_WITHOUT_REFLEXES, LLAMA_CPP)
    datasets = with_recorded_calls(chosen_datasets(args), args.data / "model-calls.json")
    by_set = await run_trial(site, args, agents, datasets)
    rows = []
    for agent in agents:
        results = [result for dataset in datasets for result in by_set[dataset.name, agent.label]]
        rows.append([agent.label, len(results), *outcome_counts(results), crashes(results)])
    print_table(["Agent", "Sequences", *OUTCOME_HEADINGS, "Crashes"], rows)
