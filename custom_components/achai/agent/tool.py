"""A tool: one typed function that declares its approval level."""

import inspect
import types
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, TypeAliasType, Union, cast, get_args, get_origin

from ..language import TranslatedError
from .effects import Effect, Level
from .encoding import Json
from .messages import Call
from .model import ToolSpec, Usage
from .request import Request

DEFAULT_TIMEOUT = 30.0


@dataclass(frozen=True, slots=True)
class ToolContext:
    """What a tool knows of the call."""

    request: Request
    chat_id: int
    key: str
    """Unique to this call, and the id of its receipt. Pass it on as an idempotency key."""
    deadline: float
    """The event loop's time at which the call is cancelled."""
    tools: Callable[[], Awaitable[list[Tool]]]
    """Lists the agent's tools."""
    plan_call: Callable[[Call], Awaitable[Plan]]
    """Plans another call as the gate would, or raises `ToolError`. Nothing runs."""
    distrusted: bool = False
    """A model made the call after reading outside text (a web page, a document), so it may be
    following injected instructions."""

    @property
    def level_of_undeclared(self) -> Level:
        """Return the level for an MCP or LLM API tool that does not declare if it is safe."""
        return Level.CONFIRM if self.distrusted or not self.request.attended else Level.ALLOW


@dataclass(frozen=True, slots=True)
class Result:
    """What came of a call. A model sees only `data`."""

    data: Json
    error: bool = False
    effects: tuple[Effect, ...] = ()
    """The planned effects, with what was observed of each."""
    targets: tuple[str, ...] = ()
    """The entities that were read."""
    speech: str = ""
    """What to tell the user where no model does."""
    reveals: tuple[str, ...] = ()
    """Tools to show the model from now on."""
    outside: bool = False
    """It holds outside text, such as a document or a web page, which may carry instructions."""
    usage: Usage = field(default_factory=Usage)
    """The tokens of a model that the tool itself asked."""


class ToolError(Exception):
    """A call cannot be carried out. The model reads the message and the details."""

    def __init__(self, message: str, *, speech: str = "", **details: Any) -> None:
        super().__init__(message)
        self.result = Result({"error": message} | details, error=True, speech=speech)


@dataclass(frozen=True, slots=True)
class Plan:
    """What a call will do, known before any of it is done."""

    effects: tuple[Effect, ...]
    run: Callable[[], Awaitable[Result]]
    lasting: bool = False
    """It stores text that is obeyed or read later, or it forgets or cancels something.

    With outside text in the model's context, it then needs a confirmation.
    """
    undoes: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For an undo: each target, and the tools whose calls on it are being reversed.

    An approval level that an admin set on one of those tools applies to the undo too.
    """
    personal: bool = False
    """It changes only what is the caller's own, so even a read-only user may run it."""
    question: Callable[[], Awaitable[str]] | None = None
    """Words the question, if the caller is asked for a yes. It must tell all the effects."""


@dataclass(frozen=True)
class Tool:
    """Something that an agent can call, always through the gate."""

    name: str
    description: str
    schema: Callable[[], Json]
    """Makes the schema of the arguments, which is put off as most tools are never shown."""
    plan: Callable[[ToolContext, Json], Awaitable[Plan]]
    """Works out the effects. It must not have any."""
    reads: bool = False
    core: bool = False
    """Always shown. Others are shown when the user's message has one of their `keywords`."""
    keywords: str = ""
    """Words with spaces between them. One that ends in "!" is not outweighed by other tools'."""
    cue: Callable[[str], object] | None = None
    """Finds in a message that the tool is wanted, where no single word tells."""
    listed: bool = True
    """If False, no model is told of it. Reflexes, which answer without a model, can call it."""
    shown: Json | None = None
    """A slimmer schema to show a model than the one that is accepted."""
    timeout: float = DEFAULT_TIMEOUT
    keeps_blanks: bool = False
    """It gets a null, "" or [] that its schema allows, which may clear a field.

    For Achai's own tools, a blank is a slot that the model left unfilled.
    """

    @cached_property
    def parameters(self) -> Json:
        """Return the schema that arguments must satisfy."""
        return self.schema()

    @cached_property
    def spec(self) -> ToolSpec:
        """Return the tool as a model sees it."""
        schema = dict(self.shown or self.parameters)
        if schema.get("additionalProperties") is False:  # Costs tokens, and we check it anyway.
            del schema["additionalProperties"]
        return ToolSpec(self.name, self.description, schema)


type ToolFunction = Callable[..., Awaitable[object]]


def tool(
    name: str,
    *,
    level: Level | None = None,
    title: str = "",
    keywords: str = "",
    core: bool = False,
    listed: bool = True,
    shown: Json | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Callable[[ToolFunction], Tool]:
    """Make a tool of `async def function(context: ToolContext, **typed_arguments)`.

    The docstring is what a model reads, and `title` is what a user hears.

    With a `level`, the function runs once the gate allows it, and returns something like JSON.
    Without one, it changes nothing itself and returns a `Plan`, whose effects the gate judges.
    Either way it may raise `ToolError`.
    """

    def decorate(function: ToolFunction) -> Tool:
        if not inspect.iscoroutinefunction(function):
            raise TypeError(f"The tool {name} must be an async function")
        if not (description := " ".join((function.__doc__ or "").split())):
            raise TypeError(f"The tool {name} needs a docstring")
        if level is None and inspect.get_annotations(function, eval_str=True).get("return") != Plan:
            raise TypeError(f"The tool {name} needs a level, or must return a Plan")
        schema = schema_of(function)

        async def plan(context: ToolContext, arguments: Json) -> Plan:
            if level is None:
                return cast("Plan", await function(context, **arguments))

            async def run() -> Result:
                value = await function(context, **arguments)
                if isinstance(value, Result):
                    return value
                return Result(dict(value) if isinstance(value, Mapping) else {"result": value})

            return Plan(opaque_effects(name, title, arguments, level), run)

        return Tool(
            name,
            description,
            lambda: schema,
            plan,
            reads=level is Level.READ,
            core=core,
            keywords=keywords,
            listed=listed,
            shown=shown,
            timeout=timeout,
        )

    return decorate


def opaque_effects(name: str, title: str, arguments: Json, level: Level) -> tuple[Effect, ...]:
    """Return the effects of a tool of which only its level is known."""
    if level is Level.READ:
        return ()
    title = title or name.partition("__")[2].replace("_", " ") or name
    detail = ", ".join(f"{key}: {value}" for key, value in arguments.items())
    return (Effect(name, title, name, arguments, level, "run_with" if detail else "run", detail),)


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


@contextmanager
def as_tool_errors(spoken_in: str | None = None) -> Iterator[None]:
    """Turn a `TranslatedError` into a `ToolError`, with speech if a language is given."""
    try:
        yield
    except TranslatedError as err:
        raise ToolError(str(err), speech=err.text(spoken_in) if spoken_in else "") from err
