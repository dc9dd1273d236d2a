"""A file of JSON lines that several processes add to, so that no record of a run is in memory."""

import json
import os
import random
from collections.abc import Mapping
from pathlib import Path

from demo import Json


class Journal:
    def __init__(self, path: Path, seed: int | None = None) -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self.seed = seed

    def note(self, **entry: object) -> None:
        """Write one line whole, so that it outlasts a crash that follows."""
        os.write(self._descriptor, f"{json.dumps(entry)}\n".encode())

    def happen(self, _what: str, /, **entry: object) -> None:
        """Note an effect in the home. The crash tests kill just before and after it."""
        self.note(**entry)

    def draw_fault(self, part: str, occasion: object, chances: Mapping[str, float]) -> str | None:
        """Return how `part` is to fail now. It depends on the seed and occasion, not on timing."""
        if self.seed is None:
            return None
        dice = random.Random(f"{self.seed} {part} {occasion}")
        (fault,) = dice.choices([*chances, None], [*chances.values(), 1 - sum(chances.values())])
        if fault:
            self.note(fault=fault, part=part)
        return fault


def read_journal(path: Path, containing: str = "") -> list[Json]:
    with path.open() as lines:
        return [json.loads(line) for line in lines if containing in line]
