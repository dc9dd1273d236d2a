"""Weigh what an idle Achai adds to Home Assistant's memory and start."""

import asyncio
import json
import os
import shutil
import statistics
import sys
from argparse import Namespace
from pathlib import Path

from benchmarks import BenchError
from benchmarks.house import Site
from benchmarks.report import print_table, progress, require
from demo import ROOT, Json

MOST_MB, MOST_SECONDS = 30, 0.5
# Beside what Home Assistant always loads. `default_config` has both.
CONFIGURATION = "conversation:\nhistory:\n"
HEAVY = {"PIL", "av", "mcp", "numpy", "pypdf", "sqlalchemy", "sqlite_vec"}


async def boot(site: Site, folder: Path, *more: str) -> Json:
    # The stub has no embedding model to give. Bytecode is kept, as in any installation.
    env = os.environ | {"PYTHONPATH": str(ROOT), "HF_ENDPOINT": site.model.base_url}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    command = (sys.executable, "-P", "-m", "benchmarks.boot", str(folder), *more)
    child = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE, env=env)
    output, _ = await child.communicate()
    if child.returncode:
        raise BenchError("Home Assistant did not start; the cause is above.")
    return json.loads(output)


async def run(site: Site, args: Namespace) -> None:
    bare, ours = site.config_dir / "bare", site.config_dir / "ours"
    for folder in (bare, ours):
        folder.mkdir()
        (folder / "configuration.yaml").write_text(CONFIGURATION)
    shutil.copytree(site.config_dir / "custom_components", ours / "custom_components")
    await asyncio.gather(boot(site, bare), boot(site, ours, site.model.base_url))
    pairs = []
    for number in range(args.starts):
        progress(f"Start {number + 1} of {args.starts}")
        pairs.append((await boot(site, bare), await boot(site, ours)))
    without, with_it = pairs[-1]
    if len(with_it["subentries"]) != 3:
        raise BenchError(f"Expected a model, an agent and a task: {with_it['subentries']}.")
    rows, added = [], {}
    for key, label, scale in (("mb", "MB", 1), ("cpu", "CPU ms", 1e3), ("wall", "Wall ms", 1e3)):
        sides = [statistics.median(pair[side][key] for pair in pairs) for side in (0, 1)]
        added[key] = statistics.median(b[key] - a[key] for a, b in pairs)
        each = " ".join(f"{(b[key] - a[key]) * scale:.0f}" for a, b in pairs)
        rows.append([label, *(value * scale for value in (*sides, added[key])), each])
    print_table(["Median", "Without", "With Achai", "Added", "Added in each pair"], rows)
    new = set(with_it["packages"]) - set(without["packages"]) - sys.stdlib_module_names
    print(f"Packages added: {', '.join(sorted(new))}")
    heavy = HEAVY & {*new, *with_it["used"]}
    require(
        {
            f"It adds {added['mb']:.1f} MB.": added["mb"] < MOST_MB,
            f"It adds {added[args.clock]:.2f} s.": added[args.clock] < MOST_SECONDS,
            f"It imports {', '.join(sorted(heavy))} with no need.": not heavy,
        }
    )
