"""A killed process loses no message and doubles none. `ACHAI_CRASHES` adds kills at commits."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.timeout(300)
def test_a_crash_loses_no_message_and_doubles_none(tmp_path):
    steps = "all" if "ACHAI_CRASHES" in os.environ else "ways"
    command = [sys.executable, "-m", "tests.features.delivery.crashing", str(tmp_path), steps]
    root = Path(__file__).parents[3]
    run = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr[-4000:]
    sys.stdout.write(run.stdout)
    seen = json.loads(run.stdout)
    ways = {f"{when} the {way}" for when in ("before", "after") for way in ("push", "speech")}
    assert ways <= seen["kills"].keys()
    assert (seen["lost"], seen["doubled"]) == ([], [])
