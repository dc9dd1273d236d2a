"""Load a skill and its files, a page at a time."""

import asyncio
from dataclasses import replace
from typing import Annotated

from ...agent.effects import Level
from ...agent.encoding import Json, encode
from ...agent.request import Request
from ...agent.tool import Result, Tool, ToolContext, ToolError, as_tool_errors, object_schema, tool
from ...agent.toolbox import Offer
from ...files.text import read_text
from ..base.results import page_of
from .chosen import ChosenSkills
from .files import file_of, files_of
from .index_text import line_of
from .skill import SKILL_FILE, Skill, as_name

_LIST_BYTES = 1200
_MOST_FOUND = 8


class SkillTools:
    """A source of tools."""

    def __init__(self, skills: ChosenSkills) -> None:
        self._skills = skills
        self._offer = Offer([_call_tool(skills)])

    async def __call__(self, request: Request) -> Offer:
        """Return `skill__call`, if there is anything to load."""
        return self._offer if self._skills.for_model else Offer(())


def _call_tool(skills: ChosenSkills) -> Tool:
    @tool("skill__call", level=Level.READ, core=True)
    async def call(
        context: ToolContext,
        name: Annotated[str, {"maxLength": 500}],
        file: Annotated[str, {"maxLength": 500}] = "",
        offset: Annotated[int, {"minimum": 0}] = 0,
    ) -> Result:
        """Load a skill's instructions, or one of its files."""
        if not (skill := skills.for_model.get(as_name(name))):
            if found := skills.search(name)[:_MOST_FOUND]:
                raise ToolError("No skill has that name. These fit.", skills=[*map(line_of, found)])
            raise ToolError("No skill has that name.", skills=_some([*skills.for_model]))
        data = await asyncio.to_thread(_load, skill, file, offset)
        return Result(data, reveals=("skill__run",) if "files" in data else ())

    shown = {"name": {"type": "string"}, "file": {"type": "string"}, "offset": {"type": "integer"}}
    return replace(call, shown=object_schema(shown, ["name"]))


def _load(skill: Skill, file: str, offset: int) -> Json:
    if file.strip().lower() in ("", SKILL_FILE.lower()):
        data = page_of("instructions", skill.body, offset)
        if not offset and (files := files_of(skill)):
            data |= {
                "files": _some(files),
                "about_files": "Pass file to read one. Only skill__run, if you have it, runs one.",
            }
        return data
    if not (path := file_of(skill, file)):
        raise ToolError("The skill has no such file.", files=_some(files_of(skill)))
    with as_tool_errors():
        return page_of("text", read_text(path), offset)


def _some(names: list[str]) -> list[str]:
    size = 0
    for count, name in enumerate(names):
        if (size := size + len(encode(name).encode()) + 1) > _LIST_BYTES:
            return [*names[:count], f"and {len(names) - count} more"]
    return names
