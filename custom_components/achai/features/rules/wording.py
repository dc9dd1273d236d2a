"""Puts a rule into plain words, from `language/<code>/rules.toml`.

A wrong reading must be heard in them, so every part of the rule is said. Names come from the
listener's view of the home, and an entity outside it is not named.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from homeassistant.const import WEEKDAYS
from homeassistant.core import State
from homeassistant.helpers import area_registry as ar
from homeassistant.util import dt as dt_util

from ...agent.effects import Effect, Level
from ...agent.encoding import Json
from ...agent.entities import REMOVED
from ...agent.phrasebook import Phrasebook, phrasebook_in
from ...home.catalog import Role
from ...home.describe import formatted_state
from ...home.index import Home
from ...home.verbs.power import toggle
from ...language import table
from ...language.text import one_line
from ...reflex.answers import Answers
from ...reflex.days import say_clock, say_day, say_duration
from ..base.presence import person_of
from .rule import (
    Action,
    Begins,
    Condition,
    Finishes,
    HouseRule,
    Period,
    Rule,
    Situation,
    Tell,
    TimeOfDay,
)
from .running.triggers import holds, may_watch

_MOST_NAMES = 4
_TITLED = ("automation.", "scene.", "script.")
_NEVER_PROPER = ("binary_sensor", "sensor", "weather")
_OPENS = ("open", "closed")
# The states that a binary sensor's on and off stand for. Other classes have entries of their own.
_BINARY = {
    **dict.fromkeys(("door", "garage_door", "opening", "window"), _OPENS),
    **{
        kind: (f"{kind}.on", "clear")
        for kind in ("carbon_monoxide", "gas", "problem", "smoke", "sound", "vibration")
    },
    **dict.fromkeys(("safety", "tamper"), ("problem.on", "clear")),
    "lock": ("unlocked", "locked"),
    "presence": ("occupancy.on", "occupancy.off"),
}
_CONTACTS = (Role.DOOR_CONTACT, Role.WINDOW_CONTACT, Role.CONTACT, Role.DEVICE_CONTACT)
# Beside the first state, the others go without saying.
_IMPLIED = {
    "on": {"playing", "paused", "idle", "buffering"},
    "off": {"standby"},
    "playing": {"buffering"},
    "unlocked": {"open", "opening", "unlocking"},
    "open": {"opening", "closing"},
    "closed": {"closing"},
    "unavailable": {"unknown"},
    "rainy": {"pouring", "lightning-rainy", "snowy-rainy"},
    "snowy": {"snowy-rainy"},
}
# For an attribute: its key under [numbers], and what makes a percentage of it.
_PERCENTAGES = {
    "brightness": ("brightness", 100 / 255),
    "volume_level": ("volume", 100),
    "current_position": ("position", 1),
    "percentage": ("speed", 1),
    **{key: (key, 1) for key in ("humidity", "current_humidity", "battery_level")},
}
_STEPPED = {"percentage_step": "speed"}
_DAY_GROUPS = {"all": WEEKDAYS, "weekdays": WEEKDAYS[:5], "weekends": WEEKDAYS[5:]}


def describe(home: Home, rule: Rule | HouseRule, language: str) -> str:
    """Return the rule as one sentence."""
    words = Wording(home, language)
    return words.sentence(words.rule(rule))


def happened(home: Home, rule: Rule, entity_id: str, language: str) -> str:
    """Return what has just set a rule off. `entity_id` is the entity that did, if one did."""
    words = Wording(home, language)
    match rule.when:
        case Finishes(sensor):
            return words.line("when.finished", name=words.name(sensor, bare=True))
        case Begins(situation, seconds):
            if entity_id in situation.entities and not situation.every:
                situation = replace(situation, entities=(entity_id,))
            fact = words.situation(situation, "lasted" if seconds else "now", seconds)
            if value := words.reading(situation):
                fact = words.say("clauses.reading", fact=fact, value=value)
            return words.sentence(fact)
    # "At ten, tell me if a door is unlocked" is about the door.
    facts: list[str] = []
    for each in (c for c in rule.conditions if isinstance(c, Situation)):
        found = tuple(id_ for id_ in each.entities if holds(each, home.hass.states.get(id_)))
        parts = [each] if each.every or not found else [replace(each, entities=(i,)) for i in found]
        facts += (words.sentence(words.situation(part, "now")) for part in parts)
    time = words.say("when.it_is_time", clock=words.clock(dt_util.now()))
    return words.phrases.sentences(facts) or time


@dataclass(frozen=True, slots=True)
class Wording:
    """The parts of a rule, for one listener."""

    home: Home
    language: str
    speaker: str = ""
    """The person who has just said the rule, and is "I" in it."""

    @property
    def phrases(self) -> Phrasebook:
        """Return the language's fixed replies."""
        return phrasebook_in(self.language)

    def say(self, key: str, /, **values: object) -> str:
        """Fill in the text at "key" or "table.key"."""
        section, _, last = key.rpartition(".")
        return str(self._table(section)[last].format(**values))

    def line(self, key: str, /, **values: object) -> str:
        """Fill in a text that is a whole sentence."""
        text = self.say(key, **values)
        return text[:1].upper() + text[1:]

    def sentence(self, clause: str) -> str:
        """Make a sentence of a clause."""
        return self.line("sentence", rule=clause)

    def clock(self, at: datetime) -> str:
        """Return "6:40 pm"."""
        return say_clock(at.time(), self.language)

    def moment(self, timestamp: float, *, bare: bool = False) -> str:
        """Return "yesterday at 6:40 pm". A `bare` date has no "on"."""
        at = _local(timestamp)
        day = say_day(at.date(), dt_util.now().date(), self.language, bare=bare)
        return self.say("moment", day=day, clock=self.clock(at))

    def name(self, entity_id: str, *, bare: bool = False) -> str:
        """Return an entity's name. A `bare` one is that of the thing that a sensor is on."""
        if entity := self.home.catalog.entities.get(entity_id):
            if entity_id.startswith(_TITLED):
                return entity.spoken
            name = Answers(self.home, self.phrases).name(entity, bare=bare)
            return self.phrases.named(name, common=entity.domain in _NEVER_PROPER)
        # Anybody may send a message to a person, so their names are no secret.
        state = self.home.hass.states.get(entity_id)
        if state and (state.domain == "person" or self._may_see(entity_id)):
            return self.phrases.named(one_line(state.name), common=state.domain in _NEVER_PROPER)
        return self.say("gone" if entity_id.endswith(REMOVED) else "hidden")

    def rule(self, rule: Rule | HouseRule) -> str:
        """Return the whole rule, with no full stop."""
        text = self._rule(rule) if isinstance(rule, Rule) else self._house_rule(rule)
        if rule.until is None:
            return text
        last = _local(rule.until) - timedelta(minutes=1)
        if (last.hour, last.minute) >= (23, 58):
            day = say_day(last.date(), dt_util.now().date(), self.language, bare=True)
            return self.say("until_end_of", rule=text, day=day)
        return self.say("until", rule=text, moment=self.moment(rule.until, bare=True))

    def _table(self, section: str = "") -> Json:
        whole = table(self.language, "rules")
        found: Json = whole[section] if section else whole
        return found

    def _state(self, entity_id: str) -> State:
        """Return the state, with no attributes if the listener may not see it."""
        state = self.home.hass.states.get(entity_id) if self._may_see(entity_id) else None
        return state or State(entity_id.removesuffix(REMOVED), "unavailable")

    def _may_see(self, entity_id: str) -> bool:
        return may_watch(self.home, self.home.caller, entity_id)

    def _either(self, items: Iterable[str]) -> str:
        *first, last = dict.fromkeys(items)
        comma = self.phrases.data["joints"]["comma"]
        return self.say("or").join(filter(None, (comma.join(first), last)))

    def _names(self, entity_ids: Sequence[str], *, every: bool) -> str:
        names = list(dict.fromkeys(map(self.name, entity_ids)))
        if len(names) > _MOST_NAMES:
            rest = len(names) - _MOST_NAMES + 1
            names[-rest:] = [self.say("all_others" if every else "any_other", count=rest)]
        return self.phrases.join(names) if every else self._either(names)

    def _rule(self, rule: Rule) -> str:
        conditions, once = list(rule.conditions), "_once" * rule.once
        match rule.when:
            case TimeOfDay():
                only_days = (c for c in conditions if isinstance(c, Period) and c == _days_of(c))
                if days := None if rule.once else next(only_days, None):
                    conditions.remove(days)
                time = self._time(rule.when, "at")
                when = self.say(f"when.time{once}", time=time, days=self._days(days or Period()))
            case Finishes(sensor):
                event = self.say("when.finishes", name=self.name(sensor, bare=True))
                when = self.say(f"when.event{once}", event=event)
            case Begins(situation, seconds):
                event = self.situation(situation, "lasts" if seconds else "begins", seconds)
                when = self.say(f"when.event{once}", event=event)
        text = self.say("rule", when=when, actions=self._actions(rule))
        if not conditions:
            return text
        return self.say("only", rule=text, conditions=self._conditions(conditions))

    def _actions(self, rule: Rule) -> str:
        actions = [step for step in rule.then if isinstance(step, Action)]
        parts = [self.say("then.run", tool=a.tool) for a in actions if not a.effects]
        changes = [(action, self._change(action)) for action in actions if action.effects]
        if changes:
            effects = [e for action, change in changes if not change for e in action.effects]
            fixed = self.phrases.intention(self._named(effects)) if effects else ""
            said = [text for text in (fixed, *(change for _, change in changes)) if text]
            done = self.phrases.join(said, "then")
            if rule.seconds:
                duration = say_duration(rule.seconds, self.language)
                done = self.say("then.for", actions=done, duration=duration)
            parts.insert(0, done)
        parts += (self._tell(step) for step in rule.then if isinstance(step, Tell))
        return self.phrases.join(parts, "then")

    def _change(self, action: Action) -> str:
        """Word a toggle, or a step up or down. Their effects tell only what they would do now."""
        names = self._names([effect.target for effect in action.effects], every=True)
        if action.tool == toggle.name:
            return self.say("then.toggle", names=names)
        for key, step in action.arguments.items():
            if key.endswith("_step"):
                what = self._number_of(_STEPPED.get(key) or key.removesuffix("_step"), names)
                if isinstance(step, str):
                    return self.say(f"then.{step}", what=what)
                amount = f"{abs(step):g}{'°' if key == 'temperature_step' else '%'}"
                return self.say("then.up_by" if step > 0 else "then.down_by", what=what, by=amount)
        return ""

    def _named(self, effects: list[Effect]) -> Iterable[Effect]:
        """Give effects today's names. Many harmless ones of a kind are counted instead."""
        groups: dict[tuple[str, str], list[Effect]] = {}
        for effect in effects:
            groups.setdefault((effect.verb, effect.value), []).append(effect)
        catalog = self.home.catalog
        for group in groups.values():
            entities = [catalog.entities.get(effect.target) for effect in group]
            if len(group) > _MOST_NAMES and all(e.level is Level.ALLOW for e in group):
                name = self.phrases.count(effect.target for effect in group)
                areas = {catalog.area_of(entity) if entity else None for entity in entities}
                if len(areas) == 1 and (area := areas.pop()):
                    name = self.say("in_area", things=name, area=area.name)
                yield replace(group[0], name=name)
                continue
            for effect in group:  # What is no entity, or is gone, keeps the name that it had.
                exists = self.home.hass.states.get(effect.target)
                yield replace(effect, name=self.name(effect.target)) if exists else effect

    def _tell(self, tell: Tell) -> str:
        hass = self.home.hass
        known = person_of(hass, tell.person) or ar.async_get(hass).async_get_area(tell.area)
        name = known.name if known else tell.name or tell.person or tell.area
        if tell.person == "household":
            name = self.say("then.everybody")
        whom = "_person" if tell.person else "_area" if tell.area else ""
        key = f"then.{'tell' if tell.text else 'notify'}{whom}"
        return self.say(key, name=one_line(name), text=one_line(tell.text))

    def _house_rule(self, rule: HouseRule) -> str:
        hass, names = self.home.hass, self._names(rule.entities, every=False)
        if rule.forbids == "setting":
            unit = "°" if rule.setting == "temperature" else "%"
            limits = {"high": f"{rule.above or 0:g}{unit}", "low": f"{rule.below or 0:g}{unit}"}
            key = ("setting", "above", "below", "outside")[
                (rule.above is not None) + 2 * (rule.below is not None)
            ]
            text = self.say(f"house.{key}", what=self._number_of(rule.setting, names), **limits)
        else:
            text = self.say(f"house.{rule.forbids}", names=names)
        if rule.from_areas:
            areas = map(ar.async_get(hass).async_get_area, rule.from_areas)
            said = self._either(a.name if a else self.say("house.an_area") for a in areas)
            text = self.say("house.from", rule=text, areas=said)
        if rule.users:
            people = ((person_of(hass, id_), rule.user_names.get(id_, "")) for id_ in rule.users)
            called = (one_line(person.name if person else name) for person, name in people)
            said = self._either(name or self.say("house.a_user") for name in called)
            text = self.say("house.by", rule=text, users=said)
        if rule.conditions:
            text = self.say("house.while", rule=text, conditions=self._conditions(rule.conditions))
        return text

    def _conditions(self, conditions: Iterable[Condition]) -> str:
        return self.say("and").join(
            self._period(each)
            if isinstance(each, Period)
            else self.say("condition.situation", clause=self.situation(each, "holds"))
            for each in conditions
        )

    def _period(self, period: Period) -> str:
        ends = {"after": period.after, "before": period.before}
        said = {key: self._time(time, "bound") for key, time in ends.items() if time}
        if not said:
            return self._days(period)
        text = self.say(f"condition.{'between' if len(said) > 1 else next(iter(said))}", **said)
        if not period.days:
            return text
        return self.say("condition.on_days", days=self._days(period), period=text)

    def _days(self, period: Period) -> str:
        days = [day for day in WEEKDAYS if day in (period.days or WEEKDAYS)]
        if group := next((key for key, value in _DAY_GROUPS.items() if value == days), ""):
            return self.say(f"days.{group}")
        return self.say("days.some", days=self.phrases.join([self.say(f"days.{d}") for d in days]))

    def _time(self, time: TimeOfDay, section: str) -> str:
        if clock := dt_util.parse_time(time.at):
            at = datetime.combine(dt_util.now(), clock)
            return self.say(f"{section}.clock", clock=self.clock(at))
        side = "before_" if time.offset < 0 else "after_" if time.offset else ""
        duration = say_duration(abs(time.offset), self.language)
        return self.say(f"{section}.{side}{time.at}", duration=duration)

    def situation(self, situation: Situation, form: str, seconds: int = 0) -> str:
        """Return a situation as one of the [clauses]."""
        duration = say_duration(seconds, self.language)
        people = set(self.home.hass.states.async_entity_ids("person"))
        is_everybody = len(people) > 1 and set(situation.entities) == people
        together = self._table("everybody").get("".join(situation.states))
        if is_everybody and situation.every and together:
            return str(together[form].format(duration=duration))
        own = self._table("speaker").get("".join(situation.states), {}).get(form)
        if own and situation.entities == (self.speaker,):
            return str(own.format(duration=duration))

        # A door's contact and a garage's cover are both "open", but a leak sensor is not.
        groups: dict[str, tuple[list[Json], list[str]]] = {}
        for entity_id in situation.entities:
            entries = self._entries(situation, self._state(entity_id))
            groups.setdefault(repr(entries), (entries, []))[1].append(entity_id)
        clauses = []
        for entries, ids in groups.values():
            name = self._names(ids, every=situation.every)
            if is_everybody and not situation.every:
                name = self.say("somebody")
            if situation.attribute:
                name = self._number_of(_attribute_key(situation.attribute, ids[0]), name)
            key = f"all_{form}" if situation.every and len(ids) > 1 else form
            own = entries[0] if len(entries) == 1 else {}
            state = self._either(entry["is"].format(**entry) for entry in entries)
            text = own.get(key) or self._table("clauses")[key]
            clauses.append(text.format(**own, name=name, state=state, duration=duration))
        return self.say("and" if situation.every else "or").join(clauses)

    def _entries(self, situation: Situation, state: State) -> list[Json]:
        """Return the entry of [states] for each state, with the values of its own blanks."""
        known = self._table("states")
        if not situation.states:
            low, high = (
                "" if limit is None else self._amount(limit, situation.attribute, state)
                for limit in (situation.above, situation.below)
            )
            key = "between" if low and high else "above" if low else "below"
            return [known[key] | {"low": low, "high": high, "value": low or high}]
        entity = self.home.catalog.entities.get(state.entity_id)
        is_contact = entity and entity.role in _CONTACTS
        kind = "opening" if is_contact else str(state.attributes.get("device_class"))
        entries = []
        for wanted in _essential(situation.states, state):
            key = wanted
            if state.domain == "binary_sensor" and wanted in ("on", "off"):
                key = _BINARY[kind][wanted == "off"] if kind in _BINARY else f"{kind}.{wanted}"
                key = key if key in known or kind in _BINARY else wanted
            elif state.domain in ("person", "device_tracker") and wanted not in known:
                key = "zone"
            entry = known.get(key) or {"is": "{value}"}
            value = wanted if key == "zone" else self.phrases.word("states", key)
            entries.append(entry | {"value": one_line(value)})
        return entries

    def _number_of(self, key: str, name: str) -> str:
        form = key if key in self._table("numbers") else "other"
        return self.say(f"numbers.{form}", name=name, attribute=key.replace("_", " "))

    def _amount(self, number: float, attribute: str, state: State) -> str:
        if attribute in _PERCENTAGES:
            return f"{round(number * _PERCENTAGES[attribute][1], attribute != 'brightness'):g}%"
        unit = state.attributes.get(f"{attribute}_unit" if attribute else "unit_of_measurement")
        unit = one_line(unit or ("°" if "temp" in attribute else ""))
        return f"{number:.10g}{' ' if unit[:1].isalpha() else ''}{unit}"

    def reading(self, situation: Situation) -> str:
        """Return the present number, if the situation is about one entity's."""
        if situation.states or len(situation.entities) > 1:
            return ""
        state = self._state(situation.entities[0])
        if not situation.attribute:
            is_silent = state.state in ("unknown", "unavailable")
            return "" if is_silent else formatted_state(self.home.hass, state)
        if isinstance(number := state.attributes.get(situation.attribute), int | float):
            return self._amount(number, situation.attribute, state)
        return ""


def _essential(states: Sequence[str], state: State) -> list[str]:
    """Leave out the states that go without saying, and sum up a whole family of them."""
    modes = set(state.attributes.get("hvac_modes") or ()) - {"off"}
    if modes and modes <= set(states) and "off" not in states:
        return ["on"]
    if {"sunny", "cloudy", "fog", "windy"} <= set(states):  # Any weather but one.
        states = [f"not_{each}" for each in ("rainy", "snowy") if each not in states] or states
    if {"armed_home", "armed_away", "armed_night"} <= set(states):
        states = ["armed", *(each for each in states if not each.startswith("armed"))]
    implied = set().union(*(_IMPLIED.get(each, ()) for each in states))
    return [each for each in states if each not in implied]


def _attribute_key(attribute: str, entity_id: str) -> str:
    if entity_id.startswith("weather.") and attribute in ("temperature", "humidity"):
        return f"outside_{attribute}"
    if attribute == "temperature":
        return "target_temperature"
    return _PERCENTAGES[attribute][0] if attribute in _PERCENTAGES else attribute


def _days_of(period: Period) -> Period:
    return Period(days=period.days)


def _local(timestamp: float) -> datetime:
    return dt_util.as_local(dt_util.utc_from_timestamp(timestamp))
