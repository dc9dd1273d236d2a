"""Make tools' schemas acceptable to vendors. The gate still checks calls by the originals."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from ..agent.encoding import Json
from ..agent.model import ToolSpec
from ..agent.references import inlined, map_subschemas
from .wire import as_object, as_objects, as_text

_COMBINATORS = ("anyOf", "oneOf", "allOf")
_REFUSED_AT_TOP = frozenset({*_COMBINATORS, "not", "enum", "const", "if", "then", "else"})
# One tool with an old draft's `required: true` would fail every request.
_KEYWORD_TYPES = {"required": list, "description": str, "properties": dict}
_OF_OLD_DRAFTS = frozenset({"$schema", "$id", "id"})
_EXCLUSIVE = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}

# Any other reference may lead through a keyword or a property that gets another name.
_STABLE_REFERENCE = re.compile(r"#(/(\$defs|definitions)/[^/]+|[^/]*)")
_PLAIN_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def wire_schema(schema: Json) -> Json:
    """Return a schema as one object in draft 2020-12, loosened to what vendors accept."""
    schema = inlined(schema, keep=_STABLE_REFERENCE.fullmatch)
    properties = dict(as_object(schema.get("properties")))
    for combinator in _COMBINATORS:
        for branch in as_objects(schema.get(combinator)):
            for name, value in as_object(branch.get("properties")).items():
                properties.setdefault(name, value)
    kept = {key: value for key, value in schema.items() if key not in _REFUSED_AT_TOP}
    return _tidy(kept | {"type": "object", "properties": properties})


def _tidy(schema: Json) -> Json:
    """Drop ill-typed keywords, and the empty alternatives of a validator with no JSON form."""
    tidy: Json = {
        key: value
        for key, value in map_subschemas(schema, _tidy).items()
        if isinstance(value, _KEYWORD_TYPES.get(key, object)) and key not in _OF_OLD_DRAFTS
    }
    _update_draft(tidy)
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


def _update_draft(schema: Json) -> None:
    """Respell the keywords whose meaning has changed since drafts 4 and 7."""
    further = schema.pop("additionalItems", None)
    if isinstance(schema.get("items"), list):
        if positions := schema.pop("items"):
            schema["prefixItems"] = positions
        if further is False:
            schema.setdefault("maxItems", len(positions))
        elif isinstance(further, dict):
            schema["items"] = further
    for exclusive, bound in _EXCLUSIVE.items():
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)


@dataclass(frozen=True, slots=True)
class PlainKeys:
    """A tool whose properties have only the names that Anthropic accepts."""

    tool: ToolSpec
    aliases: Mapping[str, str]
    """The new name of each property that needed one."""

    @classmethod
    def of(cls, tool: ToolSpec) -> Self:
        """Rename the properties of `tool`."""
        aliases: dict[str, str] = {}

        def rename(schema: Json) -> Json:
            schema = map_subschemas(schema, rename)
            if properties := schema.get("properties"):
                aliases.update({key: _alias(key) for key in properties if _alias(key) != key})
                schema["properties"] = {
                    _alias(key): _titled(value, key) if key in aliases else value
                    for key, value in properties.items()
                }
            if "required" in schema:
                schema["required"] = [aliases.get(str(key), key) for key in schema["required"]]
            return schema

        schema = wire_schema(tool.parameters)
        rename(schema)  # Finds all aliases first, as `required` may stand apart from `properties`.
        return cls(replace(tool, parameters=rename(schema)) if aliases else tool, aliases)

    def sent(self, arguments: Json) -> Json:
        """Return arguments as the model would write them."""
        return as_object(_renamed(arguments, self.aliases))

    def received(self, arguments: Json) -> Json:
        """Return the model's arguments with the tool's own names."""
        return as_object(_renamed(arguments, {new: old for old, new in self.aliases.items()}))


def _alias(key: str) -> str:
    if _PLAIN_KEY.fullmatch(key):
        return key
    readable = re.sub(r"[^A-Za-z0-9_.-]+", "_", key).strip("_") or "field"
    return f"{readable[:55]}_{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:8]}"


def _titled(schema: object, name: str) -> Json:
    """Keep the real name in the description, as it may be all that explains the property."""
    described = as_text(as_object(schema).get("description"))
    return as_object(schema) | {"description": f"{name}: {described}" if described else name}


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if names and isinstance(value, dict):
        return {names.get(key, key): _renamed(item, names) for key, item in value.items()}
    return [_renamed(item, names) for item in value] if isinstance(value, list) else value
