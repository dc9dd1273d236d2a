"""Keeps rules in a test house, and lets time pass there."""

from homeassistant.core import Context, ServiceCall
from pytest_homeassistant_custom_component.common import async_fire_time_changed

from custom_components.achai.features.base.actions import call_tool
from custom_components.achai.features.rules import RulesFeature
from custom_components.achai.features.rules.rule import Action, Begins, Rule, Situation, as_json
from tests.features.delivery.devices import settle

DOOR = "binary_sensor.door"


def on(*names):
    return Action("intent__HassTurnOn", {"name": list(names)})


def off(*names):
    return Action("intent__HassTurnOff", {"name": list(names)})


def when_open(*then, stays=0, **more):
    return Rule(when=Begins(Situation((DOOR,), ("on",)), stays), then=then, **more)


def rules_of(house):
    return house.entry.runtime_data.shared.get(RulesFeature)


async def call(house, user, tool, **arguments):
    """Call a tool as a reflex would: as `user`, by default the owner, or with False as nobody."""
    context = Context(user_id=None if user is False else (user or house.owner).id)
    fields = {"conversation_id": "rules"}
    made = ServiceCall(house.hass, "achai", "call_tool", fields, context, return_response=True)
    return await call_tool(house.entry.runtime_data.shared, made, tool, arguments)


async def propose(house, rule, user=None, **arguments):
    return await call(house, user, "rules__keep", rule=as_json(rule), **arguments)


async def agree(house, asked, user=None):
    """Give the yes that a response waits for: the caller's, or an admin's."""
    assert asked["status"] == "needs_approval", asked
    if asked["receipts"][0]["level"] == "admin":
        done = await house.act("approve", approval_id=asked["approval_id"])
    else:
        done = await house.act("ask", user, text="yes", conversation_id=asked["conversation_id"])
    assert done["receipts"][0]["status"] == "succeeded", done
    return done


async def keep(house, rule, user=None, **arguments):
    await agree(house, await propose(house, rule, user, **arguments), user)
    return arguments.get("replaces") or rules_of(house).all()[-1].id


async def report(house, entity_id, *states):
    """Have a sensor report these states, one after another."""
    for state in states:
        attributes = house.hass.states.get(entity_id).attributes
        house.hass.states.async_set(entity_id, state, attributes)
        await house.hass.async_block_till_done()


async def by_hand(house, entity_id, service, **data):
    domain, data = entity_id.partition(".")[0], data | {"entity_id": entity_id}
    await house.hass.services.async_call(domain, service, data, blocking=True, context=Context())
    await house.hass.async_block_till_done()


async def wait(house, freezer, minutes):
    freezer.tick(minutes * 60)
    async_fire_time_changed(house.hass)
    await house.hass.async_block_till_done()


async def told(house):
    """Return the messages that have reached people's chats."""
    await settle(house.hass)
    query = "SELECT text FROM messages WHERE role = 'assistant' AND request_id LIKE 'message:rule%'"
    query += " OR role = 'assistant' AND request_id LIKE 'message:put_back%'"
    return [text for (text,) in house.sql(query)]
