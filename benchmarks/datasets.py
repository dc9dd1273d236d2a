"""Read sets of cases, and recorded tool calls, from the data folder."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import BenchError
from demo import Json

CASE_DEFAULTS: Json = {
    "context": {},
    "earlier": [],
    "setup": {},
    "expect_changes": {},
    "ignore_changes": {},
    "expect_answers": [],
    "script": [],
}


@dataclass(frozen=True)
class Dataset:
    name: str
    language: str
    homes: Json
    cases: list[Json]


def require(value: object, keys: tuple[str, ...], where: str) -> None:
    if missing := [key for key in keys if not isinstance(value, dict) or key not in value]:
        raise BenchError(f"{where} lacks {', '.join(missing)}.")


def read(path: Path, *keys: str) -> Json:
    try:
        data = json.loads(path.read_bytes())
    except OSError as err:
        raise BenchError(f"Cannot read {path}: {err.strerror}.") from err
    except ValueError as err:
        raise BenchError(f"{path} is not JSON: {err}.") from err
    require(data, keys, str(path))
    return data


def load(folder: Path, names: list[str], only: re.Pattern[str]) -> list[Dataset]:
    """Load the sets, keeping the cases whose id or sentence matches `only`."""
    datasets = []
    for name in names:
        path = folder / f"{name}.json"
        data = read(path, "language", "homes", "cases")
        for number, case in enumerate(data["cases"], 1):
            require(case, ("id", "home", "sentence"), f"Case {number} of {path}")
            require(data["homes"], (case["home"],), f'"homes" in {path}')
        cases = [
            CASE_DEFAULTS | case
            for case in data["cases"]
            if only.search(case["id"]) or only.search(case["sentence"])
        ]
        if cases:
            datasets.append(Dataset(name, data["language"], data["homes"], cases))
    if not datasets:
        raise BenchError(f"No case of {', '.join(names)} matches {only.pattern!r}.")
    return datasets


def up_to_first_error(rounds: list[list[Json]]) -> list[list[Json]]:
    """Drop the rounds in which the model reacted to an error that this agent may not give."""
    failed = (i for i, calls in enumerate(rounds) if any("error" in call for call in calls))
    return rounds[: next(failed, len(rounds)) + 1]


def with_recorded_calls(datasets: list[Dataset], path: Path) -> list[Dataset]:
    """Replace each case with one for every sequence of calls that a model made on it."""
    records, replayed = read(path, "records")["records"], []
    for dataset in datasets:
        by_id = {case["id"]: case for case in dataset.cases}
        cases = [
            by_id[record["case"]] | {"script": up_to_first_error(record["rounds"])}
            for record in records
            if record["dataset"] == dataset.name and record["case"] in by_id
        ]
        if cases:
            replayed.append(replace(dataset, cases=cases))
    if not replayed:
        raise BenchError(f"{path} has no calls for these cases.")
    return replayed
