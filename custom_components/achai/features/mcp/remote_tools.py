"""Read a server's list of tools, so that a bad one costs only itself. All of it is slow."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator, SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ...agent.encoding import Json, encode, plain
from ...language import TranslatedError
from .redaction import Redactor

MOST_TOOLS = 1000

_LONGEST_NAME = 128
_LONGEST_DESCRIPTION = 1500
_LARGEST_SCHEMA = 50_000
_DRAFTS = (Draft202012Validator, Draft7Validator, Draft4Validator)
_NAME_SCHEMAS = frozenset({"properties", "$defs", "definitions", "dependentSchemas"})
_PROSE = frozenset({"description", "title", "default", "examples"})
_DATA = frozenset({"enum", "const", *_PROSE})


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
class Listing:
    """A server's tools by name, and why others are left out."""

    tools: dict[str, RemoteTool]
    flaws: tuple[TranslatedError, ...] = ()


def read_listing(listed: Sequence[object], redactor: Redactor) -> Listing:
    """Return the tools that can be used."""
    tools: dict[str, RemoteTool] = {}
    flaws = [TranslatedError("mcp", "too_many_tools", limit=MOST_TOOLS)] * (
        len(listed) > MOST_TOOLS
    )
    for raw in listed[:MOST_TOOLS]:
        if not isinstance(raw, dict) or not _is_name(name := raw.get("name")) or name in tools:
            flaws.append(TranslatedError("mcp", "nameless_tool"))
            continue
        try:
            tools[raw["name"]] = _tool(plain(raw), redactor)
        except (SchemaError, Unresolvable, ValueError, TypeError, RecursionError) as err:
            error = redactor.text(err.message if isinstance(err, SchemaError) else str(err))
            flaws.append(TranslatedError("mcp", "bad_schema", tool=name, error=error))
    return Listing(tools, tuple(flaws))


def _is_name(name: object) -> bool:
    return isinstance(name, str) and 0 < len(name) <= _LONGEST_NAME and name.isprintable()


def _tool(raw: Json, redactor: Redactor) -> RemoteTool:
    hints = raw["annotations"] if isinstance(raw.get("annotations"), dict) else {}
    destructive = hints.get("destructiveHint") is True
    harmless = hints.get("readOnlyHint") is True or hints.get("destructiveHint") is False
    title = raw.get("title") or hints.get("title")
    description = redactor.text(str(raw.get("description") or title or raw["name"])).strip()
    schema = raw.get("inputSchema") or {}
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        raise ValueError("it does not describe an object")
    if len(encode(schema)) > _LARGEST_SCHEMA:
        raise ValueError(f"it is over {_LARGEST_SCHEMA // 1000} kB")
    shown = {"type": "object", "properties": {}} | _redacted(schema, redactor)
    shown.pop("$schema", None)
    pinned = json.dumps([description, shown, destructive], sort_keys=True)
    return RemoteTool(
        raw["name"],
        description[:_LONGEST_DESCRIPTION],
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
    """Return the schema under the newest draft that it fits, as servers seldom say which."""
    references: list[str] = []
    bare: Json = _without_patterns(schema, references)
    resolver = Registry().with_resource("", DRAFT202012.create_resource(schema)).resolver()
    errors = []
    for draft in _DRAFTS:
        try:
            draft.check_schema(bare)
        except SchemaError as err:
            errors.append(err)
        else:
            for reference in references:
                resolver.lookup(reference)
            return bare | {"$schema": draft.META_SCHEMA["$schema"]}
    raise errors[0]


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
    if "oneOf" in bare and bare["oneOf"] != node["oneOf"]:  # A pattern may have told them apart.
        bare["anyOf"] = bare.pop("oneOf")
    return bare
