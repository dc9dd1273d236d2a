"""A killed process runs no rule twice. `ACHAI_CRASHES` kills at every step, not every third."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.timeout(300)
def test_a_crash_runs_nothing_twice_and_leaves_nothing_on(tmp_path):
    stride = "1" if "ACHAI_CRASHES" in os.environ else "3"
    command = [sys.executable, "-m", "tests.features.rules.crashing", str(tmp_path), stride]
    root = Path(__file__).parents[3]
    run = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr[-4000:]
    sys.stdout.write(run.stdout)
    seen = json.loads(run.stdout)
    assert sum(seen["kills"].values()) >= 5
    assert (seen["doubled"], seen["untold"], seen["left on"]) == ([], [], [])
