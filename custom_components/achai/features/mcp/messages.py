"""Read what a server sends: its list of tools, and the results of calls.

Both can be large, so run these functions in the executor.
"""

import base64
import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...agent.encoding import Json, encode, plain
from ...agent.planning import FULL_SCHEMA
from ...agent.tool import Result
from ...language import TranslatedError
from ..base.results import Illustrated, ReturnedImage, start_of
from .definition import Redactor

MAX_TOOLS = 1000

_MAX_NAME_LENGTH = 128
_MAX_DESCRIPTION_LENGTH = 1500
_MAX_SCHEMA_LENGTH = 50_000
_NAME_SCHEMAS = frozenset({"properties", "$defs", "definitions", "dependentSchemas"})
_PROSE = frozenset({"description", "title", "default", "examples"})
_DATA = frozenset({"enum", "const", *_PROSE})
# Below the gate's limit on a result, as the gate would cut the JSON and not only the text.
_MAX_BYTES = 7000
_MAX_IMAGES = 10
_MAX_PARSED_LENGTH = 1_000_000  # JSON inside a text has passed no limit on its values.


class CallError(Exception):
    """A call ended without a result, and did not run unless a subclass says otherwise."""


class NotSentError(CallError):
    """The call did not reach the tool, so it is safe to send again on a new connection."""


class UnansweredError(CallError):
    """The call may have run."""


@dataclass(frozen=True, slots=True)
class RemoteTool:
    """A tool as its server defines it."""

    name: str
    description: str
    shown: Json
    """The schema for a model."""
    checked: Json
    """The schema for the gate."""
    destructive: bool
    """It says that it destroys something."""
    harmless: bool
    """It says that it only reads, or destroys nothing."""
    digest: str
    """Changes with anything that a model reads, and with `destructive`."""


@dataclass(frozen=True, slots=True)
class ToolList:
    """A server's tools by name, and why others are left out."""

    tools: dict[str, RemoteTool]
    errors: tuple[TranslatedError, ...] = ()


def read_tool_list(listed: Sequence[object], redactor: Redactor) -> ToolList:
    """Return the tools that can be used. A bad one is left out, and the others still work."""
    tools: dict[str, RemoteTool] = {}
    errors = [TranslatedError("mcp", "too_many_tools", limit=MAX_TOOLS)] * (len(listed) > MAX_TOOLS)
    for raw in listed[:MAX_TOOLS]:
        if not isinstance(raw, dict) or not _is_name(name := raw.get("name")) or name in tools:
            errors.append(TranslatedError("mcp", "nameless_tool"))
            continue
        try:
            tools[raw["name"]] = _read_tool(plain(raw), redactor)
        except (ValueError, TypeError, RecursionError) as err:
            error = redactor.text(str(err))
            errors.append(TranslatedError("mcp", "bad_schema", tool=name, error=error))
    return ToolList(tools, tuple(errors))


def _is_name(name: object) -> bool:
    return isinstance(name, str) and 0 < len(name) <= _MAX_NAME_LENGTH and name.isprintable()


def _read_tool(raw: Json, redactor: Redactor) -> RemoteTool:
    hints = raw["annotations"] if isinstance(raw.get("annotations"), dict) else {}
    destructive = hints.get("destructiveHint") is True
    harmless = hints.get("readOnlyHint") is True or hints.get("destructiveHint") is False
    title = raw.get("title") or hints.get("title")
    description = redactor.text(str(raw.get("description") or title or raw["name"])).strip()
    schema = raw.get("inputSchema") or {}
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        raise ValueError("it does not describe an object")
    if len(encode(schema)) > _MAX_SCHEMA_LENGTH:
        raise ValueError(f"it is over {_MAX_SCHEMA_LENGTH // 1000} kB")
    shown = {"type": "object", "properties": {}} | _redacted(schema, redactor)
    shown.pop("$schema", None)
    pinned = json.dumps([description, shown, destructive], sort_keys=True)
    return RemoteTool(
        raw["name"],
        description[:_MAX_DESCRIPTION_LENGTH],
        shown,
        _checked(shown),
        destructive,
        harmless,
        hashlib.sha256(pinned.encode()).hexdigest(),
    )


def _redacted(node: Any, redactor: Redactor) -> Any:
    if isinstance(node, list):
        return [_redacted(item, redactor) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: redactor.json(value)
        if key in _PROSE and not isinstance(value, dict)
        else _redacted(value, redactor)
        for key, value in node.items()
    }


def _checked(schema: Json) -> Json:
    """Return the schema to validate with, marked with the newest draft that it is valid under."""
    references: list[str] = []
    bare: Json = _without_patterns(schema, references)
    full = FULL_SCHEMA["schema"]  # Tool lists are read in a thread, where importing is allowed.
    draft = full.newest_draft(bare)
    full.check_references(schema, references)
    return bare | {"$schema": draft}


def _without_patterns(node: Any, references: list[str]) -> Any:
    """Leave patterns to the server: they are JavaScript's, and one could stall the event loop."""
    if isinstance(node, list):
        return [_without_patterns(item, references) for item in node]
    if not isinstance(node, dict):
        return node
    dropped = {"pattern", "patternProperties"}
    if "patternProperties" in node:
        dropped |= {"additionalProperties", "unevaluatedProperties"}
    if isinstance(node.get("$ref"), str):
        references.append(node["$ref"])
    bare: Json = {}
    for key, value in node.items():
        if key in _NAME_SCHEMAS and isinstance(value, dict):
            bare[key] = {name: _without_patterns(item, references) for name, item in value.items()}
        elif key not in dropped:
            bare[key] = value if key in _DATA else _without_patterns(value, references)
    if bare.get("nullable") is True and isinstance(bare.get("type"), str):  # As in OpenAPI 3.0.
        bare["type"] = list(dict.fromkeys([bare["type"], "null"]))
    if "oneOf" in bare and bare["oneOf"] != node["oneOf"]:  # A pattern may have told them apart.
        bare["anyOf"] = bare.pop("oneOf")
    return bare


def read_result(raw: Json, redactor: Redactor) -> Result:
    """Return the text and the structured content, with a line for each part that is neither."""
    content = raw.get("content")
    blocks = content if isinstance(content, list) else [content] * (content is not None)
    texts = [text for block in blocks if (text := _text_of(block))]
    structured = raw.get("structuredContent")
    if structured is not None:  # Servers repeat it as text, for older clients.
        texts = [text for text in texts if not _repeats(text, structured)]
    text, structured = redactor.text("\n".join(texts)), redactor.json(structured)
    failed = raw.get("isError") is True
    key = "error" if failed else "result"
    data: Json = {key: text or ("The tool failed." if failed else "Done, with no output.")}
    if structured is not None:
        if text or failed:
            data["data"] = structured
        else:  # A plain value comes wrapped in just this way.
            wrapped = isinstance(structured, dict) and structured.keys() == {key}
            data = structured if wrapped else {key: structured}
    if len(text) > _MAX_BYTES or len(encode(data).encode()) > _MAX_BYTES:
        whole = "\n".join(filter(None, [text, "" if structured is None else encode(structured)]))
        data = {
            key: start_of(whole[:_MAX_BYTES], _MAX_BYTES),
            "note": f"Cut: the whole has {len(whole)} characters.",
        }
    if images := tuple(filter(None, map(_image_of, blocks)))[:_MAX_IMAGES]:
        return Illustrated(data, error=failed, images=images)
    return Result(data, error=failed)


def _image_of(block: object) -> ReturnedImage | None:
    with suppress(ValueError):
        match block:
            case {"type": "image", "data": str(data)}:
                return ReturnedImage(base64.b64decode(data))
            case {"resource": {"blob": str(data), "mimeType": str(kind)}} if "image/" in kind:
                return ReturnedImage(base64.b64decode(data))
    return None


def _text_of(block: object) -> str:
    match block:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case {"type": "resource", "resource": {"text": str(text)} as resource}:
            return f"[{_label(resource)}]\n{text}"
        case {"type": "resource", "resource": {"blob": str(blob)} as resource}:
            if str(resource.get("mimeType")).startswith(("text/", "application/json")):
                with suppress(ValueError):
                    return f"[{_label(resource)}]\n{base64.b64decode(blob).decode()}"
            return f"[A file that cannot be shown: {_label(resource)}, {_size(blob)}]"
        case {"type": "resource_link", **state}:
            return f"[Link: {_label(state)}]"
        case {"type": str("image" | "audio" as kind), "data": str(data), **rest}:
            return f"[{kind.title()}, not shown here: {_label(rest)}, {_size(data)}]"
    return "[A part that cannot be shown]"


def _label(part: object) -> str:
    assert isinstance(part, dict)
    values = (part.get(key) for key in ("name", "uri", "mimeType", "description"))
    return ", ".join(v for v in values if isinstance(v, str) and not v.startswith("data:"))


def _size(encoded: str) -> str:
    return f"{len(encoded) * 3 // 4:,} bytes"


def _repeats(text: str, structured: object) -> bool:
    forms: list[object] = [text]
    if len(text) <= _MAX_PARSED_LENGTH:
        with suppress(ValueError, RecursionError):
            forms.append(json.loads(text))
    return any(structured in (form, {"result": form}) for form in forms)
