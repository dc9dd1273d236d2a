"""Check a data set: reach each expected end state through actions, with no agent."""

from argparse import Namespace

from benchmarks.agents import Agent
from benchmarks.house import Site
from benchmarks.oracle import oracle
from benchmarks.report import print_table, share
from benchmarks.trial import chosen_datasets, run_trial


async def run(site: Site, args: Namespace) -> None:
    agents = [Agent("no agent", None)]
    trial = await run_trial(
        site,
        args,
        agents,
        chosen_datasets(args),
        is_fault=lambda result: bool(result.off),
        speaker=oracle,
    )
    rows = [
        [name, share(sum(not result.off for result in results), len(results))]
        for (name, _), results in trial.items()
    ]
    print_table(["Set", "End state reached"], rows)
