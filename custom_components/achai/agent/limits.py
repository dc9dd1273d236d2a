"""What a read-only user, or a request that is limited to reading or to named tools, may call."""

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.core import valid_entity_id

from .phrasebook import ENGLISH
from .request import Request
from .tool import Plan, Tool, ToolError

SEARCH = "tools__search"

UNDO = "home__undo"

_LATER_PROMPT = "time__schedule_prompt"

_ANY_DEVICE = ("intent__HassTurnOn", "intent__HassTurnOff")


class OffLimitsError(ToolError):
    """A call is outside the limits of its request."""

    def __init__(self, request: Request, why: str, tool: str) -> None:
        speech = request.phrases.say(why, tool=tool)
        super().__init__(f"Refused: {ENGLISH.say(why, tool=tool)}", speech=speech)


def is_named(request: Request, name: str) -> bool:
    """Return whether the request's list has this tool or its namespace, or there is no list."""
    names = request.only_tools
    return names is None or any(name == n or name.startswith(f"{n}__") for n in names)


def objection(request: Request, tool: Tool) -> str | None:
    """Return why the tool may not be used, as a key of the phrasebooks."""
    if request.read_only and not tool.reads:
        return "request_read_only"
    if request.only_tools is None or (request.only_tools and tool.name == SEARCH):
        return None
    if tool.name == _LATER_PROMPT:
        return "outlasts_limit"
    return None if is_named(request, tool.name) else "not_among_tools"


def check_rights(request: Request, tool: Tool, plan: Plan) -> None:
    """Keep a read-only user to their own things, and to the entities that they may control."""
    caller = request.caller
    if tool.reads or plan.personal or not caller.read_only:
        return
    targets = [effect.target for effect in plan.effects] or [tool.name]
    if not all(valid_entity_id(id_) and caller.may(POLICY_CONTROL, id_) for id_ in targets):
        raise OffLimitsError(request, "no_rights", tool.name)


def check_plan(request: Request, tool: Tool, plan: Plan) -> None:
    """Refuse a named tool that would do the work of others. Wrapped calls are checked as calls."""
    if tool.name == UNDO and not all(is_named(request, name) for name in _ANY_DEVICE):
        for effect in plan.effects:
            if not is_named(request, domain := effect.target.partition(".")[0]):
                raise OffLimitsError(request, "not_among_tools", domain)
