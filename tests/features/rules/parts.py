"""Short ways to write the parts of a rule."""

from custom_components.achai.agent.effects import Effect
from custom_components.achai.agent.request import Caller
from custom_components.achai.features.rules.rule import (
    Action,
    Begins,
    Period,
    Rule,
    Situation,
    Tell,
    TimeOfDay,
)


def is_(entities, states="", **more):
    return Situation(tuple(entities.split()), tuple(states.split()), **more)


def when(entities, states="", seconds=0, **more):
    return Begins(is_(entities, states, **more), seconds)


def between(after=None, before=None, days=""):
    return Period(after and TimeOfDay(after), before and TimeOfDay(before), tuple(days.split()))


def do(service, targets, value="", **data):
    verb = "set" if value else service.removesuffix("_cover")
    effects = (
        Effect(id_, "Old Name", f"{id_.partition('.')[0]}.{service}", data, verb=verb, value=value)
        for id_ in targets.split()
    )
    return Action("home__action", {}, tuple(effects))


def rule(trigger, *then, only=(), **more):
    trigger = TimeOfDay(trigger) if isinstance(trigger, str) else trigger
    return Rule(when=trigger, then=then or (Tell(),), conditions=tuple(only), **more)


def view(house, user=None):
    return house.entry.runtime_data.shared.index.view(Caller(user or house.owner))


def put(house, entity_id, name, state, **attributes):
    """Add an exposed entity that is only a state."""
    house.hass.states.async_set(entity_id, state, {"friendly_name": name} | attributes)
    house.expose(entity_id)
