"""Look at the home, a page at a time."""

from collections import Counter
from dataclasses import replace
from typing import Annotated

from ..agent.effects import Level
from ..agent.encoding import Json
from ..agent.schema import object_schema
from ..agent.tool import Result, Tool, ToolContext, ToolError, tool
from ..home.catalog import Entity
from ..home.describe import describe, label
from ..home.index import Home, HomeIndex
from ..home.resolver import lookup, nearest
from ..home.target import Target, read_target

PAGE_BYTES = 4500
_FEW = 3


def live_context_tool(index: HomeIndex) -> Tool:
    """Return `homeassistant__GetLiveContext`."""

    @tool("homeassistant__GetLiveContext", level=Level.READ, core=True)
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
        slots = {"name": name, "area": area, "floor": floor, "domain": domain}
        slots["device_class"] = device_class
        found = find(home, read_target(home, {key: v for key, v in slots.items() if v}))
        if state:
            found = [entity for entity in found if home.state(entity).state == state.casefold()]
        return _page(home, found, offset)

    shown = {key: {"type": "string"} for key in ("name", "area", "domain", "state")}
    return replace(get_live_context, shown=object_schema(shown, []))


def find(home: Home, target: Target) -> list[Entity]:
    """Return all that fits. Unlike acting, looking does not need a single reading."""
    catalog = home.catalog
    if unknown := target.unknown_areas + target.unknown_floors + target.unknown_kinds:
        domains = sorted(catalog.in_domain)
        hint = (
            " Such devices may not be exposed to Assist." if unknown == target.unknown_kinds else ""
        )
        message = f"{unknown[0][:80]} is no area, floor or domain here.{hint}"
        raise ToolError(message, domains=domains)
    if target.names:
        found = list(dict.fromkeys(e for name in target.names for e in lookup(catalog, name)))
    elif places := target.areas or target.floors:
        found = catalog.get(catalog.ids_in(places))
    else:
        found = catalog.get(catalog.entities)
    if target.areas or target.floors:
        found = [entity for entity in found if target.holds(entity)]
    if target.domains or target.classes:
        found = target.of_kind(found) or (found if target.names else [])
    if not found:
        near = nearest(catalog, " ".join(target.names), lambda _: True)
        raise ToolError(
            "Nothing was found. It may not exist, or may not be exposed to Assist.",
            near=[label(home, entity) for entity in near],
        )
    return found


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
