"""Reads "why is the light on?", "who opened the door?" and "what happened today?"."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from homeassistant.util import dt as dt_util

from ...agent.encoding import Json
from ...agent.messages import Call, UserMessage
from ...agent.tool import ToolError
from ...agent.turn import Match, Turn
from ...home.catalog import Entity, Role
from ...home.describe import LOOK_UP
from ...home.index import Home, HomeIndex
from ...language.patterns import Patterns, compile_if_cued, groups_of, patterns_by_language
from ...language.text import fold
from ...reflex import NoParseError, evidence
from ...reflex.clauses import LINKS, NOUNS, TARGETS, NounPhrase, parse_noun_phrase
from ...reflex.last_turn import calls_in, read_last_turn, recent_history
from ...reflex.lattice import Lattice
from ...reflex.lexicon import tokenize
from ...reflex.parser import LONGEST_SENTENCE, chosen_by, question_about
from ...reflex.targets import TargetResolver
from ..base.sentences import last_turn, open_question
from .changes import PEOPLE, SWITCHED, sides, word_for, word_of
from .explaining import EXPLAIN, WHILE_OUT
from .history import MOST_DAYS
from .periods import past_period

_LANGUAGES = patterns_by_language("causes_sentences", on_cue=True)
_PUNCTUATION = re.compile(r"[\s,?!。、~]+|\.(?!\d)")
_FOLLOW_UPS = ("why", "who", "since", "too")
_KINDS = (*_FOLLOW_UPS, "happened", "missed", "how_long", "when", "why_is", "why_did", "whether")
_DOMAINS = (*SWITCHED, "alarm_control_panel", "cover", "lawn_mower", "lock", "vacuum", "valve")
_FOR_ANOTHER_KIND = {"on": "open", "off": "closed", "open": "on", "closed": "off"}
_HEATING = frozenset({"heat", "heat_cool", "auto"})
_MOST_READINGS = 30
_MOST_UNASKED = 4
"""If more devices than this fit a word in the singular, Achai asks which is meant."""
_AROUND_A_TIME = timedelta(minutes=45)


@dataclass(frozen=True, slots=True)
class _Asked:
    """What a sentence asks, before its device is found."""

    language: Patterns
    kind: str
    thing: str
    states: tuple[str, ...]
    """What its verb may mean, the likeliest first."""
    period: str


async def causes_reflex(index: HomeIndex, turn: Turn) -> Match | None:
    """Take a question about what changed, when, and because of whom."""
    text, choice = turn.request.text, ""
    if not (readings := await _read(text)) and (waiting := open_question(turn)):
        readings, choice = await _read(waiting[0]), text  # It may answer our "Which light?".
    if not readings:
        return None
    home = index.view(turn.request.caller)
    return next(filter(None, (_match(turn, home, asked, choice) for asked in readings)), None)


async def _read(text: str) -> list[_Asked]:
    """Return what the sentence may ask. All its words but the device's are accounted for."""
    if len(text) > LONGEST_SENTENCE or not await compile_if_cued(_LANGUAGES(), text := fold(text)):
        return []
    found = []
    for language in _LANGUAGES():
        if not language.cue.search(text):
            continue
        rest = " ".join(_PUNCTUATION.sub(" ", text).split())
        for pattern in language["filler"]:
            rest = pattern.sub("", rest).strip()
        with suppress(ToolError):
            rest, period = _without_period(language, rest)
            for kind in _KINDS:
                for groups in language.fullmatches(kind, rest):
                    table = language.words["opposite" if "not" in groups else "state"]
                    verb = " ".join(groups[key] for key in ("state", "particle") if key in groups)
                    states = table.get(verb, "").split()
                    if "state" in groups and not states:
                        continue
                    thing = groups.get("thing", "") + groups.get("where", "")
                    meanings = tuple("" if s == "any" else s for s in states or ["any"])
                    found.append(_Asked(language, kind, thing, meanings, period))
    return found


def _without_period(language: Patterns, text: str) -> tuple[str, str]:
    """Cut the period and the time of day out, and return them as the tool takes them."""
    period, clock = "", {}
    for key in ("period", "clock", "period"):
        if (match := language.search(key, text)) and not (key == "period" and period):
            text = (text[: match.start()] + text[match.end() :]).strip()
            if key == "clock":
                clock = groups_of(match)
            elif groups_of(match).get("out"):
                period = WHILE_OUT
            else:
                period = str(language.words["period"].get(match["period"], match["period"]))
    if period in (WHILE_OUT, "") and not clock:
        return text, period
    span = past_period(period or "last 24 hours", MOST_DAYS)
    if not clock:
        return text, period
    hour = int(language.words["hour"].get(clock["hour"], clock["hour"]))
    minute = 30 if "half_past" in clock else int(clock.get("minute", 0))
    hours = [hour % 12 + 12 * ("pm" in clock)] if clock.keys() & {"am", "pm"} else [hour, hour + 12]
    end = dt_util.as_local(span.end)
    moments = [
        end.replace(hour=each % 24, minute=minute, second=0, microsecond=0) - timedelta(days=back)
        for each in (hours if hour <= 12 else [hour])
        for back in (0, 1)
    ]
    # "At 3 am this morning" is before the morning's hours.
    first = span.start - timedelta(hours=6)
    if not (moment := max((m for m in moments if first <= m <= span.end), default=None)):
        raise ToolError("That time is not in the period.")
    ends = (moment - _AROUND_A_TIME, moment + _AROUND_A_TIME)
    return text, " to ".join(f"{each:%Y-%m-%d %H:%M}" for each in ends)


def _match(turn: Turn, home: Home, asked: _Asked, choice: str) -> Match | None:
    period = {"period": asked.period} if asked.period else {}
    if asked.kind == "missed" or (asked.kind == "happened" and not asked.thing):
        return _call({"period": WHILE_OUT} | period) if period or asked.kind == "missed" else None
    before = calls_in(last_turn(turn))
    explained = next((call.arguments for call, _ in before if call.tool == EXPLAIN), None)
    if asked.kind in _FOLLOW_UPS:
        return _follow_up(turn, home, asked, explained)
    if asked.kind == ("how_long" if period else "whether"):
        return None  # A period's total is the summary tool's, and the present is the parser's.
    question = {"happened": "why_did", "whether": "when"}.get(asked.kind, asked.kind)
    for state in asked.states:
        entities, certain = _subjects(turn, home, asked, state)
        if not entities:
            continue
        if state and question in ("why_is", "how_long") and not certain:
            entities = [e for e in entities if _is_so(home, e, state)] or entities
        if choice:
            if not (chosen := chosen_by(TargetResolver(home), choice, entities)):
                return None
            entities = home.catalog.get(chosen)
        elif not certain and len(entities) > _MOST_UNASKED:
            which = question_about(home, turn.request.phrases, entities)
            return Match(reply=lambda _: which, sure=False)  # noqa: B023
        # A thermostat's setting is not among its present states.
        question = "why_did" if state in ("up", "down", "set") and question != "when" else question
        names = [entity.id for entity in entities]
        return _call({"name": names, "state": state, "question": question} | period)
    return None


def _follow_up(turn: Turn, home: Home, asked: _Asked, explained: Json | None) -> Match | None:
    """Take "why?", "who did that?", and after a question of ours "and the fan?"."""
    period = {"period": asked.period} if asked.period else {}
    if asked.kind == "too":
        if explained is None or not (asked.thing or period):
            return None
        if not asked.thing:
            return _call(explained | period)
        state, question = str(explained.get("state", "")), explained.get("question", "why_did")
        states = (state, _FOR_ANOTHER_KIND.get(state, state))
        when = asked.period or explained.get("period", "")
        again = _Asked(asked.language, question, asked.thing, states, when)
        return _match(turn, home, again, "")
    said = last_turn(turn)
    # After a model's turn, a bare "why?" is about what the model said.
    if asked.kind == "why" and said and isinstance(said[0], UserMessage) and said[0].notes:
        return None
    if not (entities := [e for e in _recent(turn, home) if sides(e) and e.domain not in PEOPLE]):
        return None
    names = {"name": [entity.id for entity in entities]}
    if asked.kind == "since":
        return None if period else _call(names | {"question": "how_long"})
    if explained and explained.get("question") not in ("why_is", "how_long"):
        return _call(explained | period | names | {"question": "why_did"})
    return _call(names | period | {"question": "why_is"})


def _call(arguments: Json) -> Match:
    call = Call(EXPLAIN, {key: value for key, value in arguments.items() if value})
    return Match((call,), lambda results: results[0].speech)


def _is_so(home: Home, entity: Entity, state: str) -> bool:
    now = word_of(entity, home.state(entity).state, playback=state in ("playing", "paused"))
    return now == word_for(entity, state)


def _recent(turn: Turn, home: Home) -> list[Entity]:
    """Return what "it" is: all that the last turn moved or answered about."""
    ids = read_last_turn(recent_history(turn), home.catalog).ids
    if not ids and len(calls := calls_in(last_turn(turn))) == 1 and calls[0][0].tool == LOOK_UP:
        ids = frozenset(calls[0][1].targets & home.catalog.entities.keys())
    return home.catalog.get(ids)


def _subjects(turn: Turn, home: Home, asked: _Asked, state: str) -> tuple[list[Entity], bool]:
    """Return the entities that the question may be about, and whether all of them are meant."""
    if not asked.thing or asked.language.matches("it", asked.thing):
        return _able(home, {entity.id for entity in _recent(turn, home)}, state), True
    found = _named(home, asked.thing, state)
    for key in ("heating", "temperature") if state in ("up", "down", "set") else ("heating",):
        if not found[0] and (match := asked.language.search(key, asked.thing)):
            thing = asked.thing.replace(
                match[0], asked.language.files[0].get("thermostat", match[0])
            )
            entities, certain = _named(home, thing, state)
            found = (_heaters(home, entities) if key == "heating" else entities), certain
    return found


def _heaters(home: Home, thermostats: list[Entity]) -> list[Entity]:
    """Keep those that can heat, and of them those that are not cooling, if there are any."""
    modes = {e.id: home.state(e).attributes.get("hvac_modes", _HEATING) for e in thermostats}
    able = [e for e in thermostats if not _HEATING.isdisjoint(modes[e.id])]
    return [e for e in able if home.state(e).state not in ("cool", "dry", "fan_only")] or able


def _named(home: Home, thing: str, state: str) -> tuple[list[Entity], bool]:
    """Resolve a noun phrase as the parser does. Of its cheapest readings, all count."""
    targets, ids, certain, best = TargetResolver(home), set[str](), True, None
    for cost, reading in islice(Lattice(home.catalog, tokenize(thing)).readings(), _MOST_READINGS):
        if best is not None and cost > best:
            break
        with suppress(NoParseError):
            phrase = parse_noun_phrase(reading)
            if all(span.has(*TARGETS, *LINKS) for span in reading) and phrase.has(*NOUNS):
                able = {entity.id for entity in _matching(targets, phrase, state)}
                resolution = targets.find(phrase, able)
                ids |= resolution.ids
                certain, best = certain and (resolution.certain or phrase.plural), cost
    return home.catalog.get(ids), certain


def _matching(targets: TargetResolver, phrase: NounPhrase, state: str) -> list[Entity]:
    home = targets.home
    domains = ["person"] if state in ("home", "away") else _DOMAINS
    ids = targets.matching(phrase, domains, looking=True)
    if not ids and phrase.has("part") and not phrase.has("name", "kind"):
        # "The fridge" is opened at its door, and switched at its plug.
        roles = [Role.DEVICE_CONTACT, Role.APPLIANCE, Role.ESSENTIAL]
        spans = phrase.only("part", "place")
        ids = home.catalog.ids_with(roles).intersection(*map(targets.ids_of, spans))
    return _able(home, evidence.without_groups(home, ids), state)


def _able(home: Home, ids: set[str], state: str) -> list[Entity]:
    """Keep what the verb can be said of. A door is opened by its contact and locked by its lock."""
    catalog = home.catalog
    if state in ("locked", "unlocked"):
        ids = ids | evidence.locks_of(catalog, ids - catalog.in_domain.get("lock", set()))
    elif state in ("open", "closed"):
        ids = evidence.by_contacts(
            catalog, {e.id for e in catalog.get(ids) if evidence.can_open(e)}
        )
    entities = [e for e in catalog.get(ids) if (word_for(e, state) if state else sides(e))]
    if state in ("on", "off"):
        return [e for e in entities if e.domain != "lock" and e.role not in evidence.CONTACTS]
    return entities
