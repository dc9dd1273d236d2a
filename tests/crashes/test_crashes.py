"""SIGKILL around each step of a turn, a rule and a delivery, and at random moments of all three.

`ACHAI_CRASHES` is the number of random kills, and `ACHAI_SEED` chooses them. With `ACHAI_CRASHES=0`
it kills at every commit of rules and deliveries instead, and not only at a sample.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ASKED = os.environ.get("ACHAI_CRASHES")
MOMENTS = int(ASKED or 10)


@pytest.mark.timeout(600 + 5 * MOMENTS)
def test_a_crash_doubles_nothing_and_loses_nothing(tmp_path):
    steps = "some" if not ASKED else "none" if MOMENTS else "all"
    arguments = [str(tmp_path), steps, str(MOMENTS), os.environ.get("ACHAI_SEED", "1")]
    command, root = [sys.executable, "-m", "tests.crashes.killing"], Path(__file__).parents[2]
    run = subprocess.run(command + arguments, cwd=root, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr[-4000:]
    sys.stdout.write(run.stdout)
    kills, counts, flaws = json.loads(run.stdout)
    assert flaws == []
    assert kills.get("at random", 0) == MOMENTS
    if steps != "none":
        assert kills["turns: before an effect"] == kills["turns: after an effect"] == 3
        assert kills["turns: before a commit"] >= 10
        assert kills["rule: before a rule's effect"] == kills["rule: after a rule's effect"] == 2
        assert kills["messages: after a push"]
        assert kills["messages: after an announcement"]
        assert counts["Unknown outcomes raised as repairs"] >= 6
        assert counts["Waits that outlasted a kill"]
        assert counts["Put back after a kill"]
