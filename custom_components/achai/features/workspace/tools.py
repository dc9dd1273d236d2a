"""Read and write files, in the workspace only."""

import asyncio
import hashlib
from collections.abc import Callable
from contextlib import suppress

from ...agent.effects import Effect
from ...agent.encoding import Json, encode
from ...agent.request import Request
from ...agent.tool import Plan, Result, Tool, ToolContext, as_tool_errors, object_schema
from ...agent.toolbox import Offer
from ...environment import Environment
from ...files.workspace import MOST_FILE_BYTES, FileInfo, Folder, Parts
from ...language import TranslatedError
from ..base.results import page_of

_KEYWORDS = "file files folder workspace txt csv md 文件 工作区 目录"
_TEXT = {"type": "string"}
_PATH = {"type": "string", "maxLength": 500}
_OFFSET = {"type": "integer", "minimum": 0}
_MOST_MATCHES = 200
_MATCHES_IN_A_FILE = 20
_SEARCHED_BYTES = 20_000_000


class FileTools:
    """A source of tools."""

    def __init__(self, env: Environment) -> None:
        self._folder = Folder(env.folder)
        page = {"path": _PATH, "offset": _OFFSET}
        query = {"query": _TEXT | {"minLength": 1, "maxLength": 200}} | page
        write = {"path": _PATH, "content": _TEXT}
        edit = {"path": _PATH, "old": _TEXT | {"minLength": 1}, "new": _TEXT}
        self._offer = Offer(
            [
                self._reader("read", "Read a workspace file.", page, ["path"], self._read),
                self._writer("write", "Create or replace a workspace file.", write, self._write),
                self._writer("edit", "Replace one passage of a workspace file.", edit, self._edit),
                self._reader("list", "List a workspace folder.", page, [], self._list),
                self._reader(
                    "search", "Find text in workspace files.", query, ["query"], self._find
                ),
            ]
        )

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        return self._offer

    def _reader(
        self,
        verb: str,
        description: str,
        fields: Json,
        required: list[str],
        job: Callable[[Parts, Json], str],
    ) -> Tool:
        async def plan(context: ToolContext, arguments: Json) -> Plan:
            parts = self._parts(arguments, or_root="path" not in required)

            async def run() -> Result:
                text = await _in_thread(job, parts, arguments)
                return Result(page_of("text", text, int(arguments.get("offset", 0))), outside=True)

            return Plan((), run)

        schema = object_schema(fields, required)
        return Tool(f"files__{verb}", description, lambda: schema, plan, True, keywords=_KEYWORDS)

    def _writer(
        self, verb: str, description: str, fields: Json, job: Callable[[Parts, Json], int]
    ) -> Tool:
        name = f"files__{verb}"

        async def plan(context: ToolContext, arguments: Json) -> Plan:
            path = "/".join(parts := self._parts(arguments, or_root=False))

            async def run() -> Result:
                return Result({"path": path, "bytes": await _in_thread(job, parts, arguments)})

            # Effects reach events, so they hold the text's hash and not the text.
            words = encode([arguments[key] for key in fields if key != "path"])
            digest = hashlib.sha256(words.encode(errors="replace")).hexdigest()
            data = {"path": path, "sha256": digest}
            effect = Effect(name, f"{verb} file", name, data, verb="run_with", value=path)
            return Plan((effect,), run, lasting=True)

        schema = object_schema(fields, [*fields])
        return Tool(name, description, lambda: schema, plan, keywords=_KEYWORDS)

    def _parts(self, arguments: Json, *, or_root: bool) -> Parts:
        with as_tool_errors():
            return self._folder.parts(arguments.get("path", ""), or_root=or_root)

    def _read(self, parts: Parts, _: Json) -> str:
        return self._folder.read(parts)

    def _write(self, parts: Parts, arguments: Json) -> int:
        return self._folder.write(parts, arguments["content"])

    def _edit(self, parts: Parts, arguments: Json) -> int:
        return self._folder.edit(parts, arguments["old"], arguments["new"])

    def _list(self, parts: Parts, _: Json) -> str:
        return "\n".join(map(_line, self._folder.entries(parts))) or "The folder is empty."

    def _find(self, parts: Parts, arguments: Json) -> str:
        wanted, found, room = arguments["query"].lower(), list[str](), _SEARCHED_BYTES
        for entry in self._folder.walk():
            if not entry.is_plain or entry.parts[: len(parts)] != parts:
                continue
            if len(found) >= _MOST_MATCHES or room < 0:
                return "\n".join([*found, "Not all was searched. Narrow the path or the query."])
            if wanted in entry.name.lower():
                found.append(_line(entry))
            if entry.status.st_size <= MOST_FILE_BYTES:
                room -= entry.status.st_size
                with suppress(TranslatedError):  # It is not text.
                    found += _matches(entry.name, self._folder.read(entry.parts), wanted)
        return "\n".join(found) or "Nothing was found."


def _matches(name: str, text: str, wanted: str) -> list[str]:
    found: list[str] = []
    for number, line in enumerate(text.split("\n") if wanted in text.lower() else (), 1):
        if (at := line.lower().find(wanted)) >= 0:
            if len(found) == _MATCHES_IN_A_FILE:
                return [*found, f"{name}: and more"]
            found.append(f"{name}:{number}: {line[max(0, at - 80) : at + len(wanted) + 80]}")
    return found


def _line(entry: FileInfo) -> str:
    if entry.is_folder:
        return f"{entry.name}/"
    return f"{entry.name} ({f'{entry.status.st_size} bytes' if entry.is_plain else 'unreadable'})"


async def _in_thread[T](job: Callable[[Parts, Json], T], parts: Parts, arguments: Json) -> T:
    with as_tool_errors():
        return await asyncio.to_thread(job, parts, arguments)
