"""Run script/demo as a user does, but without the user's own model."""

import os
import signal
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from demo import ROOT
from demo.state import State

ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("ACHAI_")}


def command(folder: Path, *flags: str) -> list[str | Path]:
    return [ROOT / "script/demo", "--config", folder, "--env-file", os.devnull, "--port=0", *flags]


def say(folder: Path, *sentences: str, flags: tuple[str, ...] = ()) -> list[str]:
    """Return the lines of the replies."""
    return run(folder, *sentences, flags=flags).stdout.splitlines()


def run(folder: Path, *sentences: str, flags: tuple[str, ...] = ()) -> subprocess.CompletedProcess:
    arguments = command(folder, *flags, *(f"--say={sentence}" for sentence in sentences))
    done = subprocess.run(arguments, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ERROR" not in done.stderr, done.stderr
    return done


def recorded_states(folder: Path, entity_id: str) -> list[str]:
    """Return the states since the first start, without the invented past."""
    query = """
        SELECT state FROM states JOIN states_meta USING (metadata_id)
        WHERE states_meta.entity_id = ?
        AND last_updated_ts >= (SELECT CAST(strftime('%s', min(start)) AS REAL) FROM recorder_runs)
        ORDER BY state_id
    """
    with closing(sqlite3.connect(folder / "home-assistant_v2.db")) as database:
        return [state for (state,) in database.execute(query, (entity_id,))]


@dataclass(frozen=True)
class Demo:
    process: subprocess.Popen[str]
    folder: Path
    output: str  # Up to the end of its welcome.
    state: State

    def press_ctrl_c(self) -> str:
        """Return what it printed after its welcome."""
        self.process.send_signal(signal.SIGINT)
        return self.process.communicate(timeout=60)[0]


@contextmanager
def started(folder: Path, *flags: str) -> Iterator[Demo]:
    with subprocess.Popen(
        command(folder, *flags),
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            output = ""
            while "Ctrl-C" not in output:
                line = process.stdout.readline()
                assert line, f"The demo ended before it was ready:\n{output}"
                output += line
            yield Demo(process, folder, output, State.load(folder))
        finally:
            process.kill()
