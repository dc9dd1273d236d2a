"""Count what is done with no model, and what is done wrong."""

from argparse import Namespace

from benchmarks.agents import ACHAI, BUILT_IN
from benchmarks.datasets import Dataset
from benchmarks.house import Site
from benchmarks.report import crashes, print_table, progress, share
from benchmarks.trial import chosen_agents, chosen_datasets, run_trial

HEADINGS = ["Set", "Agent", "Cases", "Done with no model"]
FAULTS = {"wrong_action": "Wrong actions", "partial": "Partial", "wrong_answer": "Wrong answers"}


async def run(site: Site, args: Namespace) -> None:
    await score(site, args, chosen_datasets(args))


async def score(site: Site, args: Namespace, datasets: list[Dataset]) -> None:
    agents, rows = chosen_agents(args, ACHAI, BUILT_IN), []
    for names, results in (await run_trial(site, args, agents, datasets)).items():
        # Where doing nothing is right, passing the sentence on earns no credit.
        needed = [result for result in results if not result.idle_is_right]
        done = sum(result.outcome == "right" and not result.requests for result in needed)
        faults = [sum(result.outcome == fault for result in results) for fault in FAULTS]
        # No set says which rule a wish is, so each read-back is printed for a reader to judge.
        read_back = [result for result in results if result.idle_is_right and result.read_back]
        for result in read_back:
            progress(f"  read back: {result.case['sentence']!r} -> {result.speech!r}")
        counts = [*faults, len(read_back), crashes(results)]
        rows.append([*names, len(results), share(done, len(needed)), *counts])
    print_table([*HEADINGS, *FAULTS.values(), "Read back", "Crashes"], rows)
