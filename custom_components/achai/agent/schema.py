"""JSON Schema from a function's signature."""

import inspect
import types
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

from .encoding import Json

_TYPES: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
}


def schema_of(function: Callable[..., Any]) -> Json:
    """Describe the parameters after the first, which is the tool's context."""
    _, *parameters = inspect.signature(function, eval_str=True).parameters.values()
    properties: Json = {}
    for parameter in parameters:
        try:
            properties[parameter.name] = _describe(parameter.annotation)
        except TypeError as err:
            raise TypeError(f"Parameter {parameter.name} of {function.__name__}: {err}") from None
    return object_schema(properties, [p.name for p in parameters if p.default is p.empty])


def object_schema(properties: Json, required: list[str]) -> Json:
    """Return the schema of a tool that takes these arguments and no others."""
    schema: Json = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | {"required": required} if required else schema


def _describe(hint: Any) -> Json:
    if isinstance(hint, TypeAliasType):
        return _describe(hint.__value__)
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:  # A text describes the parameter; a mapping adds schema keywords.
        schema = _describe(arguments[0])
        for extra in arguments[1:]:
            schema |= dict(extra) if isinstance(extra, Mapping) else {"description": str(extra)}
        return schema
    if origin is Literal:
        return {"type": _TYPES[type(arguments[0])], "enum": list(arguments)}
    if origin is Union:
        options = [_describe(option) for option in arguments if option is not types.NoneType]
        return options[0] if len(options) == 1 else {"anyOf": options}
    if origin is list:
        return {"type": "array", "items": _describe(arguments[0])}
    if hint is Any:
        return {}
    if kind := _TYPES.get(origin or hint):
        return {"type": kind}
    raise TypeError("use str, int, float, bool, list, dict, Literal or a union of them")
