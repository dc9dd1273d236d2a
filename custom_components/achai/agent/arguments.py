"""Check a call's arguments, forgiving the slips that have one meaning."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry

from .encoding import Json

_ENDS_OF_ERROR = 150
_PLAIN_OBJECT = frozenset({"properties", "required", "additionalProperties"})
_PARSED: dict[str, tuple[type, ...]] = {
    "integer": (int, float),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class InvalidArgumentsError(ValueError):
    """The arguments do not fit the tool's schema."""


def validate(arguments: Json, schema: Json) -> Json:
    """Return the arguments, tidied, or raise an error that says what to change."""
    tidied: Json = _tidy(arguments, schema)
    if _plainly_fits(tidied, schema):
        return tidied
    # An empty registry, or a `$ref` in somebody's schema would be fetched from the network.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    if error := best_match(validator.iter_errors(tidied)):
        where = ".".join(map(str, error.absolute_path))
        message = f"{where}: {error.message}" if where else error.message
        if len(message) > 2 * _ENDS_OF_ERROR:  # It quotes the value, and the cause comes last.
            message = f"{message[:_ENDS_OF_ERROR]}…{message[-_ENDS_OF_ERROR:]}"
        raise InvalidArgumentsError(message)
    return tidied


def _plainly_fits(value: Any, schema: Any) -> bool:
    """Pass the texts and lists of everyday calls, at a tenth of a validator's cost."""
    if not isinstance(schema, dict):
        return False
    kind, keys = schema.get("type"), schema.keys() - {"type", "description"}
    if kind == "string":
        return isinstance(value, str) and not keys
    if kind == "array" and isinstance(value, list) and keys <= {"items", "maxItems"}:
        is_short = len(value) <= schema.get("maxItems", len(value))
        return is_short and all(_plainly_fits(item, schema.get("items")) for item in value)
    if kind == "object" and isinstance(value, dict) and keys <= _PLAIN_OBJECT:
        properties = schema.get("properties", {})
        return all(key in value for key in schema.get("required", ())) and all(
            _plainly_fits(item, properties.get(key)) for key, item in value.items()
        )
    return False


def _tidy(value: Any, schema: Any) -> Any:
    if not isinstance(schema, dict):
        return value
    kind = schema.get("type")
    if isinstance(value, str) and {"integer", "number"} & _kinds_of_union(schema):
        return _parse(value, "number")
    if isinstance(value, str) and isinstance(kind, str) and kind in _PARSED:
        value = _parse(value, kind)
    if kind == "array":
        items = value if isinstance(value, list) else [value]
        return [_tidy(item, schema.get("items")) for item in items]
    if kind == "object" and isinstance(value, dict):
        if "properties" not in schema and schema.get("additionalProperties") is not False:
            # Free-form data, in which a blank is a value and not a slot left unfilled.
            return value
        properties, required = schema.get("properties", {}), schema.get("required", ())
        return {
            key: _tidy(item, properties.get(key))
            for key, item in value.items()
            if key in required or not _is_blank(item)
        }
    if isinstance(value, list) and len(value) == 1 and kind in ("string", "number", "integer"):
        return _tidy(value[0], schema)
    return _tidy_scalar(value, kind, schema.get("enum", ()))


def _tidy_scalar(value: Any, kind: object, choices: Sequence[Any]) -> Any:
    if isinstance(value, str) and value not in choices:
        alike = [c for c in choices if isinstance(c, str) and c.casefold() == value.casefold()]
        return alike[0] if len(alike) == 1 else value
    if kind == "string" and type(value) in (int, float):
        return str(value)
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # NaN would pass every minimum and maximum.
    return value


def _parse(text: str, kind: str) -> Any:
    """Read a value that was sent as text, if it is of the wanted kind."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text.lower() if kind == "boolean" else text)
        if type(value) in _PARSED[kind]:
            return value
    return text


def _kinds_of_union(schema: Json) -> set[str]:
    """Return the types of an `anyOf`, unless it takes any text as it is."""
    options = [option for option in schema.get("anyOf", ()) if isinstance(option, dict)]
    if any(o.get("type", "string") == "string" and "enum" not in o for o in options):
        return set()
    return {str(option.get("type")) for option in options}


def _is_blank(value: Any) -> bool:
    return value is None or value == [] or (isinstance(value, str) and not value.strip())
