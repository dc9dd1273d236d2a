"""Run a command or a skill's script, once an admin has approved exactly that."""

import asyncio
import re
import shlex

from ...agent.effects import Effect, Level
from ...agent.encoding import Json
from ...agent.request import Request
from ...agent.tool import Plan, Result, Tool, ToolContext, ToolError, as_tool_errors, object_schema
from ...agent.toolbox import Offer
from ..base.results import start_of
from ..skills.chosen import ChosenSkills
from ..skills.skill import as_name
from .running import Command, Outcome
from .scripts import read_script
from .shell import Shell

_RUN, _SCRIPT = "shell__run", "skill__run"
_LONGEST = 4000
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\U000e0100-\U000e01ef]"
)
"""What Python counts as printable, and shows as nothing or as a space."""
_OUTPUT_BYTES = 7000
_TIMEOUT = 150.0
"""Leaves room to wait for one other command."""
_NAME = {"type": "string", "maxLength": 500}
_RUN_SCHEMA = object_schema({"command": {"type": "string", "minLength": 1}}, ["command"])
_SCRIPT_SCHEMA = object_schema(
    {"name": _NAME, "script": _NAME, "arguments": {"type": "array", "items": {"type": "string"}}},
    ["name", "script"],
)


class ShellTools:
    """A source of tools."""

    def __init__(self, shell: Shell, skills: ChosenSkills) -> None:
        self._shell, self._skills = shell, skills
        run = Tool(
            _RUN,
            "Run a shell command in the workspace, with no network. An admin must approve it.",
            lambda: _RUN_SCHEMA,
            self._plan_command,
            keywords="shell command bash terminal python 命令 终端",
            timeout=_TIMEOUT,
        )
        script = Tool(
            _SCRIPT,
            "Run a script of the skill with that name, in the workspace, with no network.",
            lambda: _SCRIPT_SCHEMA,
            self._plan_script,
            keywords="script 脚本",
            timeout=_TIMEOUT,
        )
        self._offer = Offer([run, script] if shell.enabled else ())

    async def __call__(self, request: Request) -> Offer:
        """Return the tools, if the shell is switched on."""
        return self._offer

    async def _plan_command(self, context: ToolContext, arguments: Json) -> Plan:
        line = _legible(arguments["command"])
        with as_tool_errors(context.request.language):
            self._shell.check()
        data = {"command": line, "confined": self._shell.confined}
        effect = Effect(_RUN, "shell", _RUN, data, Level.ADMIN, "run_with", line)
        return self._plan(context, effect, Command.of(line))

    async def _plan_script(self, context: ToolContext, arguments: Json) -> Plan:
        skill = self._skills.get(as_name(arguments["name"]))
        with as_tool_errors(context.request.language):
            self._shell.check()
            script = await asyncio.to_thread(read_script, skill, arguments["script"])
        given = arguments.get("arguments", [])
        line = _legible(shlex.join([script.key, *given]))
        data = {"command": line, "sha256": script.sha256, "confined": self._shell.confined}
        level = Level.ALLOW if self._shell.trusts(script) else Level.ADMIN
        effect = Effect(_SCRIPT, "script", _SCRIPT, data, level, "run_with", line)
        return self._plan(context, effect, script.command(given))

    def _plan(self, context: ToolContext, effect: Effect, command: Command) -> Plan:
        async def run() -> Result:
            with as_tool_errors(context.request.language):
                return _result(await self._shell.run(command))

        return Plan((effect,), run, lasting=True)


def _legible(line: str) -> str:
    """Refuse what an admin could not read as it will run."""
    if len(line) > _LONGEST:
        raise ToolError(f"A command may have {_LONGEST} characters.")
    if _BLANK.search(line) or not re.sub("[\n\t]", "", line).isprintable():
        raise ToolError("A command may not have control characters or invisible ones.")
    return line


def _result(outcome: Outcome) -> Result:
    output = start_of(outcome.output, _OUTPUT_BYTES)
    data: Json = {"exit_code": outcome.exit_code, "output": output}
    if output != outcome.output or len(output.encode()) < outcome.output_bytes:
        data["note"] = f"Cut: the whole had {outcome.output_bytes} bytes."
    if outcome.stopped:
        data["error"] = f"The command was stopped ({outcome.stopped}). Part of it may have run."
    elif outcome.exit_code:
        data["error"] = f"The command ended with exit code {outcome.exit_code}."
    return Result(data, error="error" in data, outside=True)
