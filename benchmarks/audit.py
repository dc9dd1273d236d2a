"""Hold what the chats said and the devices did against what Achai stored."""

import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.neighbours.journal import read_journal

ACTING = ("Command", "Lock", "Model: device", "Model: MQTT", "Model: MCP")
FLAWS = ("Lost", "Doubled", "Not on record", "Not done")


@dataclass(frozen=True)
class Turn:
    job: str
    kind: str
    text: str
    speech: str
    twice: bool
    endings: list[str]  # The status of each `achai_turn_finished`.
    stored: list[tuple[str, str]]  # The role and text of each message.
    receipts: list[str]  # Their statuses.
    effects: int

    @property
    def flaws(self) -> list[str]:
        asked = [text for role, text in self.stored if role == "user"]
        # Speech drops the empty lines of a stored reply.
        last = [(role, text.split()) for role, text in self.stored[-1:]]
        is_stored = asked == [self.text] and last == [("assistant", self.speech.split())]
        # A broker that crashes can lose a command that it has acknowledged.
        claimed = "succeeded" in self.receipts and self.kind != "Model: MQTT"
        is_due = self.kind in ACTING and (claimed or not self.kind.startswith("Model"))
        is_recorded = bool({"succeeded", "unknown"} & {*self.receipts})
        found = (
            not (self.speech and len(self.endings) == 1 and is_stored),
            self.effects > (self.kind in ACTING),
            (self.effects and not is_recorded) or "started" in self.receipts,
            is_due and not self.effects,
        )
        return [flaw for flaw, is_found in zip(FLAWS, found, strict=True) if is_found]


def audit(journal: Path, database: Path) -> tuple[list[Turn], Counter[tuple[str, str]]]:
    """Return the turns in the order that they ended, and how often each part failed in each way."""
    entries = read_journal(journal)
    effects = Counter(entry["effect"] for entry in entries if "effect" in entry)
    endings, stored, receipts, jobs = defaultdict(list), defaultdict(list), defaultdict(list), {}
    for entry in (entry for entry in entries if "ended" in entry):
        endings[entry["ended"]].append(entry["status"])
        jobs[entry["request"]] = entry["ended"]
    with closing(sqlite3.connect(database)) as sql:
        for request, *said in sql.execute(
            "SELECT request_id, role, text FROM messages ORDER BY id"
        ):
            stored[jobs.get(request)].append(tuple(said))
        for request, status in sql.execute("SELECT request_id, status FROM receipts"):
            receipts[jobs.get(request)].append(status)
    turns = [
        Turn(
            job=job,
            kind=entry["kind"],
            text=entry["text"],
            speech=entry["speech"],
            twice=entry.get("twice", False),
            endings=endings[job],
            stored=stored[job],
            receipts=receipts[entry["asked_in"]],
            effects=effects[job],
        )
        for entry in entries
        if (job := entry.get("turn"))
    ]
    return turns, Counter((entry["part"], entry["fault"]) for entry in entries if "fault" in entry)
