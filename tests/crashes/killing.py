"""Kill the lives of a `Home`, and hold what happened in it against what Achai stored.

Run as `python -m tests.crashes.killing FOLDER STEPS MOMENTS SEED`. It prints the kills, the counts
and the flaws.
"""

# isort: off
import tests.ha_compat  # noqa: F401
# isort: on

import asyncio
import gc
import itertools
import json
import logging
import os
import random
import selectors
import shutil
import signal
import sqlite3
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing
from pathlib import Path

from homeassistant.util.ulid import ulid_now

from benchmarks.audit import audit_rules_and_messages
from benchmarks.neighbours.journal import Journal
from custom_components.achai.store.database import Database
from demo.core import MEDIA_LOGGERS
from demo.loopback import confined

from .home import DEVICES, Home

# Where each story is killed. By default, it is only at one in so many of these.
BOUNDARIES = {
    "turns": {"an effect": 1, "a commit": 1},
    "rule": {"a rule's effect": 1, "a wait": 4, "a commit": 5},
    "messages": {"a push": 1, "an announcement": 1, "a commit": 15},
}
MOST_IDS = 10_000  # That a life draws.
MOST_STEPS, MOST_DELAY, MOST_DOWNTIME = 300, 0.004, 40


class Killer:
    def __init__(self, folder, seed):
        (folder / "config").mkdir(parents=True)
        self.home, self.dice, self.stack = Home(folder), random.Random(seed), AsyncExitStack()
        self.diary, self.database = self.home.diary, folder / "config/achai/achai.db"
        self.kills = Counter()
        self.watch_the_database()
        # Unlike epoll, poll keeps nothing in the kernel that forks would share.
        self.loop = asyncio.SelectorEventLoop(selectors.PollSelector())
        self.loop.set_default_executor(pool := ThreadPoolExecutor())
        self.loop.run_until_complete(self.home.build(self.stack))
        pool.shutdown()
        self.home.hass.import_executor.shutdown()
        self.loop.set_default_executor(ThreadPoolExecutor())
        self.home.hass.import_executor = ThreadPoolExecutor(1)
        gc.disable()  # A collection would have each fork copy all memory.

    def watch_the_database(self):
        transact, diary = Database._transact, self.diary  # noqa: SLF001

        def watched(database, job, sync):
            wrote = False

            def inner(sql):
                nonlocal wrote
                result = job(sql)
                wrote = sql.in_transaction
                diary.reach("before a commit" if wrote else "after a read")
                return result

            result = transact(database, inner, sync)
            if wrote:
                diary.reach("after a commit")
            return result

        Database._transact = watched  # noqa: SLF001

    def fork(self, life):
        """Live `life` in a child, and return the child's process id."""
        self.diary.note(later=self.dice.uniform(1, MOST_DOWNTIME))
        for _ in range(MOST_IDS):  # Or every fork would draw the same ones.
            ulid_now()
        if pid := os.fork():
            return pid
        try:
            self.loop.run_until_complete(life())
        except BaseException:  # noqa: BLE001  A child must never return into the parent's code.
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    def bury(self, pid, how):
        """Return whether it was killed. Check a copy, so the next life finds what the kill left."""
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert code in (0, -signal.SIGKILL), f"A life failed, after {self.kills}"
        self.diary.catch_up()
        if code:
            self.diary.note(killed=how)
            self.kills[how] += 1
        shutil.rmtree(copy := self.home.folder / "copy", ignore_errors=True)
        shutil.copytree(self.database.parent, copy)
        assert not list(copy.glob("*corrupt*"))
        with closing(sqlite3.connect(copy / "achai.db")) as sql:
            sql.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)
            assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert not sql.execute("PRAGMA foreign_key_check").fetchall()
        return bool(code)

    def kill_at(self, story, boundary, nth):
        """Finish what the last life left, and then die in a new story, unless that ends first."""
        home, passed = self.home, itertools.count()

        def reach(reached):
            if reached == boundary and next(passed) == nth:
                os.kill(os.getpid(), signal.SIGKILL)

        async def life():
            await home.start()
            await home.finish()
            home.people[0].begin(story)
            self.diary.reach = reach
            await home.go_on() if story == "turns" else await home.finish()

        return self.bury(self.fork(life), f"{story}: {boundary}")

    def kill_at_random(self):
        """Kill from outside, a moment after any step from the start on, while everybody is busy."""
        home, passed, (read, write) = self.home, itertools.count(), os.pipe()
        parent = os.getpid()
        nth, self.diary.seed = self.dice.randrange(MOST_STEPS), self.dice.random()

        async def life():
            self.diary.reach = lambda _: next(passed) == nth and os.write(write, b"!")
            await home.start()
            while os.getppid() == parent:
                home.begin_all()
                await home.go_on()

        pid = self.fork(life)
        os.close(write)
        if os.read(read, 1):
            time.sleep(self.dice.uniform(0, MOST_DELAY))
            os.kill(pid, signal.SIGKILL)
        os.close(read)
        self.bury(pid, "at random")

    def finish(self):
        async def life():
            await self.home.start()
            await self.home.finish()
            await self.home.drain()

        assert not self.bury(self.fork(life), "")


class LoggedErrors(logging.Handler):
    """Notes them in the journal, as a life's memory ends with it."""

    def __init__(self, path):
        super().__init__(logging.ERROR)
        self.journal = Journal(path)

    def emit(self, record):
        if not record.name.startswith((*MEDIA_LOGGERS, "homeassistant.components.tts")):
            self.journal.note(logged=self.format(record))


def audit_turns(findings, entries, database):
    with closing(sqlite3.connect(database)) as sql:
        receipts = dict(sql.execute("SELECT id, status FROM receipts"))
        begun = sql.execute(
            "SELECT request_id, effects FROM receipts WHERE status != 'waiting'"
        ).fetchall()
        turns = Counter(
            id_ for (id_,) in sql.execute("SELECT request_id FROM messages WHERE role = 'user'")
        )
        facts = Counter(
            text
            for (text,) in sql.execute(
                "SELECT text FROM passages JOIN memories ON passage_id = passages.id"
                " WHERE kind = 'fact'"
            )
        )
    effects = Counter(entry["effect"] for entry in entries if "effect" in entry)
    recorded = {
        f"{id_.split()[0]} {name}"
        for id_, text in begun
        for name, (entity_id, *_) in DEVICES.items()
        if entity_id in text
    }
    for key, times in effects.items():
        findings.judge(key, {"Doubled": times > 1, "No receipt": key not in recorded})
    first = {}
    for entry in entries:
        if text := entry.get("remembered"):
            findings.judge(text, {"A fact was lost or doubled": facts[text] != 1})
        findings.judge(entry, {"Logged": "logged" in entry})
        if not (answer := entry.get("answer")):
            continue
        id_, statuses = answer["request_id"], {r["id"]: r["status"] for r in answer["receipts"]}
        done = [key for key, status in statuses.items() if status == "succeeded"]
        # One that was cut short shows its receipts as they are now.
        kept = ("status", "speech") if answer["status"] == "unknown" else answer
        again = first[id_] | {"replayed": True} if id_ in first else answer
        is_acting = id_.split()[1] in DEVICES
        findings.judge(
            answer,
            {
                "Answered differently": any(answer[key] != again.get(key) for key in kept),
                "A turn was lost": answer["status"] != "unknown" and not turns[id_],
                "A turn was doubled": turns[id_] > 1,
                "A receipt was lost": statuses.keys() - receipts.keys()
                or any(receipts[key] != "succeeded" for key in done),
                "Not done": done and is_acting and not effects[id_],
            },
        )
        first.setdefault(id_, answer)
    findings.counts += {
        "Requests": len(first),
        "Requests cut short": sum(answer["status"] == "unknown" for answer in first.values()),
        "Turns' effects": effects.total(),
        "Unknown outcomes raised as repairs": len(
            {e["unknown"] for e in entries if "unknown" in e}
        ),
    }


def main(folder, steps, moments, seed):
    logging.root.addHandler(LoggedErrors(folder / "journal"))
    killer = Killer(folder, seed)
    for story, boundaries in BOUNDARIES.items() if steps != "none" else ():
        for what, when in itertools.product(boundaries, ("before", "after")):
            stride = boundaries[what] if steps == "some" else 1
            for nth in itertools.count(stride // 2, stride):
                if not killer.kill_at(story, f"{when} {what}", nth):
                    break
    for _ in range(moments):
        killer.kill_at_random()
    killer.finish()
    findings = audit_rules_and_messages(killer.diary.entries, killer.database, killed=True)
    audit_turns(findings, killer.diary.entries, killer.database)
    return killer.kills, dict(sorted(findings.counts.items())), findings.complaints()


if __name__ == "__main__":
    with confined():
        found = main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4])
    sys.stdout.write(json.dumps(found, indent=1))
    sys.stdout.flush()
    os._exit(0)  # The Home Assistant that was forked has nothing to save.
