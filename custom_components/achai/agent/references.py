"""Follow the `$ref`s of a JSON Schema. Only those within the schema are followed."""

from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from .encoding import Json

_HOLD_SCHEMAS = frozenset(
    {
        *("anyOf", "oneOf", "allOf", "not", "if", "then", "else", "contains", "propertyNames"),
        *("items", "prefixItems", "additionalItems", "unevaluatedItems"),
        *("additionalProperties", "unevaluatedProperties"),
    }
)
_DEFINITIONS = ("$defs", "definitions")
_NAME_SCHEMAS = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "dependencies", *_DEFINITIONS}
)
_MAX_INLINED = 500
_MAX_NESTED = 16


def map_subschemas(schema: Json, change: Callable[[Json], Json]) -> Json:
    """Return a copy of `schema` with each schema directly inside it changed. Data is left alone."""

    def each(value: Any) -> Any:
        if isinstance(value, list):
            return [each(item) for item in value]
        return change(value) if isinstance(value, dict) else value

    copy = dict(schema)
    for key, value in schema.items():
        if key in _HOLD_SCHEMAS:
            copy[key] = each(value)
        elif key in _NAME_SCHEMAS and isinstance(value, dict):
            copy[key] = {name: each(item) for name, item in value.items()}
    return copy


def linked(root: Json) -> Json:
    """Return the schema with each reference replaced by what it stands for.

    The result may contain itself, so walk it only as deep as some value goes.
    """
    copies: dict[int, Json] = {}
    waiting: list[Json] = []

    def copy_of(schema: Json) -> Json:
        if id(schema) not in copies:
            copies[id(schema)] = {}
            waiting.append(schema)
        return copies[id(schema)]

    whole = copy_of(root)
    while waiting:
        schema = waiting.pop()
        copies[id(schema)].update(map_subschemas(_followed(schema, root, []), copy_of))
    return whole


def _followed(schema: Json, root: Json, seen: list[str]) -> Json:
    """Merge a schema with its own `$ref` and `allOf`. `seen` collects the references."""
    if "$ref" not in schema and "allOf" not in schema:
        return schema
    merged = dict(schema)
    reference, parts = merged.pop("$ref", None), merged.pop("allOf", None)
    parts = list(parts) if isinstance(parts, list) else []
    if isinstance(reference, str) and reference not in seen:
        seen.append(reference)
        parts.append(_target(reference, root))
    for part in parts:
        other = _followed(part, root, seen) if isinstance(part, dict) else {}
        for key, value in other.items():
            own = merged.setdefault(key, value)
            if key == "properties" and isinstance(own, dict) and isinstance(value, dict):
                merged[key] = value | own
            elif key == "required" and isinstance(own, list) and isinstance(value, list):
                merged[key] = own + [name for name in value if name not in own]
    return merged


def _target(reference: str, root: Json) -> object:
    start, *steps = unquote(reference).split("/")
    node: object = root if start == "#" else None
    for step in steps:
        if isinstance(node, list):
            node = {str(index): item for index, item in enumerate(node)}
        name = step.replace("~1", "/").replace("~0", "~")
        node = node.get(name) if isinstance(node, dict) else None
    return node


def inlined(root: Json, *, keep: Callable[[str], object] | None = None) -> Json:
    """Return the schema with its references written out, except those to `keep`.

    Where a schema contains itself, or grows too large, only the type and description remain.
    """
    count = 0

    def write(schema: Json, path: tuple[str, ...]) -> Json:
        nonlocal count
        if keep and keep(str(schema.get("$ref", "#"))):
            return map_subschemas(schema, lambda inner: write(inner, path))
        seen: list[str] = []
        schema = _followed(schema, root, seen)
        count += len(seen)
        if seen and (seen[0] in path or count > _MAX_INLINED or len(path) > _MAX_NESTED):
            return {key: schema[key] for key in ("type", "description") if key in schema}
        if not keep:
            schema = {key: value for key, value in schema.items() if key not in _DEFINITIONS}
        return map_subschemas(schema, lambda inner: write(inner, (*path, *seen)))

    return write(root, ())
