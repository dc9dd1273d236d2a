"""Score your own model with Achai and with Home Assistant's llama_cpp agent."""

import os
from argparse import Namespace
from dataclasses import replace

from benchmarks.agents import ACHAI, ACHAI_WITHOUT_REFLEXES, LLAMA_CPP
from benchmarks.house import Site
from benchmarks.report import OUTCOME_HEADINGS, median_ms, outcome_counts, print_table
from benchmarks.trial import chosen_agents, chosen_datasets, run_trial
from demo.flows import Model


async def run(site: Site, args: Namespace) -> None:
    model = Model(args.base_url, args.model, os.environ.get("ACHAI_API_KEY", "").strip())
    agents = chosen_agents(args, ACHAI, ACHAI_WITHOUT_REFLEXES, LLAMA_CPP)
    trial = await run_trial(replace(site, model=model), args, agents, chosen_datasets(args))
    rows = []
    for names, results in trial.items():
        # Many errors mean that the server is the trouble, as with a window that is too small.
        errors = sum(result.error is not None for result in results)
        rows.append([*names, len(results), *outcome_counts(results), errors, median_ms(results)])
    print_table(["Set", "Agent", "Cases", *OUTCOME_HEADINGS, "Errors", "Median ms"], rows)
