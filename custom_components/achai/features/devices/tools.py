"""The device tools: one for each verb, a lookup of live states, and one for any other action.

They have Assist's names, but Achai resolves and runs them itself, so that the gate knows their
effects beforehand.
"""

from collections import Counter
from dataclasses import replace
from functools import cache
from typing import Annotated, Any

import probatio
from homeassistant.core import HomeAssistant, Service, State
from homeassistant.helpers import config_validation as cv

from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.pacing import give_way, paced
from ...agent.request import Request
from ...agent.tool import Plan, Result, Tool, ToolContext, ToolError, object_schema, schema_of, tool
from ...agent.toolbox import Offer
from ...home.catalog import Entity
from ...home.describe import LOOK_UP, describe, is_in_state
from ...home.index import Home, HomeIndex
from ...home.resolver import Resolver, find
from ...home.steps import Step, plan_many_steps, spoken_name
from ...home.target import SLOTS, Target, read_target
from ...home.verbs import VERBS
from ...home.verbs.verb import OutOfRangeError, Verb, is_in
from ...language import keywords


class DeviceTools:
    """A tool source. Tools for devices that the home lacks are not shown to a model."""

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
    """Make a verb's tool, whose schema is the slots and the verb's own parameters."""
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
        target, steps = read_target(home, slots), []
        await give_way()  # It may have a thousand names.
        async for entity in paced(resolver.resolve(target)):
            if isinstance(step := step_for(entity), OutOfRangeError):
                limits = {"low": f"{step.low:g}", "high": f"{step.high:g}"}
                speech = request.phrases.say(
                    "out_of_range", name=spoken_name(home, entity), **limits
                )
                raise ToolError(f"{entity.name}: {step}.", speech=speech)
            assert step
            steps.append((entity, step))
        return await plan_many_steps(home, request, steps)

    schema = own | {"properties": SLOTS | own["properties"]}
    # One name is what models do best. A list is accepted too.
    shown = object_schema(
        {key: _without_limits(own["properties"].get(key, _TEXT)) for key in verb.shown},
        own.get("required", [verb.needs] if verb.needs else []),
    )
    return Tool(
        verb.name,
        verb.step.__doc__ or "",
        lambda: schema,
        plan,
        core=verb.core,
        keywords="" if verb.core else keywords("devices", verb.name),
        shown=shown,
    )


def _without_limits(schema: Json) -> Json:
    """Leave out the range of a percentage, which costs tokens and is checked anyway."""
    return {key: value for key, value in schema.items() if key not in ("minimum", "maximum")}


PAGE_BYTES = 4500
_FEW = 3


def live_context_tool(index: HomeIndex) -> Tool:
    """Return `homeassistant__GetLiveContext`."""
    shown = object_schema(dict.fromkeys(("name", "area", "domain", "state"), _TEXT), [])

    @tool(LOOK_UP, level=Level.READ, core=True, shown=shown)
    async def get_live_context(
        context: ToolContext,
        name: list[str] | None = None,
        area: list[str] | None = None,
        floor: list[str] | None = None,
        domain: list[str] | None = None,
        device_class: list[str] | None = None,
        state: str | None = None,
        offset: Annotated[int, {"minimum": 0}] = 0,
    ) -> Result:
        """Get the live state of devices and sensors. Filter to get fewer."""
        home = index.view(context.request.caller)
        found = find(home, _target(home, name, area, floor, domain, device_class))
        if state:
            found = [e for e in found if is_in_state(home.state(e), state.casefold())]
        return _page(home, found, offset)

    return get_live_context


def _page(home: Home, found: list[Entity], offset: int) -> Result:
    lines: list[str] = []
    size = 0
    for entity in found[offset:]:
        line = describe(home, entity, full=len(found) <= _FEW)
        if (size := size + len(line.encode()) + 3) > PAGE_BYTES and lines:
            break
        lines.append(line)
    end = offset + len(lines)
    data: Json = {"entities": lines}
    if left := found[end:]:
        data["left_out"] = dict(Counter(entity.domain for entity in left).most_common())
        data["note"] = f"{len(lines)} of {len(found)} shown. Filter, or pass offset={end}."
    return Result(
        data, targets=tuple(entity.id for entity in found[offset:end]) if not left else ()
    )


ANY_ACTION = "home__action"
_TARGET_KEYS = frozenset({*map(str, cv.ENTITY_SERVICE_FIELDS), "metadata"})
# These write files, or send the camera's picture elsewhere.
_NEVER = frozenset({"camera.snapshot", "camera.record", "camera.play_stream", "image.snapshot"})
_VERBS = {
    "lock": ("lock", is_in("locked")),
    "unlock": ("unlock", is_in("unlocked", "open")),
    "alarm_disarm": ("disarm", is_in("disarmed")),
    "press": ("press", None),
}
_STATE_KEYS = frozenset({"hvac_mode", "option", "value", "operation_mode"})
_TEXT = {"type": "string"}
_ACTION = _TEXT | {"description": "Such as select_option, set_value, set_preset_mode"}
_SHOWN = {"name": _TEXT, "action": _ACTION, "data": {"type": "object"}}

type _Slot = Annotated[list[str], {"maxItems": 5000}]


def action_tool(index: HomeIndex) -> Tool:
    """Return `home__action`, for whatever no verb does."""

    @tool(ANY_ACTION, core=True, shown=object_schema(_SHOWN, ["name", "action"]))
    async def run_action(
        context: ToolContext,
        *,
        name: _Slot,
        action: str,
        data: dict[str, Any] | None = None,
        area: _Slot | None = None,
        floor: _Slot | None = None,
        domain: _Slot | None = None,
        device_class: _Slot | None = None,
    ) -> Plan:
        """Run any other Home Assistant action of a device's own domain on it."""
        request, data = context.request, data or {}
        home = index.view(request.caller)
        own_domain, _, action = action.strip().rpartition(".")
        target = _target(
            home, name, area, floor, [own_domain] if own_domain else domain, device_class
        )
        resolver = Resolver(home, request.phrases, lambda _: True, _offering(home, action))
        _check_references(home, data)
        steps = [
            (e, _step(home.hass, home.state(e), action, data)) for e in resolver.resolve(target)
        ]
        return await plan_many_steps(home, request, steps)

    return run_action


def _target(home: Home, *slots: list[str] | None) -> Target:
    """Read the values of the `SLOTS`, given in their order."""
    return read_target(home, {key: value or () for key, value in zip(SLOTS, slots, strict=True)})


def _actions(hass: HomeAssistant, domain: str) -> dict[str, Service]:
    """Return the actions that work on one entity and on nothing else."""
    return {
        name: service
        for name, service in hass.services.async_services_for_domain(domain).items()
        if service.schema is not None
        and cv.is_entity_service_schema(service.schema)
        and service.supports_response.value != "only"
        and f"{domain}.{name}" not in _NEVER
    }


def _offering(home: Home, action: str) -> frozenset[str]:
    has_service = home.hass.services.has_service
    return frozenset(domain for domain in home.catalog.in_domain if has_service(domain, action))


def _step(hass: HomeAssistant, state: State, action: str, data: Json) -> Step:
    actions = _actions(hass, state.domain)
    if (service := actions.get(action)) is None:
        offered = {name: _fields(service.schema) for name, service in sorted(actions.items())}
        raise ToolError(f"{state.domain} has no action {action[:80]}.", actions=offered)
    try:
        assert service.schema is not None
        service.schema(data | {"entity_id": state.entity_id})
    except probatio.Invalid as err:
        raise ToolError(f"Invalid data: {err}"[:300], fields=_fields(service.schema)) from err
    if action.startswith(("set_", "select_")) and len(data) == 1:
        ((key, wanted),) = data.items()
        if key in _STATE_KEYS or key in state.attributes:
            return Step(action, "set", lambda now: _shows(now, key, wanted), data, str(wanted))
    if action in _VERBS and not data:
        return Step(action, *_VERBS[action])
    details = "".join(f", {key} {value}" for key, value in data.items())
    return Step(action, "action", None, data, action.replace("_", " ") + details)


def _shows(state: State, key: str, wanted: Any) -> bool:
    now = state.state if key in _STATE_KEYS else state.attributes.get(key)
    try:
        return abs(float(str(now)) - float(wanted)) < 1e-6
    except TypeError, ValueError:
        return str(now) == str(wanted)


def _check_references(home: Home, data: Any) -> None:
    """Refuse data that would reach beyond the named, exposed entities."""
    if isinstance(data, dict):
        if keys := data.keys() & (_TARGET_KEYS | {"code"}):
            raise ToolError(f"data may not hold {', '.join(sorted(keys))}. Give the device's name.")
        data = list(data.values())
    if isinstance(data, list):
        for item in data:
            _check_references(home, item)
    elif isinstance(data, str):
        for part in (part.strip().lower() for part in data.rpartition("/")[2].split(",")):
            if home.hass.states.get(part) and part not in home.catalog.entities:
                raise ToolError(f"{part} may not exist, or may not be exposed to Assist.")


def _fields(schema: Any) -> list[str]:
    if isinstance(schema, dict):
        return sorted({str(key) for key in schema} - _TARGET_KEYS - {"code"})
    parts = getattr(schema, "validators", None) or [getattr(schema, "schema", None)]
    return [field for part in parts if part is not None for field in _fields(part)]
