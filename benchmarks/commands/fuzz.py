"""Fuzz the parsers: run every seeded property test again, with other seeds."""

import asyncio
import sys
from argparse import Namespace

from benchmarks import BenchError
from benchmarks.house import Site
from demo import ROOT


async def run(site: Site, args: Namespace) -> None:
    flags = ["-p", "tests.fuzzing", "--seeds", str(args.first), str(args.seeds)]
    flags += ["--quiet", "--tb=short", "--show-capture=no", *args.paths]
    tests = await asyncio.create_subprocess_exec(sys.executable, "-m", "pytest", *flags, cwd=ROOT)
    if await tests.wait():
        raise BenchError("A test failed. To repeat it, pass the seed in its name as --first.")
