"""The tool that loads a skill and its files, a page at a time."""

import asyncio
from typing import Annotated

from ...agent.effects import Level
from ...agent.encoding import Json, encode
from ...agent.request import Request
from ...agent.tool import Result, ToolContext, ToolError, as_tool_errors, object_schema, tool
from ...agent.toolbox import Offer, ToolSource
from ...files.text import read_text
from ..base.results import page_of
from .files import file_of, files_of
from .library import AgentSkills
from .prompt import line_of
from .skill import SKILL_FILE, Skill, as_name

_LIST_BYTES = 1200
_MAX_FOUND = 8


def skill_tools(skills: AgentSkills) -> ToolSource:
    """Return a source that offers `skill__call` while there is a skill to load."""
    shown = {"name": {"type": "string"}, "file": {"type": "string"}, "offset": {"type": "integer"}}

    @tool("skill__call", level=Level.READ, core=True, shown=object_schema(shown, ["name"]))
    async def call(
        context: ToolContext,
        name: Annotated[str, {"maxLength": 500}],
        file: Annotated[str, {"maxLength": 500}] = "",
        offset: Annotated[int, {"minimum": 0}] = 0,
    ) -> Result:
        """Load a skill's instructions, or one of its files."""
        if not (skill := skills.for_model.get(as_name(name))):
            if found := skills.search(name)[:_MAX_FOUND]:
                raise ToolError("No skill has that name. These fit.", skills=[*map(line_of, found)])
            raise ToolError("No skill has that name.", skills=_truncated([*skills.for_model]))
        data = await asyncio.to_thread(_load, skill, file, offset)
        return Result(data, reveals=("skill__run",) if "files" in data else ())

    async def source(request: Request) -> Offer:
        return Offer([call] if skills.for_model else ())

    return source


def _load(skill: Skill, file: str, offset: int) -> Json:
    if file.strip().lower() in ("", SKILL_FILE.lower()):
        data = page_of("instructions", skill.body, offset)
        if not offset and (files := files_of(skill)):
            data |= {
                "files": _truncated(files),
                "about_files": "Pass file to read one. Only skill__run, if you have it, runs one.",
            }
        return data
    if not (path := file_of(skill, file)):
        raise ToolError("The skill has no such file.", files=_truncated(files_of(skill)))
    with as_tool_errors():
        return page_of("text", read_text(path), offset)


def _truncated(names: list[str]) -> list[str]:
    size = 0
    for count, name in enumerate(names):
        if (size := size + len(encode(name).encode()) + 1) > _LIST_BYTES:
            return [*names[:count], f"and {len(names) - count} more"]
    return names
