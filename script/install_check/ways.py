"""Put Achai beside a Home Assistant that has nothing else, and start the trial in it."""

import os
import shutil
import sys
from pathlib import Path

from homeassistant.const import __version__ as ha_version

from demo import ROOT
from demo.folder import prepare_storage
from demo.loopback import free_port
from install_check import expect
from install_check.commands import UV, run

INTEGRATION = "custom_components/achai"
CONFIGURATION = """\
input_boolean:
  porch_lamp:
    name: Porch lamp
"""


def check_folder(folder: Path) -> None:
    python = clean_home_assistant(folder)
    # Without `core.symlinks`, git writes a link as a text file, as unpacking an archive does.
    source = clone(folder, "--config=core.symlinks=false")
    shutil.copytree(source / INTEGRATION, folder / "config" / INTEGRATION)
    # sqlite-vec has no source release, so with its wheels refused it fails just as on musl.
    (folder / "uv.toml").write_text('[pip]\nno-binary = ["sqlite-vec"]\n')
    try_out(folder, python, "numpy")


def check_wheel(folder: Path) -> None:
    run(*UV, "build", f"--python={sys.executable}", f"--out-dir={folder / 'dist'}", clone(folder))
    (wheel,) = (folder / "dist").glob("*.whl")
    check_package(folder, str(wheel))


def check_git(folder: Path) -> None:
    check_package(folder, f"git+{ROOT.as_uri()}")


def check_package(folder: Path, package: str) -> None:
    python = clean_home_assistant(folder, "pip")
    run(python, "-m", "pip", "install", "--no-compile", package, cwd=folder)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    files = run("git", "ls-tree", "-rz", "--name-only", "HEAD", INTEGRATION, cwd=ROOT).split("\0")
    missing = [name for name in files if not (packages / name).exists()]
    expect(not missing, f"The package lacks {missing}.")
    run(python.with_name("achai"), "--help", cwd=folder)
    try_out(folder, python, "sqlite-vec")


def clone(folder: Path, *options: str) -> Path:
    run("git", "clone", "--quiet", *options, ROOT, folder / "source")
    return folder / "source"


def clean_home_assistant(folder: Path, *tools: str) -> Path:
    python = folder / "venv/bin/python"
    run(*UV, "venv", "--no-project", f"--python={sys.executable}", folder / "venv")
    wanted = (f"homeassistant=={ha_version}", *tools)
    run(*UV, "pip", "install", f"--python={python}", *wanted, cwd=folder)
    return python


def try_out(folder: Path, python: Path, vector_search: str) -> None:
    # Copies, because with the checkout on the path its own Achai could be the one that loads.
    for package in (ROOT / "demo", Path(__file__).parent):
        shutil.copytree(package, folder / "trial" / package.name)
    config = folder / "config"
    config.mkdir(exist_ok=True)
    (config / "configuration.yaml").write_text(CONFIGURATION)
    prepare_storage(config, free_port(0))
    environment = os.environ | {
        "PYTHONPATH": str(folder / "trial"),
        "VIRTUAL_ENV": str(folder / "venv"),
    }
    trial = (python, "-P", "-m", "install_check.trial", config, vector_search)
    print(run(*trial, cwd=folder, env=environment), end="")
