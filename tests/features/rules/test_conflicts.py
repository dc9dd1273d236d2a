"""What a new rule sets off, repeats or fights, and the many pairs that get along."""

from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component

from custom_components.achai.agent.request import Caller
from custom_components.achai.features.base.messages import AskedAt
from custom_components.achai.features.rules.rehearsal.conflicts import conflicts
from custom_components.achai.features.rules.rule import HouseRule, Kept, TimeOfDay
from custom_components.achai.features.rules.wording import Wording

from .parts import between, do, is_, put, rule, view, when

WINDOW, LAMP, HEAT = "binary_sensor.window", "light.desk", "sensor.study"
OPENS, CLOSES = when(WINDOW, "on"), when(WINDOW, "off")
ON, OFF = do("turn_on", LAMP), do("turn_off", LAMP)
FAN_ON, FAN_OFF = do("turn_on", "fan.study"), do("turn_off", "fan.study")
PEOPLE = "person.ann person.bob"
NOBODY, SOMEBODY = is_(PEOPLE, "not_home", every=True), is_(PEOPLE, "home")
NIGHT, DAY = between("22:00", "06:00"), between("08:00", "18:00")
NO_LAMP_AT_NIGHT = HouseRule(entities=(LAMP,), forbids="on", conditions=(NIGHT,))
AT_MOST_23 = HouseRule(
    entities=("climate.lounge",), forbids="setting", setting="temperature", above=23
)
FIGHTS, SETS_OFF, SET_OFF = "It fights", "It can set off", "It can be set off"


def heat(degrees):
    return do("set_temperature", "climate.lounge", f"{degrees}°", temperature=degrees)


def kept(other, owner=None, **more):
    return Kept(id=str(id(other)), rule=other, origin=AskedAt(user_id=owner), language="en", **more)


async def said(house, new, *others, user=None):
    user = user or house.owner
    return " ".join(await conflicts(Wording(view(house, user), "en"), Caller(user), new, others))


def wrong(rows):
    """Return the rows whose words do not begin as expected, or that should have none."""
    return [
        (number, words)
        for number, (words, start) in enumerate(rows)
        if not words.startswith(start) or bool(words) != bool(start)
    ]


ALONE = [
    (rule(OPENS, ON), ""),
    (rule(when(LAMP, "on", 600), OFF), ""),
    (rule(when(LAMP, "on"), do("turn_on", LAMP, "50%", brightness_pct=50)), ""),
    (rule(when(LAMP, "on"), OFF), "It undoes at once"),
    (rule(when(LAMP, "off"), ON, seconds=300), "It can set itself off."),
    (
        rule(when(f"{LAMP} light.counter", "on"), do("turn_on", "light.counter")),
        "It can set itself",
    ),
]
PAIRS = [
    (rule(OPENS, ON), rule(CLOSES, OFF), ""),
    (rule(OPENS, ON), rule(OPENS, OFF), FIGHTS),
    (rule(OPENS, ON), rule(OPENS, FAN_OFF), ""),
    (rule(OPENS, ON), rule(OPENS, ON), "It is the same as the rule “when the Kitchen Window"),
    (rule(OPENS, ON), rule(when(WINDOW, "on", 600), OFF), ""),
    (rule(OPENS, ON, only=[NIGHT]), rule(OPENS, OFF, only=[DAY]), ""),
    (rule(OPENS, ON, only=[NIGHT]), rule(OPENS, OFF, only=[between("05:00", "07:00")]), FIGHTS),
    (rule(OPENS, ON, only=[NOBODY]), rule(OPENS, OFF, only=[SOMEBODY]), ""),
    (
        rule(OPENS, ON, only=[is_("person.ann", "not_home")]),
        rule(OPENS, OFF, only=[SOMEBODY]),
        FIGHTS,
    ),
    (rule("07:00", heat(22)), rule("07:00", heat(19)), FIGHTS),
    (rule("07:00", heat(22)), rule("22:00", heat(19)), ""),
    (
        rule("07:00", heat(22), only=[between(days="mon tue")]),
        rule("07:00", heat(19), only=[between(days="sat sun")]),
        "",
    ),
    (rule(when(HEAT, above=25), FAN_ON), rule(when(HEAT, below=23), FAN_OFF), ""),
    (rule(when(HEAT, above=25), FAN_ON), rule(when(HEAT, below=25), FAN_OFF), ""),
    (rule(when(HEAT, above=25), FAN_ON), rule(when(HEAT, above=35), FAN_OFF), ""),
    (rule(when(HEAT, above=23), FAN_ON), rule(when(HEAT, below=25), FAN_OFF), FIGHTS),
    (rule(OPENS, ON), rule(when(LAMP, "on"), FAN_ON), SETS_OFF),
    (rule(OPENS, OFF), rule(when(LAMP, "on"), FAN_ON), ""),
    (rule(OPENS, ON, seconds=60), rule(when(LAMP, "off"), FAN_ON), SETS_OFF),
    (rule("12:00", ON), rule(when(LAMP, "on"), FAN_ON, only=[NIGHT]), ""),
    (rule(when(LAMP, "on"), FAN_ON), rule(OPENS, ON), SET_OFF),
    (rule(OPENS, ON), rule(when(LAMP, "on"), OFF), FIGHTS),
    (rule(OPENS, ON), rule(when(LAMP, "on", 600), OFF), SETS_OFF),
    (rule(when(LAMP, "off", 60), ON), rule(when(LAMP, "on", 60), OFF), "It and the rule"),
    (rule(OPENS, do("turn_on", "light.all")), rule(OPENS, OFF), FIGHTS),
    (rule(OPENS, ON), NO_LAMP_AT_NIGHT, "It can be refused by the house rule “never turn on"),
    (rule("12:00", ON), NO_LAMP_AT_NIGHT, ""),
    (rule(OPENS, OFF), NO_LAMP_AT_NIGHT, ""),
    (rule("07:00", heat(22)), AT_MOST_23, ""),
    (AT_MOST_23, rule("07:00", heat(25)), "It can block the rule"),
    (AT_MOST_23, AT_MOST_23, "It is the same as the house rule"),
]


async def test_rules_among_themselves(house, member):
    put(house, "light.all", "All Lights", "on")
    house.hass.states.async_set("light.all", "on", {"entity_id": [LAMP, "light.counter"]})

    assert not wrong([(await said(house, new), start) for new, start in ALONE])
    assert not wrong([(await said(house, new, kept(old)), start) for new, old, start in PAIRS])
    assert not await said(house, rule(OPENS, ON), kept(rule(OPENS, OFF), paused=True))

    # Of another person's rules, a member learns only that one is in the way.
    theirs = [rule(OPENS, OFF), rule(OPENS, ON), rule(when(LAMP, "on"))]
    assert await said(house, rule(OPENS, ON), *(kept(r, "other") for r in theirs), user=member) == (
        "It fights somebody else's rule over the Desk Lamp."
    )


def call(action, entity_id=LAMP, **data):
    return {"action": action, "target": {"entity_id": entity_id}, "data": data}


async def test_automations(house):
    hass = house.hass
    opens = {"trigger": "state", "entity_id": WINDOW, "to": "on"}
    off, on = call("light.turn_off"), call("light.turn_on")
    by_trigger = {
        "triggers": [opens | {"id": "a"}, opens | {"to": "off", "id": "b"}],
        "actions": {"if": [{"condition": "trigger", "id": "a"}], "then": [on], "else": [off]},
    }
    by_day = {"condition": "time", "after": "08:00:00", "before": "18:00:00"}
    registry_id = er.async_get(hass).async_get(WINDOW).id
    at_seven = {"trigger": "time", "at": "07:00:00"}
    too_warm = call("climate.set_temperature", "climate.lounge", temperature=25)
    rows = [
        (
            {"triggers": opens, "actions": off},
            rule(OPENS, ON),
            "It fights the automation “A0” over",
        ),
        ({"triggers": opens, "actions": off}, rule(CLOSES, ON), ""),
        ({"triggers": opens | {"entity_id": registry_id}, "actions": off}, rule(OPENS, ON), FIGHTS),
        ({"triggers": opens, "actions": [on, {"delay": 60}, off]}, rule(OPENS, ON), ""),
        ({"triggers": opens, "actions": [on, {"delay": 60}, off]}, rule(OPENS, OFF), FIGHTS),
        (by_trigger, rule(OPENS, ON), ""),
        (by_trigger, rule(CLOSES, ON), FIGHTS),
        (
            {"triggers": opens, "conditions": by_day, "actions": off},
            rule(OPENS, ON, only=[NIGHT]),
            "",
        ),
        (
            {
                "triggers": {
                    "trigger": "window.opened",
                    "target": {"area_id": house.areas["kitchen"]},
                }
            }
            | {"actions": off},
            rule(OPENS, ON),
            FIGHTS,
        ),
        (
            {"trigger": {"platform": "sun", "event": "sunset", "offset": "-00:30"}, "action": off},
            rule(TimeOfDay("sunset", -1800), ON),
            FIGHTS,
        ),
        ({"triggers": at_seven, "actions": too_warm}, rule("07:00", heat(22)), FIGHTS),
        ({"triggers": at_seven, "actions": too_warm}, AT_MOST_23, "It can't stop the automation"),
        ({"triggers": at_seven, "actions": on}, rule(when(LAMP, "on")), SET_OFF),
        ({"triggers": opens | {"entity_id": LAMP}, "actions": too_warm}, rule(OPENS, ON), SETS_OFF),
        (
            {"triggers": {"trigger": "template", "value_template": "{{ 1 > 2 }}"}, "actions": off},
            rule(OPENS, ON),
            "",
        ),
    ]
    configs = [c | {"alias": f"A{n}", "initial_state": False} for n, (c, _, _) in enumerate(rows)]
    assert await async_setup_component(hass, "automation", {"automation": configs})

    found = []
    for number, (_, new, start) in enumerate(rows):
        target = {"entity_id": f"automation.a{number}"}
        await hass.services.async_call("automation", "turn_on", target, blocking=True)
        assert house.state(target["entity_id"]) == "on"
        found.append((await said(house, new), start))
        await hass.services.async_call("automation", "turn_off", target, blocking=True)

    assert not wrong(found)
