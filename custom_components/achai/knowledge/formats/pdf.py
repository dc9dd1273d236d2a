"""A PDF's pages. pypdf cannot be paused or stopped in a thread, so a child process runs it."""

import asyncio
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..blocks import Block
from ..causes import CAUSES
from ..chunking import MOST_CHARACTERS

PAGE_SECONDS = 120

_CHILD = Path(__file__).with_name("pdf_child.py")
_LONGEST_LINE = 2_000_000


async def pdf_blocks(file: Path, progress: Callable[[float], None]) -> list[Block]:
    """Return the text of each page."""
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", _CHILD, file),  # -P keeps our html.py from hiding Python's.
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},  # HA's deps.
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        limit=_LONGEST_LINE,
    )
    assert child.stdout
    blocks, total = [], 0
    try:
        while (line := await asyncio.wait_for(child.stdout.readline(), PAGE_SECONDS))[-1:] == b"\n":
            said = json.loads(line)
            if "cause" in said:
                raise CAUSES(said["cause"], error=said.get("error"))
            if (total := total + len(said["text"])) > MOST_CHARACTERS:
                raise CAUSES("too_long", limit=MOST_CHARACTERS // 1_000_000)
            blocks.append(Block(said["text"], said["page"]))
            progress(said["page"] / said["pages"])
        if await child.wait():
            raise CAUSES("too_hard")
    except TimeoutError as err:
        raise CAUSES("too_hard") from err
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.communicate()
    if not any(block.text.strip() for block in blocks):
        raise CAUSES("scanned")
    return blocks
