"""Reduce a tool's schema to Gemini's subset. One unknown keyword would fail every request."""

import re
from typing import Any

from ...agent.encoding import Json, encode, plain
from ...agent.model import ToolSpec
from ..request import wire_name
from ..wire import as_object, as_objects, as_text

_MAX_DEPTH = 12
_MAX_NODES = 2000
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_OF_VALUE = {str: "string", int: "integer", float: "number", bool: "boolean"}
_BOUNDS = {
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
    "array": ("minItems", "maxItems"),
}
_DESCRIBED = (
    *("enum", "format", "pattern", "default", "minLength", "maxLength"),
    *("exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
)


def declare(tool: ToolSpec) -> Json:
    """Return a tool's declaration. The gate still checks its calls by the original."""
    declared: Json = {"name": wire_name(tool.name), "description": tool.description or tool.name}
    reducer = _Reducer(plain(tool.parameters))
    schema = reducer.parameters()
    if "properties" in schema:  # An object with none is refused.
        declared["parametersJsonSchema" if reducer.is_open else "parameters"] = schema
    return declared


class _Reducer:
    """Writes what is both JSON Schema and Gemini's own `Schema`, with references filled in."""

    def __init__(self, root: Json) -> None:
        self._root = root
        self._nodes = 0
        self.is_open = False
        """It needs what `Schema` lacks: an untyped value, a free-form object or an odd name."""

    def parameters(self) -> Json:
        """Return one plain object, with the properties of all its alternatives."""
        node, path = self._merged(self._root, ())
        return self._object(node, path)

    def _merged(self, node: object, path: tuple[str, ...]) -> tuple[Json, tuple[str, ...]]:
        """Inline `$ref` and `allOf`. `path` has one entry a level, to limit depth and cycles."""
        self._nodes += 1
        if len(path) > _MAX_DEPTH or self._nodes > _MAX_NODES:
            return {}, path
        merged = dict(as_object(node))
        parts = as_objects(merged.pop("allOf", None))
        reference = as_text(merged.pop("$ref", None))
        if reference and reference not in path:
            parts.append(self._target(reference))
        path = (*path, reference)
        for part in parts:
            other, inner = self._merged(part, path)
            path = (*path, *(entry for entry in inner if entry not in path))
            properties = as_object(other.get("properties")) | as_object(merged.get("properties"))
            required = _as_list(merged.get("required")) + _as_list(other.get("required"))
            merged = other | merged | {"properties": properties, "required": required}
        return merged, path

    def _target(self, reference: str) -> Json:
        node = self._root if reference.startswith("#") else {}
        for step in reference.split("/")[1:]:
            node = as_object(node.get(step.replace("~1", "/").replace("~0", "~")))
        return node

    def _reduce(self, original: object, path: tuple[str, ...]) -> Json:
        node, path = self._merged(original, path)
        if "const" in node:
            node["enum"] = [node["const"]]
        description = as_text(node.get("description"))
        branches = [branch for branch in _branches(node) if branch]
        if kinds := _kinds(node):
            options = [self._typed(kind, node, path) for kind in kinds]
        else:
            options = [self._reduce(branch, path) for branch in branches]
        if not options:
            self.is_open = True
            return {"description": description} if description else {}
        if len(options) > 1:  # Gemini takes no other keyword beside `anyOf`.
            options[0] = _described(options[0], description)
            return {"anyOf": options}
        return _described(options[0], description)

    def _typed(self, kind: str, node: Json, path: tuple[str, ...]) -> Json:
        typed: Json = {"type": kind}
        if kind == "null":
            return typed
        if kind == "object":
            typed = self._object(node, path)
            self.is_open |= "properties" not in typed
        elif kind == "array":
            typed["items"] = self._reduce(node.get("items"), path)
        elif kind == "string":
            choices = [value for value in _as_list(node.get("enum")) if isinstance(value, str)]
            if choices and all(choices):  # An empty one is refused.
                typed["enum"] = choices
            elif node.get("format") == "date-time":
                typed["format"] = "date-time"
        for key in _BOUNDS.get(kind, ()):
            if _is_bound(node.get(key), whole=kind == "array"):
                typed[key] = node[key]
        details = {key: node[key] for key in _DESCRIBED if key in node and key not in typed}
        return _described(typed, encode(details) if details else "")

    def _object(self, node: Json, path: tuple[str, ...]) -> Json:
        properties = as_object(node.get("properties"))
        for branch in _branches(node):
            more = as_object(self._merged(branch, path)[0].get("properties"))
            properties = properties | {name: more[name] for name in more if name not in properties}
        reduced: Json = {"type": "object"}
        if properties:
            reduced["properties"] = {
                name: self._reduce(properties[name], path) for name in properties
            }
            self.is_open |= not all(map(_NAME.fullmatch, properties))
        if required := [name for name in properties if name in _as_list(node.get("required"))]:
            reduced["required"] = required
        return reduced


def _kinds(node: Json) -> list[str]:
    """Return the types that a schema names, or else those that its keywords imply."""
    named = _as_list(node.get("type")) or [node.get("type")]
    if kinds := [kind for kind in _TYPES if kind in named]:
        return kinds
    if node.get("properties"):
        return ["object"]
    if "items" in node:
        return ["array"]
    implied = {_OF_VALUE.get(type(value)) for value in _as_list(node.get("enum"))}
    return [kind for kind in _TYPES if kind in implied]


def _branches(node: Json) -> list[Json]:
    return as_objects(node.get("anyOf")) + as_objects(node.get("oneOf"))


def _described(schema: Json, words: str) -> Json:
    if not words:
        return schema
    if "anyOf" in schema:
        return {"anyOf": [_described(schema["anyOf"][0], words), *schema["anyOf"][1:]]}
    return schema | {"description": f"{words} {schema.get('description', '')}".strip()}


def _is_bound(value: Any, *, whole: bool) -> bool:
    if whole:
        return type(value) is int and 0 <= value < 2**31
    return type(value) in (int, float) and abs(value) < 2**53


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
