"""The rules that Achai offers: the watches that a home's devices allow, and people's habits."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.const import STATE_UNAVAILABLE, WEEKDAYS
from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import entity_registry as er

from ...agent.encoding import encode
from ...agent.request import Caller
from ...ha_compat.scripts import raw_config, referenced_entities
from ...home.catalog import ONLY_BY_NAME, Entity, Role
from ...home.expand import EntityCall, members_of, read_entity
from ...home.index import Home
from ...home.roles import lasting_id
from ...language import table, translate
from ..base.feature import Shared
from . import habits
from .automations import TOPIC
from .habits import Habit
from .rule import Action, Begins, Kept, Period, Rule, Situation, Tell, TimeOfDay
from .running.triggers import holds, may_watch
from .wording import Wording

LOW_BATTERY = 15
MOST_WATCHED = 500
MOST_HABITS = 10

_DISMISSED = "dismissed_offer"
_SEARCH_SECONDS = 3600
_MIDNIGHT = datetime.min.replace(tzinfo=UTC)
_OPEN_SECONDS = 600
_SWITCHED = ("light", "cover", "switch", "fan", "climate", "humidifier")
_REPORTING = ("sensor", "binary_sensor", "lock", "climate")
"""A lamp or a player goes silent whenever its plug is pulled. These should always answer."""
_SERVICES = {True: ("turn_on", "open_cover"), False: ("turn_off", "close_cover")}


@dataclass(frozen=True, slots=True)
class Offer:
    """What one click keeps."""

    id: str
    """It stays the same as devices are added and habits drift, so a dismissal lasts."""
    kind: str
    rules: tuple[Rule, ...]
    text: str
    about: tuple[str, ...]


class Offers:
    """Finds the offers when they are asked for. Habits are searched once an hour at most."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._lock = asyncio.Lock()
        self._habits: list[Habit] = []
        self._searched = 0.0

    async def find(
        self, caller: Caller, all_rules: Callable[[], list[Kept]], language: str
    ) -> list[Offer]:
        """Return what this user has not dismissed, and nothing does yet."""
        if caller.read_only:
            return []
        found, dismissed = await self._search(), await self._dismissed(caller)
        home, rules = self._shared.index.view(caller), all_rules()
        words = Wording(home, language)
        timed = _timed_calls(home.hass, rules)
        usual = (
            _habit_offer(words, habit)
            for habit in found
            if (entity := home.catalog.entities.get(habit.entity_id))
            and _may_have_habit(home, entity)
            and caller.may(POLICY_CONTROL, entity.id)
            and not any((entity.id, service) in timed for service in _SERVICES[habit.on])
        )
        return [
            *(offer for offer in _watches(words, caller, rules) if offer.id not in dismissed),
            *[offer for offer in usual if offer.id not in dismissed][:MOST_HABITS],
        ]

    async def dismiss(self, caller: Caller, offer_id: str) -> None:
        """Never offer it to this user again."""
        row = (_DISMISSED, f"{caller.key} {offer_id}")
        await self._shared.database.run(
            lambda sql: sql.execute("INSERT OR IGNORE INTO marks VALUES (?, ?, 'true')", row)
        )

    async def _dismissed(self, caller: Caller) -> set[str]:
        def job(sql: sqlite3.Connection) -> set[str]:
            rows = sql.execute("SELECT key FROM marks WHERE kind = ?", (_DISMISSED,))
            keys = (key.partition(" ") for (key,) in rows)
            return {offer_id for who, _, offer_id in keys if who == caller.key}

        return await self._shared.database.run(job)

    async def _search(self) -> list[Habit]:
        async with self._lock:
            if abs(time.time() - self._searched) > _SEARCH_SECONDS:
                home = self._shared.index.view(Caller())
                ids = (id_ for kind in _SWITCHED for id_ in home.catalog.in_domain.get(kind, ()))
                # If the limits cut the search short, they spare what was used last.
                entities = sorted(
                    home.catalog.get(ids), key=lambda e: home.state(e).last_changed, reverse=True
                )
                self._habits = await habits.search(home.hass, [entity.id for entity in entities])
                self._searched = time.time()
        return self._habits


def _may_have_habit(home: Home, entity: Entity) -> bool:
    # A group shows its members' habits, and a rule for it would switch the others too.
    state = home.state(entity)
    return not (entity.role in ONLY_BY_NAME or members_of(state) or home.risk.is_guarded(state))


def _habit_offer(words: Wording, habit: Habit) -> Offer:
    # A lamp comes on as the window begins. The rest waits for its end, so nobody is rushed.
    language, is_cover = words.language, habit.entity_id.startswith("cover.")
    start, end = (_MIDNIGHT + timedelta(minutes=n) for n in (habit.start, habit.end))
    at = start if habit.on and not is_cover else end
    days = WEEKDAYS[:5]
    if at < start:  # Friday night's window ends on Saturday.
        days = WEEKDAYS[1:6]
    tool = "intent__HassTurnOn" if habit.on else "intent__HassTurnOff"
    rule = Rule(
        when=TimeOfDay(f"{at:%H:%M}"),
        then=(Action(tool, {"name": [habit.entity_id]}),),
        conditions=(Period(days=tuple(days)),) if habit.weekdays else (),
    )
    deed = (("off", "on"), ("close", "open"))[is_cover][habit.on]
    part = "weekdays" if habit.weekdays else "days" if 4 <= start.hour < 20 else "nights"
    values = {
        "name": words.name(habit.entity_id),
        "at": words.clock(at),
        "start": words.clock(start),
        "end": words.clock(end),
        "share": translate(TOPIC, f"of_{part}", language, hits=habit.hits, days=habit.days),
        "when": translate(TOPIC, "on_weekdays" if habit.weekdays else "every_day", language),
    }
    text, why = (translate(TOPIC, f"{key}_{deed}", language, **values) for key in ("do", "did"))
    id_ = f"habit:{lasting_id(words.home.hass, habit.entity_id)}:{deed}"
    return Offer(id_, "habit", (rule,), text, (why,))


def _automations(hass: HomeAssistant) -> Iterator[tuple[State, str]]:
    """Yield the automations that are on, each with its triggers as JSON."""
    for state in hass.states.async_all("automation"):
        if state.state == "on":
            config = raw_config(hass, state) or {}
            yield state, encode(config.get("triggers") or config.get("trigger"))


def _timed_calls(hass: HomeAssistant, rules: Iterable[Kept]) -> set[tuple[str, str]]:
    """Return the entities and services that a rule or an automation calls by the clock or sun."""
    found = {
        (effect.target, effect.action.rpartition(".")[2])
        for kept in rules
        if isinstance(kept.rule, Rule) and isinstance(kept.rule.when, TimeOfDay)
        for step in kept.rule.then
        if isinstance(step, Action)
        for effect in step.effects
    }
    for state, triggers in _automations(hass):
        if triggers == "null" or any(word in triggers for word in ('"time', '"sun', '"schedule')):
            calls = (call for call in read_entity(hass, state) if isinstance(call, EntityCall))
            found |= {(call.entity_id, call.service) for call in calls}
    return found


def _watches(words: Wording, caller: Caller, rules: Sequence[Kept]) -> Iterator[Offer]:
    """Yield each watch, for the entities that nothing watches in that way yet."""
    home, hass = words.home, words.home.hass
    catalog = home.catalog
    kept = [k.rule for k in rules if isinstance(k.rule, Rule) and _reaches(k, caller)]
    automations = [(referenced_entities(hass, state), text) for state, text in _automations(hass)]
    people = tuple(sorted(s.entity_id for s in hass.states.async_all("person") if _is_tracked(s)))
    if not all(may_watch(home, caller, person) for person in people):
        people = ()

    def unwatched(ids: Iterable[str], *, silence: bool = False, out: bool = False) -> list[str]:
        left = set(ids)
        for rule in kept:
            if isinstance(rule.when, Begins):
                parts = [
                    p for p in (rule.when.situation, *rule.conditions) if isinstance(p, Situation)
                ]
                named = {id_ for part in parts for id_ in part.entities}
                is_silence = STATE_UNAVAILABLE in rule.when.situation.states
                if is_silence == silence and (not out or named.intersection(people)):
                    left -= named
        for named_there, triggers in automations:
            is_silence = f'"to":"{STATE_UNAVAILABLE}"' in triggers.replace("[", "")
            if is_silence == silence and (not out or {*people, "zone.home"} & set(named_there)):
                left.difference_update(named_there)
        return sorted(left)[:MOST_WATCHED]

    def offer(kind: str, watched: Sequence[Situation], *made: Rule) -> Iterator[Offer]:
        if not (ids := [id_ for situation in watched for id_ in situation.entities]):
            return
        about = [translate(TOPIC, "watched", words.language, names=_names(words, ids))]
        if now := [i for s in watched for i in s.entities if holds(s, hass.states.get(i))]:
            about.append(translate(TOPIC, f"now_{kind}", words.language, names=_names(words, now)))
        text = translate(TOPIC, kind, words.language, percent=LOW_BATTERY)
        yield Offer(f"watch:{kind}", kind, made, text, tuple(about))

    binary = catalog.get(catalog.in_domain.get("binary_sensor", ()))
    for kind, classes in (("smoke", ("smoke", "carbon_monoxide", "gas")), ("leak", ("moisture",))):
        alarms = unwatched(entity.id for entity in binary if entity.device_class in classes)
        alarm = Situation(tuple(alarms), ("on",))
        yield from offer(kind, [alarm], Rule(when=Begins(alarm), then=(Tell(person="household"),)))

    doors = unwatched((e.id for e in binary if people and e.role is Role.DOOR_CONTACT), out=True)
    door, nobody = Situation(tuple(doors), ("on",)), Situation(people, ("not_home",), every=True)
    left_open = Tell(translate(TOPIC, "door_message", words.language))
    yield from offer(
        "door",
        [door],
        Rule(when=Begins(nobody), conditions=(door,), then=(left_open,)),
        Rule(when=Begins(door, _OPEN_SECONDS), conditions=(nobody,), then=(Tell(),)),
    )

    cells = unwatched(_batteries(home, caller))
    low = [
        Situation(tuple(id_ for id_ in cells if id_.startswith("sensor.")), below=LOW_BATTERY),
        Situation(tuple(id_ for id_ in cells if id_.startswith("binary_sensor.")), ("on",)),
    ]
    made = (Rule(when=Begins(each), then=(Tell(),)) for each in low if each.entities)
    yield from offer("battery", low, *made)

    reporting = catalog.get(id_ for kind in _REPORTING for id_ in catalog.in_domain.get(kind, ()))
    # One entity speaks for its device: that with the shortest name, which is mostly its main one.
    reporting.sort(key=lambda entity: (len(entity.name), entity.id), reverse=True)
    speakers = {entity.device_id: entity.id for entity in reporting if entity.device_id}
    silent = Situation(tuple(unwatched(speakers.values(), silence=True)), (STATE_UNAVAILABLE,))
    yield from offer("silent", [silent], Rule(when=Begins(silent, 86_400), then=(Tell(),)))


def _reaches(kept: Kept, caller: Caller) -> bool:
    """Return whether this user hears from a rule. Another member's own watch is no use to them."""
    assert isinstance(kept.rule, Rule)
    assert caller.user
    us = ("household", caller.user.id)
    told = (step.person or kept.owner for step in kept.rule.then if isinstance(step, Tell))
    return any(person is None or person in us for person in told)


def _is_tracked(person: State) -> bool:
    # Somebody whose place is never known would keep "nobody is home" from ever holding.
    return person.state != "unknown"


def _batteries(home: Home, caller: Caller) -> Iterator[str]:
    """Yield one battery for each exposed device, but not of what is charged every day."""
    registry, entities = er.async_get(home.hass), home.catalog.entities
    yield from (e.id for e in entities.values() if e.role is Role.BATTERY and not e.device_id)
    for device_id in {entity.device_id for entity in entities.values() if entity.device_id}:
        parts = er.async_entries_for_device(registry, device_id)
        classes = {
            part.entity_id: part.device_class or part.original_device_class for part in parts
        }
        cells = [i for i, kind in classes.items() if kind == "battery" and home.hass.states.get(i)]
        is_charged = "battery_charging" in classes.values() or any(
            part.platform == "mobile_app" or part.domain in ("vacuum", "lawn_mower")
            for part in parts
        )
        if cells and not is_charged and may_watch(home, caller, max(cells)):
            yield max(cells)  # A percentage rather than a flag.


def _names(words: Wording, entity_ids: Sequence[str]) -> str:
    names = [words.name(id_) for id_ in entity_ids[:4]]
    texts = table(words.language, TOPIC)
    listed = str(texts["between_names"].join(names))
    if more := len(entity_ids) - len(names):
        return translate(TOPIC, "and_more", words.language, names=listed, count=more)
    return listed
