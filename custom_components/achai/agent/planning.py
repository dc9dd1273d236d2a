"""The gate's first half: check a call and work out its effects. Nothing runs here."""

import asyncio
import json
import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from homeassistant.exceptions import HomeAssistantError

from ..imported import Imported
from ..language.loading import async_load
from .codes import has_code
from .encoding import Json
from .messages import Call
from .references import linked
from .storage import StoreError
from .tool import Plan, Tool, ToolContext, ToolError
from .toolbox import OffLimitsError, check_plan, check_rights, why_off_limits
from .turn import Turn

if TYPE_CHECKING:
    from .full_schema import FullSchema

_LOGGER = logging.getLogger(__name__)

MAX_CALLS_PER_TURN = 100
_ENDS_OF_ERROR = 150
_PLAIN_OBJECT = frozenset({"properties", "required", "additionalProperties"})
_TARGET_KEYS = frozenset({"entity_id", "todo_list", "names"})
_NOTES = frozenset({"type", "description", "default"})
FULL_SCHEMA: Imported[type[FullSchema]] = Imported(__package__, schema="full_schema.FullSchema")
"""jsonschema takes 2 MB, and everyday commands do without it."""


async def plan_call(turn: Turn, call: Call, key: str = "") -> tuple[Tool, Json, Plan]:
    """Validate a call and work out its effects, or raise `ToolError`. Nothing runs."""
    if len(turn.calls.results) >= MAX_CALLS_PER_TURN:
        raise ToolError(f"A turn may make {MAX_CALLS_PER_TURN} calls. This one did not run.")
    if (tool := await turn.toolbox.find(call.tool)) is None:
        raise ToolError(f"There is no tool {call.tool[:80]}. Find one with tools__search.")
    if why := why_off_limits(turn.request, tool):
        raise OffLimitsError(turn.request, why, tool.name)
    if call.broken:
        raise ToolError("The arguments were not a whole JSON object, so nothing ran.")
    if has_code(call.arguments):
        speech = turn.request.phrases.say("no_codes")
        raise ToolError("Lock and alarm codes are not accepted. Do not ask for one.", speech=speech)
    deadline = asyncio.get_running_loop().time() + tool.timeout

    wraps = False

    async def plan_of(other: Call) -> Plan:
        nonlocal wraps
        wraps = True
        return (await plan_call(turn, other, key))[2]

    context = ToolContext(
        turn.request, turn.chat.id, key, deadline, turn.toolbox.listed, plan_of, turn.distrusted
    )
    try:
        arguments = await validate(call.arguments, tool.parameters, keep_blanks=tool.keeps_blanks)
        await async_load(turn.request.language, arguments)
        plan = await tool.plan(context, arguments)
        check_rights(turn.request, tool, plan)
        if turn.request.limits.tools is not None:
            check_plan(turn.request, tool, plan)
        return tool, arguments, turn.policy.apply(tool, arguments, plan, wraps=wraps)
    except InvalidArgumentsError as err:
        raise ToolError(f"Invalid arguments: {err}", parameters=tool.spec.parameters) from err
    except ToolError:
        raise
    except Exception as err:
        raise tool_error(tool, err) from err


def tool_error(tool: Tool, err: Exception) -> ToolError:
    """Return what a model is told of an exception that a tool let out."""
    if isinstance(err, TimeoutError):
        return ToolError(f"{tool.name} gave no result in time. It may have run: do not repeat it.")
    if isinstance(err, HomeAssistantError):
        return ToolError(str(err) or type(err).__name__)
    if isinstance(err, StoreError):
        return ToolError(f"Not done. The disk may be full or read-only: {err}")
    _LOGGER.error("The tool %s failed", tool.name, exc_info=err)
    return ToolError(f"{tool.name} failed with {type(err).__name__}.")


_PARSED: dict[str, tuple[type, ...]] = {
    "integer": (int, float),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class InvalidArgumentsError(ValueError):
    """The arguments do not fit the tool's schema."""


async def validate(arguments: Json, schema: Json, *, keep_blanks: bool = False) -> Json:
    """Return the arguments with unambiguous slips mended, or raise an error that says why not."""
    is_text = all(isinstance(value, str) and value.strip() for value in arguments.values())
    if is_text and _fits_simple_schema(arguments, schema):  # There is nothing to mend.
        return dict(arguments)
    if keep_blanks:
        await FULL_SCHEMA.load("schema")
    tidied: Json = _Mender(schema, keep_blanks).tidy(arguments, linked(schema))
    if _fits_simple_schema(tidied, schema):
        return tidied
    await FULL_SCHEMA.load("schema")
    if message := FULL_SCHEMA["schema"](schema).fault_in(tidied):
        if len(message) > 2 * _ENDS_OF_ERROR:  # Cut the middle: the cause follows the value.
            message = f"{message[:_ENDS_OF_ERROR]}…{message[-_ENDS_OF_ERROR:]}"
        raise InvalidArgumentsError(message)
    return tidied


def _fits_simple_schema(value: Any, schema: Any) -> bool:
    """Accept everyday values at a tenth of a validator's cost. False means unsure."""
    if not isinstance(schema, dict):
        return False
    kind, keys = schema.get("type"), schema.keys() - _NOTES
    if kind is None and keys == {"anyOf"}:
        return any(_fits_simple_schema(value, option) for option in schema["anyOf"])
    if kind == "string" and isinstance(value, str) and keys <= {"enum", "minLength", "maxLength"}:
        is_listed = "enum" not in schema or value in schema["enum"]
        return is_listed and _is_within(len(value), schema, "minLength", "maxLength")
    if kind in ("integer", "number") and keys <= {"minimum", "maximum"}:
        is_number = type(value) is int or (kind == "number" and type(value) is float)
        return is_number and _is_within(value, schema, "minimum", "maximum")
    if kind == "array" and isinstance(value, list) and keys <= {"items", "minItems", "maxItems"}:
        return _is_within(len(value), schema, "minItems", "maxItems") and all(
            _fits_simple_schema(item, schema.get("items")) for item in value
        )
    if kind == "object" and isinstance(value, dict) and keys <= _PLAIN_OBJECT:
        properties = schema.get("properties", {})
        return all(key in value for key in schema.get("required", ())) and all(
            _fits_simple_schema(item, properties.get(key)) for key, item in value.items()
        )
    return kind == "boolean" and isinstance(value, bool) and not keys


def _is_within(number: float, schema: Json, least: str, most: str) -> bool:
    return bool(schema.get(least, number) <= number <= schema.get(most, number))


@dataclass(frozen=True, slots=True)
class _Mender:
    """Mends the slips in one call's arguments, and drops the blanks that are no value."""

    root: Json
    keep_blanks: bool

    def tidy(self, value: Any, schema: Any) -> Any:
        """Return a value as its part of the schema wants it, where that is unambiguous."""
        if not isinstance(schema, dict):
            return value
        if self.keep_blanks and is_blank(value) and self._allows(value, schema):
            return value
        if value is not None and (only := _without_null(schema)):
            return self.tidy(value, only)
        kind = schema.get("type")
        if isinstance(value, str) and schema.get("description") == "Kelvin":
            value = value.rstrip("Kk °")
        if isinstance(value, str) and {"integer", "number"} & _kinds_of_union(schema):
            return _parse(value, "number")
        if isinstance(value, str) and isinstance(kind, str) and kind in _PARSED:
            value = _parse(value, kind)
        if kind == "array" and value is not None:
            items = value if isinstance(value, list) else [value]
            return [self.tidy(item, schema.get("items")) for item in items]
        if kind == "object" and isinstance(value, dict):
            return self._tidy_object(value, schema)
        if isinstance(value, list) and len(value) == 1 and kind in ("string", "number", "integer"):
            return self.tidy(value[0], schema)
        return _tidy_scalar(value, kind, schema.get("enum", ()))

    def _tidy_object(self, value: Json, schema: Json) -> Json:
        others = schema.get("additionalProperties", True)
        if "properties" not in schema and others is not False:
            # Free-form data, in which a blank is a value and not a slot left unfilled.
            return value
        properties, required = schema.get("properties", {}), schema.get("required", ())
        if others is False:
            value = {_meant_key(key, value, properties): item for key, item in value.items()}
        return {
            key: self.tidy(item, properties.get(key))
            for key, item in value.items()
            if key in required
            or not is_blank(item)
            or (self.keep_blanks and self._allows(item, properties.get(key, others)))
        }

    def _allows(self, value: Any, schema: Any) -> bool:
        return FULL_SCHEMA["schema"](self.root).part_allows(schema, value)


def _meant_key(key: str, given: Json, properties: Json) -> str:
    """Take "areas" for "area", and HA's other names for a target for "name"."""
    meant = "name" if key in _TARGET_KEYS else key.removesuffix("s")
    rivals = _TARGET_KEYS & given.keys() - {key} if key in _TARGET_KEYS else ()
    is_free = meant in properties and meant not in given and not rivals
    return meant if is_free and key not in properties else key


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


def _without_null(schema: Json) -> Json | None:
    """Return the other alternative of a schema that takes either that or null."""
    match schema.get("anyOf"):
        case [dict(only), {"type": "null"}] | [{"type": "null"}, dict(only)]:
            return None if "anyOf" in only else only
    return None


def _kinds_of_union(schema: Json) -> set[str]:
    """Return the types of an `anyOf`, unless it takes any text as it is."""
    options = [option for option in schema.get("anyOf", ()) if isinstance(option, dict)]
    if any(o.get("type", "string") == "string" and "enum" not in o for o in options):
        return set()
    return {str(option.get("type")) for option in options}


def is_blank(value: Any) -> bool:
    """Return whether a value is null, an empty list, or a text with nothing in it."""
    return value is None or value == [] or (isinstance(value, str) and not value.strip())
