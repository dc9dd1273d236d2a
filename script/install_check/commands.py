"""Run other programs."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from install_check import expect

UV = (sys.executable, "-m", "uv")
MOST_SECONDS = 900


def run(*command: str | Path, **options: Any) -> str:
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=MOST_SECONDS, check=False, **options
    )
    said = (done.stdout + done.stderr)[-6000:]
    expect(done.returncode == 0, f"{' '.join(map(str, command))} failed:\n{said}")
    return done.stdout
