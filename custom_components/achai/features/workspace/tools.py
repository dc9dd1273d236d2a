"""Tools that read and write the workspace's files, and run commands and skills' scripts."""

import asyncio
import hashlib
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated

from ...agent.effects import Effect, Level, Observed
from ...agent.encoding import Json, encode
from ...agent.tool import Plan, Result, Tool, ToolContext, ToolError, as_tool_errors, tool
from ...files.workspace import MOST_FILE_BYTES, FileInfo, Folder
from ...language import TranslatedError, keywords, translate
from ..base.feature import AgentSettings, Shared
from ..base.protocols import SkillFiles
from ..base.results import page_of, start_of
from ..base.undo_data import UndoData
from .process import Command, Outcome
from .shell import Shell
from .undo import PUT_BACK, plan_put_back, record_change

type Name = Annotated[str, {"maxLength": 500}]
type Offset = Annotated[int, {"minimum": 0}]
type Text = Annotated[str, {"minLength": 1}]

_MAX_MATCHES = 200
_MAX_MATCHES_IN_FILE = 20
_MAX_SEARCHED_BYTES = 20_000_000
_MAX_COMMAND_LENGTH = 4000
_MAX_OUTPUT_BYTES = 7000
_SHELL_TIMEOUT = 150.0  # Long enough to wait for one other command first.
# Characters that Python counts as printable, but that show as nothing or as a space.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\U000e0100-\U000e01ef]"
)


def file_tools(shared: Shared) -> list[Tool]:
    """Return the `files__` tools."""
    folder, undo_data = Folder(shared.folder), UndoData(shared.database)
    file_tool = partial(tool, keywords=keywords("workspace", "files"))

    @file_tool("files__read", level=Level.READ)
    async def read(context: ToolContext, path: Name, offset: Offset = 0) -> Result:
        """Read a workspace file."""
        return await _page(lambda: folder.read(folder.parts(path)), offset)

    @file_tool("files__write")
    async def write(context: ToolContext, path: Name, content: str) -> Plan:
        """Create or replace a workspace file."""
        return plan_change(context, "write", path, folder.write, content)

    @file_tool("files__edit")
    async def edit(context: ToolContext, path: Name, old: Text, new: str) -> Plan:
        """Replace one passage of a workspace file."""
        return plan_change(context, "edit", path, folder.edit, old, new)

    @file_tool("files__list", level=Level.READ)
    async def list_folder(context: ToolContext, path: Name = "", offset: Offset = 0) -> Result:
        """List a workspace folder."""
        return await _page(partial(_list, folder, path), offset)

    @file_tool("files__search", level=Level.READ)
    async def search(
        context: ToolContext,
        query: Annotated[Text, {"maxLength": 200}],
        path: Name = "",
        offset: Offset = 0,
    ) -> Result:
        """Find text in workspace files."""
        return await _page(partial(_search, folder, path, query.lower()), offset)

    @tool(PUT_BACK, listed=False)
    async def put_back(context: ToolContext, receipt: Name) -> Plan:
        """Take back what one call did to a workspace file."""
        return await plan_put_back(folder, undo_data, context, receipt)

    def plan_change(
        context: ToolContext, verb: str, path: str, change: Callable[..., object], *texts: str
    ) -> Plan:
        with as_tool_errors():
            path = "/".join(parts := folder.parts(path))
        # Effects appear in events, so they hold the text's hash and not the text.
        digest = hashlib.sha256(encode([*texts]).encode(errors="replace")).hexdigest()
        data = {"path": path, "sha256": digest}
        effect = _effect(context, f"files__{verb}", data, Level.ALLOW, path)

        async def run() -> Result:
            with as_tool_errors():
                size, patch = await asyncio.to_thread(
                    record_change, folder, parts, partial(change, parts, *texts)
                )
            done = replace(effect, observed=Observed.CHANGED)
            if await undo_data.keep(context.key, context.chat_id, {"tool": done.action, **patch}):
                done = done.undone_by(PUT_BACK, receipt=context.key)
            return Result({"path": path, "bytes": size}, effects=(done,))

        return Plan((effect,), run, lasting=True)

    return [read, write, edit, list_folder, search, put_back]


def shell_tools(shell: Shell, agent: AgentSettings) -> list[Tool]:
    """Return the tools that run a command or a script, once an admin has approved exactly that."""

    @tool("shell__run", keywords=keywords("workspace", "shell"), timeout=_SHELL_TIMEOUT)
    async def run_command(context: ToolContext, command: Text) -> Plan:
        """Run a shell command in the workspace, with no network. An admin must approve it."""
        _check_readable(command)
        with as_tool_errors(context.request.language):
            shell.check()
        data = {"command": command, "confined": shell.confined}
        effect = _effect(context, "shell__run", data, Level.ADMIN, command)
        return Plan((effect,), partial(run, context, Command.of(command)), lasting=True)

    @tool("skill__run", keywords=keywords("workspace", "script"), timeout=_SHELL_TIMEOUT)
    async def run_script(
        context: ToolContext, name: Name, script: Name, arguments: list[str] | None = None
    ) -> Plan:
        """Run a script of the skill with that name, in the workspace, with no network."""
        with as_tool_errors(context.request.language):
            shell.check()
            found = await shell.script(name, script, agent)
        _check_readable(line := shlex.join([found.key, *(arguments or ())]))
        data = {"command": line, "sha256": found.sha256, "confined": shell.confined}
        level = Level.ALLOW if shell.trusts(found) else Level.ADMIN
        effect = _effect(context, "skill__run", data, level, line)
        return Plan((effect,), partial(run, context, found.command(arguments or ())), lasting=True)

    async def run(context: ToolContext, command: Command) -> Result:
        with as_tool_errors(context.request.language):
            return _result(await shell.run(command))

    return [run_command, run_script] if shell.shared.find(SkillFiles) else [run_command]


def _effect(context: ToolContext, name: str, data: Json, level: Level, value: str) -> Effect:
    title = translate("workspace", name, context.request.phrases.language)
    return Effect(name, title, name, data, level, "run_with", value)


async def _page(read: Callable[[], str], offset: int) -> Result:
    with as_tool_errors():
        return Result(page_of("text", await asyncio.to_thread(read), int(offset)), outside=True)


def _list(folder: Folder, path: str) -> str:
    entries = folder.entries(folder.parts(path, or_root=True))
    return "\n".join(map(_line, entries)) or "The folder is empty."


def _search(folder: Folder, path: str, wanted: str) -> str:
    parts, found, budget = folder.parts(path, or_root=True), list[str](), _MAX_SEARCHED_BYTES
    for entry in folder.walk():
        if not entry.is_plain or entry.parts[: len(parts)] != parts:
            continue
        if len(found) >= _MAX_MATCHES or budget < 0:
            return "\n".join([*found, "Not all was searched. Narrow the path or the query."])
        if wanted in entry.name.lower():
            found.append(_line(entry))
        if entry.status.st_size <= MOST_FILE_BYTES:
            budget -= entry.status.st_size
            with suppress(TranslatedError):  # It is not text.
                found += _matches(entry.name, folder.read(entry.parts), wanted)
    return "\n".join(found) or "Nothing was found."


def _matches(name: str, text: str, wanted: str) -> list[str]:
    found: list[str] = []
    for number, line in enumerate(text.split("\n") if wanted in text.lower() else (), 1):
        if (at := line.lower().find(wanted)) >= 0:
            if len(found) == _MAX_MATCHES_IN_FILE:
                return [*found, f"{name}: and more"]
            found.append(f"{name}:{number}: {line[max(0, at - 80) : at + len(wanted) + 80]}")
    return found


def _line(entry: FileInfo) -> str:
    if entry.is_folder:
        return f"{entry.name}/"
    return f"{entry.name} ({f'{entry.status.st_size} bytes' if entry.is_plain else 'unreadable'})"


def _check_readable(line: str) -> None:
    """Refuse a command that could look different to the approving admin than it is."""
    if len(line) > _MAX_COMMAND_LENGTH:
        raise ToolError(f"A command may have {_MAX_COMMAND_LENGTH} characters.")
    if _BLANK.search(line) or not re.sub("[\n\t]", "", line).isprintable():
        raise ToolError("A command may not have control characters or invisible ones.")


def _result(outcome: Outcome) -> Result:
    output = start_of(outcome.output, _MAX_OUTPUT_BYTES)
    data: Json = {"exit_code": outcome.exit_code, "output": output}
    if output != outcome.output or len(output.encode()) < outcome.output_bytes:
        data["note"] = f"Cut: the whole had {outcome.output_bytes} bytes."
    if outcome.stopped:
        data["error"] = f"The command was stopped ({outcome.stopped}). Part of it may have run."
    elif outcome.exit_code:
        data["error"] = f"The command ended with exit code {outcome.exit_code}."
    return Result(data, error="error" in data, outside=True)
