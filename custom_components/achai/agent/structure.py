"""Structured answers: once the model has used its tools, ask it for JSON and validate that."""

import json
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import override

import probatio

from .answer import Break, Event, reply_of
from .context import Window
from .encoding import Json, encode, plain
from .messages import UserMessage
from .model import Completion, Prompt, ToolSpec
from .planning import InvalidArgumentsError, validate
from .request import Structure
from .turn import Turn

_TRIES = 2
_CUT = "it was cut off at the limit on its length, so it must be shorter"
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class DataWindow(Window):
    """Shows tools until it is `constrained`, as few servers take both at once."""

    constrained = False

    @override
    def _specs(self) -> list[ToolSpec]:
        return [] if self.constrained else super()._specs()

    @override
    def _prompt(self) -> Prompt:
        structure = self._turn.request.structure if self.constrained else None
        return replace(super()._prompt(), structure=structure.schema if structure else None)


def schema_instruction(structure: Structure) -> str:
    """State the schema, since some servers ignore the constraint."""
    schema = encode(structure.schema)
    return f"Your final answer is one JSON object and nothing else. Its schema: {schema}"


async def fill(turn: Turn, window: DataWindow) -> AsyncGenerator[Event]:
    """Set the turn's data, from the reply that it has if that fits, or else by asking."""
    window.constrained = True
    fault = await _parse_reply(turn) if len(turn.messages) > 1 else ""
    for _ in range(_TRIES):
        if fault is None:
            return
        if fault:
            note = f"That answer cannot be used: {fault}. Give it again, as the JSON object alone."
            turn.messages.append(UserMessage("", notes=note))
            yield Break()
        cut = False
        async with aclosing(window.think()) as stream:
            async for event in stream:
                if isinstance(event, Completion):
                    turn.usage += event.usage
                    cut = event.cut
                    turn.messages.append(replace(event.message, calls=()))  # It was shown no tool.
                else:
                    yield event
        fault = (
            _CUT if cut else await _parse_reply(turn)
        )  # A server may close the JSON that it cut.
    if fault is not None:
        turn.messages.pop()  # What does not fit is not the reply.
        turn.failure = "cut_short" if fault == _CUT else "bad_data"


async def _parse_reply(turn: Turn) -> str | None:
    """Keep the reply as data, or return what is wrong with it."""
    assert turn.request.structure
    try:
        turn.data = await read_data(reply_of(turn), turn.request.structure)
    except (InvalidArgumentsError, probatio.Invalid) as err:
        return str(err)[:400] or "it does not fit the schema"
    except RecursionError:
        return "it is nested too deeply"
    return None


async def read_data(text: str, structure: Structure) -> Json:
    """Return the object in a reply, or raise an error that says what to change."""
    if not text.startswith("{") and (fenced := _FENCED.search(text)):
        text = fenced[1]
    try:
        found = json.loads(text, strict=False)
    except ValueError as err:
        raise InvalidArgumentsError(f"it is not JSON ({err})") from None
    if not isinstance(found, dict):
        raise InvalidArgumentsError("it is not a JSON object")
    schema = structure.schema
    # In a call an empty list is a slot left unfilled. Here it is an answer.
    fields = schema.get("properties", {})
    empty = [k for k, v in found.items() if v == [] and fields.get(k, {}).get("type") == "array"]
    required = list(dict.fromkeys([*schema.get("required", ()), *empty]))
    data: Json = plain(await validate(found, schema | {"required": required}))
    structure.check(data)
    return data
