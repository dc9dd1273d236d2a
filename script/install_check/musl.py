"""Home Assistant OS and the container run on musl, and cannot compile."""

import json
import sys
from pathlib import Path

import homeassistant

from demo import ROOT
from install_check.commands import UV, run

CORE = Path(homeassistant.__file__).parent
# Achai imports the `mcp` library, and leaves its version to the integration of that name.
MANIFESTS = (ROOT / "custom_components/achai/manifest.json", CORE / "components/mcp/manifest.json")


def check_wheels(folder: Path) -> None:
    wanted = [line for path in MANIFESTS for line in json.loads(path.read_bytes())["requirements"]]
    for machine in ("x86_64", "aarch64"):
        pins = run(
            *(*UV, "pip", "compile", "-", "--no-header", "--no-annotate", "--only-binary=:all:"),
            f"--python={sys.executable}",
            f"--python-platform={machine}-unknown-linux-musl",
            f"--constraints={CORE / 'package_constraints.txt'}",
            input="\n".join(wanted),
            cwd=folder,
        )
        print(f"  {machine}: wheels for all {len(pins.splitlines())} packages")
