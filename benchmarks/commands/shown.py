"""Count how often, in a large home, the first request names the entities that are needed."""

from argparse import Namespace

from benchmarks.agents import ACHAI_WITHOUT_REFLEXES, LLAMA_CPP
from benchmarks.house import Site
from benchmarks.report import crashes, print_table, share
from benchmarks.trial import chosen_agents, chosen_datasets, run_trial


async def run(site: Site, args: Namespace) -> None:
    agents, rows = chosen_agents(args, ACHAI_WITHOUT_REFLEXES, LLAMA_CPP), []
    trial = await run_trial(
        site, args, agents, chosen_datasets(args), is_fault=lambda result: result.shown is False
    )
    for names, results in trial.items():
        shown = [result.shown for result in results if result.shown is not None]
        rows.append([*names, share(sum(shown), len(shown)), crashes(results)])
    heading = f"Needed entities shown, among {args.pad:,} more"
    print_table(["Set", "Agent", heading, "Crashes"], rows)
