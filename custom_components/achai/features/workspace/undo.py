"""Record what a write replaces in a file, and put it back on "undo that"."""

import asyncio
import base64
import hashlib
import os
from collections.abc import Callable

from ...agent.effects import Effect
from ...agent.encoding import Json
from ...agent.tool import Plan, Result, ToolContext, as_tool_errors
from ...files.workspace import WRITE_LOCK, Folder, Parts
from ...language import TranslatedError, translate
from ..base.undo_data import UndoData

PUT_BACK = "files__put_back"


def record_change(folder: Folder, parts: Parts, change: Callable[[], object]) -> tuple[int, Json]:
    """Change a file, and return its new size and a patch that reverses the change. This blocks.

    The patch holds only the bytes that differ, so editing a large file stores little. A file
    that is too large to read is not changed, as it could not be put back.
    """
    with WRITE_LOCK:
        before = _content(folder, parts)
        change()
        after = folder.read_bytes(parts)
    patch: Json = {"path": "/".join(parts), "sha256": hashlib.sha256(after).hexdigest()}
    if before is not None:
        start = _shared_length(before, after)
        tail = _shared_length(before[start:][::-1], after[start:][::-1])
        replaced = base64.b64encode(before[start : len(before) - tail]).decode()
        patch |= {"start": start, "end": len(after) - tail, "replaced": replaced}
    return len(after), patch


async def plan_put_back(
    folder: Folder, undo_data: UndoData, context: ToolContext, receipt: str
) -> Plan:
    """Plan to reverse a recorded change. All callers share the workspace, so any may ask."""
    language, patch = context.request.phrases.language, await undo_data.get(receipt)
    if "path" not in patch:
        with as_tool_errors(language):
            raise TranslatedError("workspace", "not_kept")
    path = patch["path"]

    async def run() -> Result:
        with as_tool_errors(language):
            await asyncio.to_thread(_apply, folder, patch)
        await undo_data.drop(receipt)
        key = "restored" if "replaced" in patch else "removed"
        speech = translate("workspace", key, language, path=path)
        return Result({"note": speech}, speech=speech)

    data = {"path": path, "receipt": receipt}
    effect = Effect(PUT_BACK, path, PUT_BACK, data, verb="put_back")
    return Plan((effect,), run, lasting=True, undoes={PUT_BACK: [patch["tool"]]})


def _apply(folder: Folder, patch: Json) -> None:
    parts = tuple(patch["path"].split("/"))
    with WRITE_LOCK:
        now = _content(folder, parts)
        if now is None or hashlib.sha256(now).hexdigest() != patch["sha256"]:
            raise TranslatedError("workspace", "changed_since", path=patch["path"])
        if "replaced" in patch:
            replaced = base64.b64decode(patch["replaced"])
            folder.write(parts, now[: patch["start"]] + replaced + now[patch["end"] :])
        else:  # The call created the file.
            folder.delete(parts)


def _shared_length(one: bytes, other: bytes) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071  They are not paths.


def _content(folder: Folder, parts: Parts) -> bytes | None:
    try:
        return folder.read_bytes(parts)
    except TranslatedError as err:
        if err.key == "missing":
            return None
        raise
