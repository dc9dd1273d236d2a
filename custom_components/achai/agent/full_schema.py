"""Checks a value against any JSON Schema. It is imported when a schema first needs it."""

from typing import Any

from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from .encoding import Json

_DRAFTS = (Draft202012Validator, Draft7Validator, Draft4Validator)


class FullSchema:
    """One tool's schema."""

    def __init__(self, schema: Json) -> None:
        # An empty registry, or a `$ref` in somebody's schema would be fetched from the network.
        self._validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())

    @staticmethod
    def newest_draft(schema: Json) -> str:
        """Return the `$schema` of the newest draft that it is valid under, or raise ValueError."""
        errors = []
        for draft in _DRAFTS:
            try:
                draft.check_schema(schema)
            except SchemaError as err:
                errors.append(err.message)
            else:
                return str(draft.META_SCHEMA["$schema"])
        raise ValueError(errors[0])

    @staticmethod
    def check_references(schema: Json, references: list[str]) -> None:
        """Raise ValueError unless each leads to a part of the schema."""
        resolver = Registry().with_resource("", DRAFT202012.create_resource(schema)).resolver()
        try:
            for reference in references:
                resolver.lookup(reference)
        except Unresolvable as err:
            raise ValueError(str(err)) from err

    def fault_in(self, value: Any) -> str:
        """Return where and why a value does not fit, or nothing if it does."""
        if (error := best_match(self._validator.iter_errors(value))) is None:
            return ""
        where = ".".join(map(str, error.absolute_path))
        return f"{where}: {error.message}" if where else str(error.message)

    def part_allows(self, part: Any, value: Any) -> bool:
        """Return whether a value fits a part of the schema."""
        return self._validator.evolve(schema=part).is_valid(value)
