"""Assist's device tools, resolved and run by us so that the gate knows their effects."""

from dataclasses import replace
from functools import cache

from ..agent.encoding import Json
from ..agent.request import Request
from ..agent.schema import object_schema, schema_of
from ..agent.tool import Plan, Tool, ToolContext, ToolError
from ..agent.toolbox import Offer
from ..home.catalog import Entity
from ..home.index import HomeIndex
from ..home.resolver import Resolver
from ..home.steps import Step, plan_steps
from ..home.target import SLOTS, read_target
from ..home.verbs import VERBS
from ..home.verbs.verb import OutOfRangeError, Verb
from .entity_actions import action_tool
from .live_context import live_context_tool


class DeviceTools:
    """A source of tools. Those for devices that the home lacks are not listed."""

    def __init__(self, index: HomeIndex) -> None:
        self._index = index
        self._verbs = [(verb.domains, _tool(index, verb)) for verb in VERBS.values()]
        self._others = [live_context_tool(index), action_tool(index)]

    async def __call__(self, request: Request) -> Offer:
        """Return the tools for this caller's view of the home."""
        catalog = self._index.view(request.caller).catalog
        if "tools" not in catalog.derived:
            tools = [
                tool if domains & catalog.in_domain.keys() else replace(tool, listed=False)
                for domains, tool in self._verbs
            ]
            catalog.derived["tools"] = Offer([*tools, *self._others])
        offer: Offer = catalog.derived["tools"]
        return offer


def _tool(index: HomeIndex, verb: Verb) -> Tool:
    own = schema_of(verb.step)

    async def plan(context: ToolContext, arguments: Json) -> Plan:
        request = context.request
        home = index.view(request.caller)
        values = {key: value for key, value in arguments.items() if key in own["properties"]}
        if verb.needs and not values:
            raise ToolError(f"Invalid arguments: {verb.needs} is required.")
        slots = {key: value for key, value in arguments.items() if key not in values}

        @cache
        def step_for(entity: Entity) -> Step | OutOfRangeError | None:
            try:
                return verb.step(home.state(entity), **values)
            except OutOfRangeError as err:
                return err

        resolver = Resolver(
            home,
            request.phrases,
            lambda e: bool(step_for(e)),
            verb.domains,
            verb.single,
            verb.active,
        )
        steps = []
        for entity in resolver.resolve(read_target(home, slots)):
            if isinstance(step := step_for(entity), OutOfRangeError):
                limits = {"low": f"{step.low:g}", "high": f"{step.high:g}"}
                speech = request.phrases.say("out_of_range", name=entity.name, **limits)
                raise ToolError(f"{entity.name}: {step}.", speech=speech)
            assert step
            steps.append((entity, step))
        return plan_steps(home, request, steps)

    schema = own | {"properties": SLOTS | own["properties"]}
    # One name is what models do best. A list is accepted too.
    shown = object_schema(
        {key: own["properties"].get(key, {"type": "string"}) for key in verb.shown},
        own.get("required", [verb.needs] if verb.needs else []),
    )
    return Tool(
        verb.name,
        verb.step.__doc__ or "",
        lambda: schema,
        plan,
        core=not verb.keywords,
        keywords=verb.keywords,
        shown=shown,
    )
