"""Count what is done, and done wrong, when Piper speaks and Whisper tiny writes it down."""

import asyncio
from argparse import Namespace
from dataclasses import replace

from benchmarks import BenchError
from benchmarks.commands.reflexes import score
from benchmarks.house import Site
from benchmarks.report import print_table, share
from benchmarks.speech import hear
from benchmarks.trial import chosen_datasets


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold().replace("%", "percent")))


async def run(site: Site, args: Namespace) -> None:
    typed, datasets, rows = chosen_datasets(args), [], []
    if others := [dataset.name for dataset in typed if not dataset.language.startswith("en")]:
        raise BenchError(f"The voices speak English only, unlike {', '.join(others)}.")
    for dataset in typed:
        sentences = [s for case in dataset.cases for s in (*case["earlier"], case["sentence"])]
        for voice in args.voices:
            heard = await asyncio.to_thread(hear, sentences, voice, args.cache)
            # A case is judged by what was spoken, however badly it was heard.
            cases = [
                case
                | {"sentence": heard[case["sentence"]], "spoken": case["sentence"]}
                | {"earlier": [heard[sentence] for sentence in case["earlier"]]}
                for case in dataset.cases
            ]
            datasets.append(replace(dataset, name=f"{dataset.name}, {voice}", cases=cases))
            same = sum(letters(case["sentence"]) == letters(case["spoken"]) for case in cases)
            rows.append([datasets[-1].name, share(same, len(cases))])
    print_table(["Set", "Heard letter for letter"], rows)
    await score(site, args, datasets)
