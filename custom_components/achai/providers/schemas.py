"""Loosen a tool's schema to what vendors accept. The gate still checks by the original."""

from typing import Any

from ..agent.encoding import Json
from .wire import as_object, as_objects

_COMBINATORS = ("anyOf", "oneOf", "allOf")
_REFUSED_AT_TOP = frozenset({*_COMBINATORS, "not", "enum", "const", "if", "then", "else"})
_HOLD_SCHEMAS = frozenset({*_COMBINATORS, "items", "prefixItems", "additionalProperties"})
_NAME_SCHEMAS = frozenset({"properties", "$defs", "definitions"})
# One tool with an old draft's `required: true` would fail every request.
_KINDS = {"required": list, "description": str}


def wire_schema(schema: Json) -> Json:
    """Return a plain object schema that allows at least what `schema` is meant to."""
    properties = dict(as_object(schema.get("properties")))
    for combinator in _COMBINATORS:
        for branch in as_objects(schema.get(combinator)):
            for name, value in as_object(branch.get("properties")).items():
                properties.setdefault(name, value)
    kept = {key: value for key, value in schema.items() if key not in _REFUSED_AT_TOP}
    return as_object(_tidy(kept | {"type": "object", "properties": properties}))


def _tidy(node: Any) -> Any:
    """Drop ill-typed keywords, and the empty alternatives of a validator with no JSON form."""
    if isinstance(node, list):
        return [_tidy(item) for item in node]
    if not isinstance(node, dict):
        return node
    tidy: Json = {}
    for key, value in node.items():
        if key in _NAME_SCHEMAS:
            tidy[key] = {name: _tidy(item) for name, item in as_object(value).items()}
        elif isinstance(value, _KINDS.get(key, object)):
            tidy[key] = _tidy(value) if key in _HOLD_SCHEMAS else value
    for combinator in _COMBINATORS:
        if isinstance(tidy.get(combinator), list) and {} in tidy[combinator]:
            branches = [branch for branch in as_objects(tidy.pop(combinator)) if branch]
            if len(branches) > 1:
                tidy[combinator] = branches
            elif branches:
                tidy = branches[0] | tidy
    if tidy.get("type") == "array":
        tidy.setdefault("items", {})  # OpenAI refuses an array without it.
    return tidy
