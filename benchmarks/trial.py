"""Run several agents on the data sets that the command line chose."""

from argparse import Namespace
from collections.abc import Callable

from benchmarks.agents import Agent
from benchmarks.cases import Result, Speaker, run_dataset, speak
from benchmarks.datasets import Dataset, load
from benchmarks.house import Site
from benchmarks.report import describe, progress


def chosen_agents(args: Namespace, *agents: Agent) -> list[Agent]:
    return [
        agent.with_settings(args.agent) if agent.domain == "achai" else agent
        for agent in agents
        if agent.domain == "achai" or not args.achai_only
    ]


def chosen_datasets(args: Namespace) -> list[Dataset]:
    return load(args.data, args.sets, args.only)


async def run_trial(
    site: Site,
    args: Namespace,
    agents: list[Agent],
    datasets: list[Dataset],
    *,
    is_fault: Callable[[Result], bool] = lambda result: result.outcome != "right",
    speaker: Speaker = speak,
) -> dict[tuple[str, str], list[Result]]:
    """Return the results by the set's name and the agent's label."""
    results = {}
    for dataset in datasets:
        for agent in agents:
            progress(f"{dataset.name}: {agent.label}, {len(dataset.cases):,} cases")
            found = await run_dataset(site, agent, dataset, args.pad, speaker)
            results[dataset.name, agent.label] = found
            for result in filter(is_fault, found) if args.verbose else ():
                progress(describe(result))
    return results
