"""Run the checks, each in a folder of its own outside the checkout."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import install_check
from install_check.musl import check_wheels
from install_check.ways import check_folder, check_git, check_wheel

CHECKS = {"musl": check_wheels, "folder": check_folder, "wheel": check_wheel, "git": check_git}


def main() -> int:
    parser = argparse.ArgumentParser(prog="script/check-install", description=install_check.__doc__)
    parser.add_argument("checks", nargs="*", choices=CHECKS, help="all of them by default")
    failed = False
    for name in parser.parse_args().checks or CHECKS:
        print(name, flush=True)
        folder = Path(tempfile.mkdtemp(prefix=f"achai-{name}-"))
        try:
            CHECKS[name](folder)
        except install_check.CheckError as err:
            failed = True
            print(f"  FAILED. Its files are kept in {folder}.\n{err}")
        else:
            shutil.rmtree(folder)
    return int(failed)


sys.exit(main())
