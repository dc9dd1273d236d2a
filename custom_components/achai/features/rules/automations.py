"""Turns a rule into the config of an ordinary automation, and finds it once HA has loaded it.

The client saves the config through HA's own API, as the automation editor does. The automation's
id names the rule, so the rule is retired whenever that automation loads, even after a crash.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from homeassistant.const import STATE_ON
from homeassistant.core import HomeAssistant
from homeassistant.helpers.template import is_template_string

from ...agent.effects import Effect
from ...agent.encoding import Json, plain
from ...agent.entities import REMOVED
from ...home.index import Home
from ...language import TranslatedError, translate
from ...language.text import shortened
from .planning import is_emergency
from .rule import Action, Begins, Finishes, HouseRule, Kept, Rule, Tell, entities_of
from .running.triggers import condition_config, trigger_config
from .service import Rules
from .wording import Wording, describe

TOPIC = "rules_offers"
_PREFIX = "achai_rule_"
_TEMPLATE_START = re.compile(r"\{(?=[{%#])")
_WAS_KNOWN = (
    "{{ trigger.from_state and trigger.from_state.state not in ['unavailable', 'unknown'] }}"
)
"""HA's numeric trigger fires when a sensor comes back past the limit. A rule does not."""


def automation_id(rule_id: str) -> str:
    """Return the id that a rule's automation has."""
    return _PREFIX + rule_id


async def retire_converted(rules: Rules) -> dict[str, str]:
    """Delete the rules whose automations are running, and return those entities by rule id."""
    running = {
        id_.removeprefix(_PREFIX): state.entity_id
        for state in rules.hass.states.async_all("automation")
        if state.state == STATE_ON and (id_ := str(state.attributes.get("id"))).startswith(_PREFIX)
    }
    if retired := [id_ for id_ in running if rules.get(id_)]:
        await rules.change(dict.fromkeys(retired))
    return running


def automation_config(home: Home, kept: Kept, language: str) -> Json:
    """Return an automation that does what the rule does, or raise an error that says why not."""
    rule = kept.rule
    if reason := _obstacle(home.hass, kept):
        raise TranslatedError(TOPIC, f"cannot_{reason}")
    assert isinstance(rule, Rule)
    triggers, conditions = trigger_config(rule), condition_config(rule.conditions)
    variants = [rule]
    if isinstance(rule.when, Begins):
        situation = rule.when.situation
        if situation.every:
            conditions = condition_config([situation]) + conditions
        elif any(isinstance(step, Tell) and not step.text for step in rule.then):
            # The message names the entity that set it off, so each gets a trigger of its own.
            singles = (replace(situation, entities=(id_,)) for id_ in situation.entities)
            variants = [replace(rule, when=replace(rule.when, situation=one)) for one in singles]
        if not situation.states:
            conditions.append({"condition": "template", "value_template": _WAS_KNOWN})
    actions = [list(_actions(home, kept, variant)) for variant in variants]
    if len(variants) > 1:
        triggers = [t | {"id": str(n)} for n, v in enumerate(variants) for t in trigger_config(v)]
        options = [
            {"conditions": [{"condition": "trigger", "id": str(n)}], "sequence": steps}
            for n, steps in enumerate(actions)
        ]
        actions = [[{"choose": options}]]
    config: Json = plain(
        {
            "alias": shortened(describe(home, rule, language), 200),
            "description": translate(TOPIC, "automation_description", language),
            "triggers": triggers,
            "conditions": conditions,
            "actions": actions[0],
            "mode": "queued",
        }
    )
    return config


def _obstacle(hass: HomeAssistant, kept: Kept) -> str:
    rule = kept.rule
    if isinstance(rule, HouseRule):
        return "house_rule"
    when = rule.when
    steps = [step for step in rule.then if isinstance(step, Action)]
    effects = [effect for step in steps for effect in step.effects]
    found = {
        "api": not {"config", "automation"} <= hass.config.components,
        "device_gone": any(id_.endswith(REMOVED) for id_ in entities_of(rule)),
        "paused": kept.paused,
        "ending": rule.once or rule.until is not None,
        "put_back": rule.seconds,
        "appliance": isinstance(when, Finishes),
        "all_lasting": isinstance(when, Begins)
        and when.seconds
        and when.situation.every
        and len(when.situation.entities) > 1,
        "relative": any(map(_depends_on_state, steps)),
        "action": not all(step.effects for step in steps)
        or not all(_is_plain_call(hass, effect) for effect in effects),
    }
    return next((reason for reason, applies in found.items() if applies), "")


def _depends_on_state(step: Action) -> bool:
    """Return whether its effects are only those of the moment at which it was kept."""
    return step.tool == "intent__HassToggle" or any(key.endswith("_step") for key in step.arguments)


def _is_plain_call(hass: HomeAssistant, effect: Effect) -> bool:
    domain, _, service = effect.action.partition(".")
    return bool(
        hass.services.has_service(domain, service)
        and hass.states.get(effect.target)
        and not _has_template(effect.data)
    )


def _has_template(value: object) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        return any(map(_has_template, value))
    return isinstance(value, str) and is_template_string(value)


def _actions(home: Home, kept: Kept, rule: Rule) -> Iterator[Json]:
    """One step that fails does not stop the others, as in a rule."""
    for step in rule.then:
        if isinstance(step, Tell):
            to = (
                {"area": step.area}
                if step.area
                else {"person": step.person or kept.owner or "household"}
            )
            # A word joiner is invisible, and keeps HA from reading the text as a template.
            text = _TEMPLATE_START.sub("{\u2060", step.text or _fact(home, rule, kept.language))
            data: Json = {"text": text, **to}
            watched = rule.when.situation.entities if isinstance(rule.when, Begins) else ()
            if any(is_emergency(home.hass.states.get(id_)) for id_ in watched):
                data["urgent"] = True
            calls: list[Json] = [{"action": "achai.tell", "data": data}]
        else:
            calls = [
                {"action": effect.action, "target": {"entity_id": effect.target}}
                | ({"data": effect.data} if effect.data else {})
                for effect in step.effects
            ]
        yield from (call | {"continue_on_error": True} for call in calls)


def _fact(home: Home, rule: Rule, language: str) -> str:
    """Say what has happened, without a reading that would be today's for ever."""
    if not isinstance(rule.when, Begins):
        return describe(home, rule, language)
    words, seconds = Wording(home, language), rule.when.seconds
    fact = words.situation(rule.when.situation, "lasted" if seconds else "now", seconds)
    return words.sentence(fact)
