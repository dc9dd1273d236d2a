"""Fit the schema of a structured reply to what Anthropic can enforce."""

from ...agent.encoding import Json, encode
from ..wire import as_object, as_text

_MAX_DEPTH = 16
_SCALARS = ("string", "integer", "number", "boolean", "null")
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "uuid")


class _InexpressibleError(Exception):
    """Enforcing it would forbid replies that the schema allows."""


def output_format(schema: Json) -> Json | None:
    """Return the format for `schema`, or None if it has to be asked for in words."""
    try:
        return {"type": "json_schema", "schema": _closed(schema, _MAX_DEPTH)}
    except _InexpressibleError:
        return None


def _closed(node: object, depth: int) -> Json:
    rest = dict(as_object(node))
    if not depth or rest.keys() & {"$ref", "allOf", "prefixItems", "patternProperties"}:
        raise _InexpressibleError
    kind = rest.pop("type", None)
    if isinstance(kind, list):
        return {"anyOf": [_closed(rest | {"type": one}, depth - 1) for one in kind]}
    description = as_text(rest.pop("description", None))
    closed: Json = {"type": kind}
    if kind == "object":
        properties = as_object(rest.pop("properties", None))
        if not properties or rest.pop("additionalProperties", False):
            raise _InexpressibleError
        closed["properties"] = {name: _closed(item, depth - 1) for name, item in properties.items()}
        closed["additionalProperties"] = False
        if "required" in rest:
            closed["required"] = rest.pop("required")
    elif kind == "array":
        closed["items"] = _closed(rest.pop("items", None), depth - 1)
    elif kind in _SCALARS:
        if "enum" in rest:
            closed["enum"] = rest.pop("enum")
        if rest.get("format") in _FORMATS:
            closed["format"] = rest.pop("format")
    elif isinstance(branches := rest.pop("anyOf", None) or rest.pop("oneOf", None), list):
        closed = {"anyOf": [_closed(branch, depth - 1) for branch in branches]}
    else:
        raise _InexpressibleError
    # Bounds and patterns are refused as keywords, but the model can still read them.
    if description := f"{description} {encode(rest) if rest else ''}".strip():
        closed["description"] = description
    return closed
