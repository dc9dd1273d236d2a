"""The `structure` field, as `ai_task.generate_data` has it, and its JSON Schema."""

from collections.abc import Mapping
from typing import Any

import probatio
from homeassistant.helpers import llm, selector

from ...agent.encoding import Json, encode, plain
from ...language import TranslatedError

MOST_CHARACTERS = 32_000

_FIELD = {
    probatio.Optional("description"): str,
    probatio.Optional("required"): bool,
    probatio.Required("selector"): selector.validate_selector,
}
STRUCTURE_SCHEMA = probatio.Schema({str: _FIELD})


def validator_of(fields: Mapping[str, Mapping[str, Any]]) -> probatio.Schema:
    """Return what checks data against a field that has passed `STRUCTURE_SCHEMA`."""
    schema = {}
    for name, field in fields.items():
        marker = probatio.Required if field.get("required") else probatio.Optional
        key = marker(name, description=field.get("description"))
        schema[key] = selector.selector(field["selector"])
    return probatio.Schema(schema)


def json_schema_of(validator: probatio.Schema) -> Json:
    """Return the schema that a model is given."""
    try:
        converted = probatio.to_openapi(
            validator, custom_serializer=llm.selector_serializer, openapi_version="3.1.0"
        )
    except (TypeError, ValueError, KeyError) as err:
        raise TranslatedError("requests", "bad_structure", detail=err) from err
    schema: Json = plain(converted)
    if schema.get("type") != "object":
        raise TranslatedError("requests", "structure_without_fields")
    if len(encode(schema)) > MOST_CHARACTERS:
        raise TranslatedError("requests", "large_structure", limit=MOST_CHARACTERS)
    return schema
