"""Checks a value against any JSON Schema. `planning.py` imports it when a schema needs it."""

from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry

from .encoding import Json


class FullSchema:
    """One tool's schema."""

    def __init__(self, schema: Json) -> None:
        # An empty registry, or a `$ref` in somebody's schema would be fetched from the network.
        self._validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())

    def fault_in(self, value: Any) -> str:
        """Return where and why a value does not fit, or nothing if it does."""
        if (error := best_match(self._validator.iter_errors(value))) is None:
            return ""
        where = ".".join(map(str, error.absolute_path))
        return f"{where}: {error.message}" if where else str(error.message)

    def part_allows(self, part: Any, value: Any) -> bool:
        """Return whether a value fits a part of the schema."""
        return self._validator.evolve(schema=part).is_valid(value)
