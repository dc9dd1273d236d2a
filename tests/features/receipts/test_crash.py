"""SIGKILL at every boundary of a turn, and at `ACHAI_CRASHES` random moments."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

MOMENTS = int(os.environ.get("ACHAI_CRASHES", "5"))


@pytest.mark.timeout(180 + 5 * MOMENTS)
def test_a_crash_doubles_nothing_and_loses_nothing(tmp_path):
    command = [
        sys.executable,
        "-m",
        "tests.features.receipts.crashing",
        str(tmp_path),
        str(MOMENTS),
    ]
    root = Path(__file__).parents[3]
    run = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr[-4000:]
    sys.stdout.write(run.stdout)
    seen = json.loads(run.stdout)
    assert seen["boundaries"]["before an effect"] == seen["boundaries"]["after an effect"] == 3
    assert seen["boundaries"]["before a commit"] >= 15
    assert seen["unknown"] >= 6
    assert seen["moments"] == MOMENTS
