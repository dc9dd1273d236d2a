"""Lay out the demo's config folder."""

import fcntl
import json
import os
import zoneinfo
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from homeassistant.components import onboarding
from homeassistant.components.http import config as http
from homeassistant.util.yaml import dump

from demo import HOST, ROOT, DemoError, Json
from demo.examples import write_examples
from demo.furnishing import furnished_home
from demo.simulator.integration import install
from demo.state import FILE, State

COUNTRIES = {"en": "GB", "zh-Hans": "CN"}
CONFIGURATION = """\
# Written by script/demo. Leaves out default_config, which searches the network and calls out.
homeassistant:
  name: Achai demo
  language: {language}
  country: {country}
  time_zone: {time_zone}
  unit_system: metric

assist_pipeline:
history:
logbook:
recorder:
  purge_keep_days: 15

automation: !include automations.yaml
scene: !include scenes.yaml
script: !include scripts.yaml
"""


@contextmanager
def claim(folder: Path) -> Iterator[bool]:
    """Make `folder` the demo's, and yield false if another run is using it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / FILE).exists():
            # A real installation would lose its configuration and its address.
            if any(folder.iterdir()):
                raise DemoError(f"{folder} holds files that are not the demo's. Use an empty one.")
            State().save(folder)
        lock = (folder / "demo.lock").open("w")
    except OSError as err:
        raise DemoError(f"Cannot use {folder} as a folder: {err.strerror}.") from err
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            ours = False
        else:
            ours = True
        yield ours


def local_time_zone() -> str:
    linked = str(Path("/etc/localtime").resolve()).partition("zoneinfo")[2].partition("/")[2]
    known = zoneinfo.available_timezones()
    return next((name for name in (os.environ.get("TZ"), linked) if name in known), "UTC")


def write_store(folder: Path, key: str, version: int, minor_version: int, data: Json) -> None:
    stored = {"version": version, "minor_version": minor_version, "key": key, "data": data}
    (folder / ".storage").mkdir(exist_ok=True)
    (folder / ".storage" / key).write_text(json.dumps(stored))


def prepare_storage(folder: Path, port: int) -> None:
    # An `http:` section in YAML is only a trial, after which Home Assistant restarts on every
    # address. The stored `stable` slot lasts.
    stable = http.HTTP_STORAGE_SCHEMA({"server_host": [HOST], "server_port": port})
    stable |= {"created_at": "2026-01-01T00:00:00+00:00", "error": None, "error_message": None}
    slots = {"stable": stable, "pending": None, "yaml_migration_done": True}
    write_store(folder, http.STORAGE_KEY, http.STORAGE_VERSION, http.STORAGE_MINOR_VERSION, slots)
    # Going through onboarding would set up online services and the map.
    done = {"done": onboarding.STEPS}
    write_store(folder, onboarding.STORAGE_KEY, onboarding.STORAGE_VERSION, 1, done)


def lay_out(folder: Path, state: State, language: str, port: int) -> None:
    home = furnished_home(language)
    install(folder, home)
    link = folder / "custom_components/achai"
    link.unlink(missing_ok=True)
    link.symlink_to(ROOT / "custom_components/achai")
    prepare_storage(folder, port)

    if state.language != language:  # Otherwise, edits made since are kept.
        settings = {"country": COUNTRIES[language], "time_zone": local_time_zone()}
        for name, text in {
            "configuration.yaml": CONFIGURATION.format(language=language, **settings),
            "scenes.yaml": dump(home["scenes"]),
            "scripts.yaml": dump(home["scripts"]),
        }.items():
            (folder / name).write_text(text, "utf-8")
        (folder / "automations.yaml").touch()
    write_examples(folder / "achai", language)
