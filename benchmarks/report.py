"""Markdown tables, and the lines that --verbose prints."""

import json
import statistics
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from benchmarks import BenchError
from benchmarks.cases import Result
from benchmarks.judge import OUTCOMES

OUTCOME_HEADINGS = [outcome.replace("_", " ").capitalize() for outcome in OUTCOMES]


def cell(value: object) -> str:
    match value:
        case None:
            return "n/a"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.1f}"
    return str(value)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [headings, ["---"] * len(headings), *rows]
    print("".join(f"| {' | '.join(map(cell, line))} |\n" for line in lines), flush=True)


def progress(text: str) -> None:
    """Print beside the tables, which have stdout to themselves."""
    print(text, file=sys.stderr, flush=True)


def require(checks: Mapping[str, bool]) -> None:
    """Fail with each complaint whose check does not hold."""
    if complaints := [complaint for complaint, holds in checks.items() if not holds]:
        raise BenchError("\n".join(complaints))


def share(part: int, whole: int) -> str | None:
    return f"{part:,} of {whole:,} ({part / whole:.1%})" if whole else None


def outcome_counts(results: list[Result]) -> list[int]:
    counts = Counter(result.outcome for result in results)
    return [counts[outcome] for outcome in OUTCOMES]


def crashes(results: list[Result]) -> int:
    return sum(result.error == "exception" for result in results)


def median_ms(results: list[Result]) -> float:
    return statistics.median(result.ms for result in results)


def describe(result: Result) -> str:
    case = result.case
    line = f"  {result.outcome} [{case['id']}] {case['sentence']!r} -> {result.speech!r}"
    details = {"spoken": case.get("spoken"), "wanted, found": result.off, "calls": case["script"]}
    for label, detail in details.items():
        if detail:
            line += f"\n      {label}: {json.dumps(detail, ensure_ascii=False, default=str)}"
    return line
