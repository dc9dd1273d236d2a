"""Hold what the chats said, and the devices, phones and speakers did, against what Achai stored."""

import math
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.neighbours.journal import read_journal
from benchmarks.neighbours.model import JOB
from benchmarks.residents import MEMBERS_PHONE
from demo import Json

ACTING = ("Command", "Lock", "Model: device", "Model: MQTT", "Model: MCP")
FLAWS = ("Lost", "Doubled", "Not on record", "Not done")
TRIES = 4  # Of a way that keeps failing.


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
    effects, agreed = Counter(), {}
    for entry in entries:
        if "agrees" in entry:  # From here on, what the question's call does is the answer's doing.
            agreed[entry["to"]] = entry["agrees"]
        elif job := entry.get("effect"):
            effects[agreed.get(job, job)] += 1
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


@dataclass
class Findings:
    counts: Counter[str] = field(default_factory=Counter)
    flaws: dict[str, list[object]] = field(default_factory=dict)

    def judge(self, case: object, flaws: dict[str, object]) -> None:
        for flaw in filter(flaws.get, flaws):
            self.flaws.setdefault(flaw, []).append(case)

    def complaints(self) -> list[str]:
        return [
            f"{flaw}, {len(cases)} times, as in {cases[0]}" for flaw, cases in self.flaws.items()
        ]


def audit_rules_and_messages(entries: list[Json], database: Path, *, killed: bool) -> Findings:
    """Judge what `Resident`s noted. `killed` allows what the manual says of a crash."""
    findings = Findings()
    with closing(sqlite3.connect(database)) as sql:
        panel = sql.execute(
            "SELECT request_id, d.time, text FROM messages"
            " JOIN deliveries d ON key = substr(request_id, 9) AND request_id LIKE 'message:%'"
            " WHERE role = 'assistant'"
        ).fetchall()
        receipts = sql.execute(
            "SELECT request_id, time FROM receipts WHERE request_id LIKE 'rule:%'"
        ).fetchall()
        for table in ("rules", "put_backs", "schedules WHERE NOT body ->> 'ended'"):
            left = sql.execute(f"SELECT body FROM {table}").fetchall()
            findings.judge(left[:3], {f"Left in {table.split()[0]}": left})
    # By when each was sent, as it may arrive after the next opening.
    notices = [(id_, time) for id_, time, _ in panel if id_.startswith("message:rule_rule:")]
    expected = {
        e["expected"]: e | {"least": e["is_done"] is True, "most": e["is_done"] is not False}
        for e in entries
        if "expected" in e
    }
    for opening in _openings(entries):
        was_cut = killed and _times(notices, opening)
        _judge_opening(findings, opening, _times(receipts, opening), was_cut, expected)
    arrivals = defaultdict(lambda: defaultdict(list))
    for entry in (*entries, *({"panel": text} for *_, text in panel)):
        for way in entry.keys() & {"pushed", "spoken", "posted", "refused", "panel"}:
            # A notice about a rule quotes the rule's message.
            if "Window" not in entry[way] and (job := JOB.search(entry[way])):
                arrivals[job[0]][way].append(entry)
    for job, message in expected.items():
        _judge_message(findings, message, arrivals.pop(job, defaultdict(list)), killed=killed)
    findings.judge(list(arrivals), {"Never sent": arrivals})
    return findings


def _openings(entries: list[Json]) -> list[Json]:
    """Return each opening of a window, with what its room's heater did until the next."""
    openings, latest, kills = {}, {}, 0
    for entry in entries:
        kills += "killed" in entry
        last = latest.get(entry.get("room"), {})
        if id_ := entry.get("opening"):
            last["end"] = entry["time"]
            opening = entry | {"end": math.inf, "kills": kills, "switched": [], "is_seen": False}
            openings[id_] = latest[entry["room"]] = opening
        elif "seen" in entry:
            openings[entry["seen"]]["is_seen"] = True
        elif "window" in entry:
            last.setdefault("closed", entry["time"])
        elif "heater" in entry and "by_hand" not in entry:
            last["switched"].append(entry | {"kills": kills})
    return list(openings.values())


def _times(rows: list[tuple[str, float]], opening: Json) -> int:
    """Count the rows that an opening's rule left while it was the latest."""
    mark, start, end = f"rule:{opening['rule']}:", opening["time"], opening["end"]
    return sum(mark in id_ and start <= time < end for id_, time in rows)


def _judge_opening(
    findings: Findings, opening: Json, receipts: int, was_cut: int, expected: Json
) -> None:
    due, span = opening["time"] + opening["wait"], opening["span"]
    may = opening["state"] == "on" and opening["closed"] >= due
    # A change that a kill came just after is like one while Home Assistant is off.
    must = may and bool(opening["is_seen"] or receipts) and not was_cut
    ons, offs = ([s for s in opening["switched"] if s["heater"] is to] for to in (True, False))
    if job := opening["tells"]:
        blank = {"kind": "Rule's message", "by": MEMBERS_PHONE, "due": math.inf, "expected": job}
        message = expected.setdefault(job, blank | {"least": 0, "most": 0})
        message["least"], message["most"] = message["least"] + must, message["most"] + may
        message["due"] = min(message["due"], due if may else math.inf)
    findings.judge(
        opening,
        {
            "A run was lost": must and not (ons or job),
            "A run was doubled": len(ons) > 1 or len(offs) > bool(span and ons),
            "A rule ran that must not": not may and (ons or receipts),
            "A rule ran early": ons and ons[0]["time"] < due,
            "Left on": span and ons and not offs,
            "Put back early": offs and offs[0]["time"] < due + span,
            "A run has no receipt": len(ons) + len(offs) > receipts,
        },
    )
    why_not = "closed in time" if opening["state"] == "on" else f"rule {opening['state']}"
    first = ons[0] if ons else opening
    findings.counts += {
        "Rules' runs": bool(ons or (job and receipts)),
        "Waits that outlasted a kill": bool(opening["wait"] and first["kills"] > opening["kills"]),
        "Put back": len(offs),
        "Put back after a kill": bool(offs and offs[0]["kills"] > first["kills"]),
        f"Runs cut short {'after' if ons else 'before'} acting, with a notice": was_cut,
        "Openings that a kill hid": may and not (opening["is_seen"] or receipts or was_cut),
        f"Openings with no run due: {why_not}": not may,
    }


def _judge_message(findings: Findings, message: Json, got: Json, *, killed: bool) -> None:
    is_pushed, least, most = message["by"].endswith("phone"), message["least"], message["most"]
    tags, arrived = {push["tag"] for push in got["pushed"]}, got["pushed"] + got["spoken"]
    drawn = len(tags) + len(got["spoken"])
    is_given_up = len(got["refused"]) >= TRIES
    if is_pushed:
        is_lost = len(got["panel"]) < max(least, drawn) or drawn + is_given_up < len(got["panel"])
    else:  # What may have been spoken is not spoken again, and goes to phones or a notification.
        is_lost = least and not drawn and not (got["posted"] and (killed or is_given_up))
    is_passed_on = message["kind"] == "Reminder" and not is_pushed
    places = Counter(by for by, _ in {(a["by"], a.get("tag", n)) for n, a in enumerate(arrived)})
    findings.judge(
        (message, dict(got)),
        {
            "A message was lost": is_lost,
            "A message was doubled": max([len(got["panel"]), *places.values()]) > most,
            "A message went astray": places.keys() - {message["by"]} and not is_passed_on,
            "A message came early": any(a["time"] < message["due"] - 1 for a in arrived),
        },
    )
    findings.counts += {
        f"{message['kind']}s that arrived": places[message["by"]],
        "Pushes repeated under their tag": len(got["pushed"]) - len(tags),
        "Refused by a phone or a speaker": len(got["refused"]),
        "Arrived only by another way": bool(least and not places[message["by"]]),
    }
