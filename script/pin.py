"""Compile requirements/dev.in and Achai's manifest into requirements/dev.txt."""

import argparse
import json
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
HEADER = "# Made by script/pin from dev.in and Achai's manifest.json. Do not edit.\n"


def uv_pip(*arguments: str | Path) -> None:
    """Run the uv that Home Assistant itself depends on."""
    command = [sys.executable, "-m", "uv", "pip", *arguments, "--python", sys.executable, "--quiet"]
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"script/pin: uv pip {arguments[0]} failed; the cause is above.")


def by_name(lines: list[str]) -> dict[str, str]:
    return {canonicalize_name(Requirement(line).name): line for line in lines}


def listed_in(path: Path) -> list[str]:
    lines = (line.partition("#")[0].strip() for line in path.read_text("utf-8").splitlines())
    return [line for line in lines if line]


def required_by(*manifests: Path) -> list[str]:
    loaded = (json.loads(manifest.read_bytes()) for manifest in manifests)
    return [line for manifest in loaded for line in manifest.get("requirements", ())]


def write(path: Path, lines: list[str]) -> Path:
    path.write_text("\n".join(lines), "utf-8")
    return path


def pin(folder: Path, older: str | None, *, upgrade: bool, newest: bool) -> None:
    pins = ROOT / "requirements" / (f"dev-{older}.txt" if older else "dev.txt")
    wanted = by_name(listed_in(ROOT / "requirements/dev.in"))
    release = "homeassistant" if newest else wanted["homeassistant"]
    if older:
        release = f"homeassistant=={older}.*"
    uv_pip("install", "--no-deps", "--target", folder, release)
    version = next(folder.glob("homeassistant-*.dist-info")).stem.partition("-")[2]
    wanted["homeassistant"] = f"homeassistant=={version}"

    core = folder / "homeassistant"
    in_manifests = by_name(required_by(*sorted(core.glob("components/*/manifest.json"))))
    requirements = [in_manifests.get(name, line) for name, line in wanted.items()]
    requirements += required_by(ROOT / "custom_components/achai/manifest.json")
    # The test plugin lags behind Home Assistant, and pins an older one with its older pydantic,
    # SQLAlchemy and aiohasupervisor. Wherever both have a pin, Home Assistant's wins.
    constraints = core / "package_constraints.txt"
    exact = by_name([line for line in (*requirements, *listed_in(constraints)) if "==" in line])
    overrides = list(exact.values())
    uv_pip(
        "compile",
        write(folder / "requirements.in", requirements),
        f"--constraints={constraints}",
        f"--overrides={write(folder / 'overrides.txt', overrides)}",
        f"--output-file={pins}",
        "--universal",
        f"--python-version={platform.python_version()}",
        "--no-header",
        "--no-annotate",
        *(["--upgrade"] if upgrade or newest else []),
    )
    pins.write_text(HEADER + pins.read_text("utf-8"), "utf-8")
    print(f"Pinned {len(listed_in(pins))} packages for Home Assistant {version}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="script/pin", description=__doc__)
    parser.add_argument("--upgrade", action="store_true", help="also move pins that still fit")
    parser.add_argument(
        "--newest", action="store_true", help="upgrade, and take Home Assistant's newest release"
    )
    parser.add_argument(
        "--release", metavar="YEAR.MONTH", help="write dev-YEAR.MONTH.txt, for that release"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pin(Path(folder), arguments.release, upgrade=arguments.upgrade, newest=arguments.newest)


if __name__ == "__main__":
    main()
