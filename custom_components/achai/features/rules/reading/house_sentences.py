"""Reads a house rule from a sentence. Every word must be a part of it.

The times and conditions are cut out first, wherever they stand. What is left is matched as a ban
("never …", "Tom may not …"), and the ban's act as a verb with a device, or a limit on a setting.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from homeassistant.util.unit_conversion import TemperatureConverter

from ....agent.pacing import give_way, paced
from ....home.catalog import Role
from ....home.verbs.power import turn_on
from ....language import TranslatedError
from ....language.text import words
from ...base.presence import person_of
from ...base.protocols import Delivery
from ..rule import Condition, Forbidden, HouseRule, Period, TimeOfDay
from .building import Limits
from .exchange import PATTERNS, Exchange, UnclearError, meaning_of, read_amount
from .sentences import compile_patterns, read_limits

type _Groups = dict[str, str]

_MORNING = "06:00"
_EVENING = "17:00"
# These bound the time that a long sentence, which is no rule, can take.
_MOST_WORDS = 14
_MOST_PARTS = 100
_MOST_SPANS = 16
_COVERS = frozenset({"cover", "valve"})
_ANY_DOMAIN = turn_on.domains | {"alarm_control_panel", "number", "input_number", "select"}
_SWITCHED = turn_on.domains - {"lock", "cover"}
_DOMAINS_OF_DEED = {
    "on": _SWITCHED,
    "off": _SWITCHED | {"alarm_control_panel"},
    "open": _COVERS | {"lock", "switch", "button"},
    "close": _COVERS,
    "lock": _COVERS | {"lock"},
    "unlock": frozenset({"lock"}),
}
_SETTING_OF_DOMAIN = {
    "climate": "temperature",
    "water_heater": "temperature",
    "light": "brightness",
    "media_player": "volume",
    "cover": "position",
    "valve": "position",
    "fan": "speed",
    "humidifier": "humidity",
}


async def read_house_rule(
    said: Exchange, text: str, delivery: Delivery | None, key: str = "ban"
) -> HouseRule | None:
    """Return the rule that a tidied sentence sets, or with the key `allowance`, lifts."""
    if not all(PATTERNS().search(word, text) for word in (f"{key}_word", "act_word")):
        return None
    await compile_patterns()
    async for rest, limits, areas in _cuts(said, text):
        await give_way()
        for ban in _bans(key, rest):
            for act in PATTERNS().fullmatches(
                "wanted_act" if "wanted" in ban else "act", ban["act"]
            ):
                base = HouseRule(entities=(), forbids="anything", from_areas=areas)
                rule = await _rule(said, delivery, base, ban, act)
                if rule and (rule := _with_limits(rule, limits, ban)):
                    return rule
    return None


def through_the_night(condition: Condition) -> Condition:
    """Make "after 8" last until the morning, as a ban that ends at midnight is hardly meant."""
    if not isinstance(condition, Period) or not condition.after or condition.before:
        return condition
    at = condition.after.at
    if at == "sunset" and not condition.days:
        return replace(condition, before=TimeOfDay("sunrise"))
    if at[0].isdigit() and (at < "05:00" or (at >= _EVENING and not condition.days)):
        return replace(condition, before=TimeOfDay(_MORNING))
    return condition


async def _cuts(said: Exchange, text: str) -> AsyncIterator[tuple[str, Limits, tuple[str, ...]]]:
    """Yield the sentence less its limits and its "from the kitchen", with those."""
    starts = sorted({m.start() for p in PATTERNS()["limit_start"] for m in p.finditer(text)})
    ends = sorted({m.end() for p in PATTERNS()["limit_end"] for m in p.finditer(text)})
    spans: list[tuple[int, int, Limits | tuple[str, ...]]] = []
    parts = [
        (start, end, part)
        async for start in paced(starts)
        for end in reversed(ends)
        if 0 < len(words(part := text[start:end].strip(" ,"))) <= _MOST_WORDS
        and not PATTERNS().search("not_in_limit", part)
    ]
    for start, end, part in parts if len(parts) <= _MOST_PARTS else ():
        await give_way()
        rooms = (found["place"] for found in PATTERNS().fullmatches("asked_from", part))
        found = next(filter(None, (_areas(said, room) for room in rooms)), None)
        if meaning := found or await read_limits(said.home, said.turn.request.caller, part):
            spans.append((start, end, meaning))
    for count in range(4):
        for chosen in combinations(spans[:_MOST_SPANS], count):
            rest, at = "", 0
            for start, end, _ in chosen:
                if start < at:
                    break
                rest, at = rest + text[at:start], end
            else:
                read = [each for *_, each in chosen if isinstance(each, Limits)]
                untils = [each.until for each in read if each.until]
                conditions = tuple(c for each in read for c in each.conditions)
                areas = tuple(
                    a for *_, each in chosen if not isinstance(each, Limits) for a in each
                )
                if len(untils) <= 1:
                    rest = " ".join((rest + text[at:]).replace(",", " ").split())
                    if " " not in text:
                        rest = rest.replace(" ", "")
                    yield rest, Limits(conditions, next(iter(untils), None)), areas


def _bans(key: str, text: str) -> Iterator[_Groups]:
    for found in PATTERNS().fullmatches(key, text):
        if both := found.get("subject_act"):
            for gap in (m for pattern in PATTERNS()["gap"] for m in pattern.finditer(both)):
                yield found | {"subject": both[: gap.start()], "act": both[gap.end() :]}
        elif "act" in found:
            yield found


def _with_limits(rule: HouseRule, limits: Limits, ban: _Groups) -> HouseRule | None:
    """Add the limits. "Don't turn on the light" is a rule only if something makes it last."""
    conditions = tuple(map(through_the_night, limits.conditions))
    if "only" in ban:
        match limits.conditions:
            case (Period(TimeOfDay() as after, TimeOfDay() as before, ()),):
                conditions = (Period(before, after),)
            case _:
                return None
    is_limited = conditions or limits.until or rule.above is not None or rule.below is not None
    names_whom = rule.users or rule.from_areas or "everybody" in ban
    if ("weak" in ban and not (is_limited or names_whom)) or ("doubtful" in ban and not is_limited):
        return None
    return replace(rule, conditions=conditions, until=limits.until)


async def _rule(
    said: Exchange, delivery: Delivery | None, rule: HouseRule, ban: _Groups, act: _Groups
) -> HouseRule | None:
    subject, thing = ban.get("subject", ""), act.get("thing", "")
    if "bare" in act and "noun" not in ban:
        return None
    if not thing:
        subject, thing = "", subject
    if not thing:
        return None
    for people in PATTERNS().fullmatches("people_in", subject):
        if areas := _areas(said, people["place"]):
            rule, subject = replace(rule, from_areas=areas), ""
    if rule.from_areas or any(PATTERNS().matches("group", name) for name in _items(subject)):
        ban.pop("doubtful", None)  # "Guests can't …" is no complaint.
    room = _areas(said, subject)
    for text, areas in _placings(said, thing, subject if room else ""):
        if found := _forbidding(
            said, replace(rule, from_areas=rule.from_areas or areas), act, text
        ):
            break
    else:
        return None
    if PATTERNS().matches("everybody", subject):
        ban["everybody"] = subject
    elif subject and not room:
        return await _for_whom(said, delivery, found, subject)
    return found


def _placings(said: Exchange, thing: str, room: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield "TV in the study" as that room's TV, and then as any TV asked for in that room."""
    yield f"{room} {thing}".strip(), ()
    if room:
        yield thing, _areas(said, room)
    for found in PATTERNS().fullmatches("thing_in_place", thing):
        if areas := _areas(said, found["place"]):
            yield found["thing"], areas


def _forbidding(said: Exchange, rule: HouseRule, act: _Groups, thing: str) -> HouseRule | None:
    """Add what is forbidden, and the devices."""
    deed = "use" if "bare" in act and "limit" not in act else meaning_of("deed", act.get("deed"))
    if PATTERNS().search("not_a_thing", thing):
        return None
    for found in PATTERNS().fullmatches("thing", thing):
        setting = meaning_of("setting", found.get("setting"))
        if deed and not setting:
            if read := _switching(said, deed, found):
                return replace(rule, entities=read[0], forbids=read[1])
        elif deed in ("", "anything") and (limited := _limiting(said, rule, act, found, setting)):
            return limited
    return None


def _devices(said: Exchange, thing: _Groups, domains: frozenset[str]) -> tuple[str, ...]:
    home, text = said.home, thing.get("device", "")
    if "heating" in thing:
        domains &= {"climate"}
    ids = said.devices(text, domains) if text else set()
    if not text:
        ids = {id_ for domain in domains for id_ in home.catalog.in_domain.get(domain, ())}
    if "heating" in thing:
        states = [home.state(entity) for entity in home.catalog.get(ids)]
        modes = {s.entity_id: {*(s.attributes.get("hvac_modes") or ["heat"])} for s in states}
        ids = {id_ for id_ in ids if modes[id_] & {"heat", "heat_cool"}}
        # Beside radiators, an air conditioner is the heating only while it heats.
        heating = {
            s.entity_id for s in states if "cool" not in modes[s.entity_id] or s.state == "heat"
        }
        ids = ids & heating or ids
    return tuple(sorted(ids))


def _switching(
    said: Exchange, deed: str, thing: _Groups
) -> tuple[tuple[str, ...], Forbidden] | None:
    """Return the devices, and the deed by the name that suits them."""
    ids = _devices(said, thing, _DOMAINS_OF_DEED.get(deed, _ANY_DOMAIN))
    entities = said.home.catalog.get(ids)
    domains = {entity.domain for entity in entities}
    relays = (e for e in entities if e.domain in ("switch", "button"))
    if not ids or (deed == "open" and any(e.role is not Role.OPENER for e in relays)):
        return None
    moves = domains <= _COVERS | {"lock"}
    if deed == "anything" or (deed == "use" and not domains <= _SWITCHED):
        return ids, "anything"
    if deed in ("on", "open", "unlock", "use", "on_or_open"):
        if not moves and not domains.isdisjoint({"lock", "cover"}) and deed != "open":
            return None
        return ids, "unlock" if domains == {"lock"} else "open" if moves or deed == "open" else "on"
    if not moves and not domains.isdisjoint({"lock", "cover"}):
        return None
    return ids, "lock" if domains == {"lock"} else "close" if moves else "off"


def _limiting(
    said: Exchange, rule: HouseRule, act: _Groups, thing: _Groups, setting: str
) -> HouseRule | None:
    """Read a limit on a setting, or a ban on changing it at all."""
    side, _, implied = meaning_of("side", act.get("side")).partition(" ")
    implied = "temperature" if "warmth" in act else implied
    setting = setting or meaning_of("setting", act.get("setting"))
    texts = {"above": act.get("high"), "below": act.get("low")}
    if "limit" in act:
        if "keep" in act:
            side = "below" if side == "above" else "above"
        texts[side or "above"] = act["limit"]
    amounts = {key: read_amount(text) for key, text in texts.items() if text}
    values = {key: amount for key, amount in amounts.items() if amount}
    units = {unit for _, unit in values.values() if unit}
    if len(values) < len(amounts) or len(units) > 1 or (setting and implied not in ("", setting)):
        return None
    unit = next(iter(units), "")
    setting = setting or implied or ("temperature" if unit.startswith("°") else "")
    # "The bedroom should never be below 18" is about its air, which no gate can hold.
    if setting in ("temperature", "humidity") and not ("set" in act or "deed" in act):
        is_device = "heating" in thing or said.devices(
            thing.get("device", ""), _SETTING_OF_DOMAIN, whole=True
        )
        if not is_device:
            return None
    domains = frozenset(d for d, own in _SETTING_OF_DOMAIN.items() if setting in ("", own))
    if setting == "temperature" and "device" not in thing:
        domains = frozenset({"climate"})
    if not (setting or thing.get("device") or "heating" in thing):
        return None
    ids = _devices(said, thing, domains)
    if len(settings := {_SETTING_OF_DOMAIN[id_.partition(".")[0]] for id_ in ids}) != 1:
        return None
    rule = replace(rule, entities=ids, forbids="setting", setting=settings.pop())
    for key, (value, _) in values.items():
        if (limit := limit_for(said, rule, value, unit)) is None:
            return None
        rule = replace(rule, above=limit) if key == "above" else replace(rule, below=limit)
    is_empty = rule.above is not None and rule.below is not None and rule.below > rule.above
    return None if is_empty else rule


def limit_for(said: Exchange, rule: HouseRule, value: float, unit: str) -> float | None:
    """Return a limit in the devices' unit, or None if it lies outside what they can be set to."""
    if rule.setting != "temperature":
        # "Speed 2" and "volume 8" count notches.
        return value if unit in ("", "%") and (0 if unit else 11) <= value <= 100 else None
    if unit == "%":
        return None
    hass = said.home.hass
    if unit in ("°C", "°F"):
        own = hass.config.units.temperature_unit
        value = round(TemperatureConverter.convert(value, unit, own), 1)
    ranges = (state.attributes for id_ in rule.entities if (state := hass.states.get(id_)))
    fits = any(own.get("min_temp", value) <= value <= own.get("max_temp", value) for own in ranges)
    return value if fits else None


def _areas(said: Exchange, text: str) -> tuple[str, ...]:
    """Return the areas that a text names, if it names nothing else."""
    found: set[str] = set()
    for name in _items(text):
        is_here = said.home.here and PATTERNS().matches("here", name)
        places = said.home.catalog.places_named.get(words(name), ())
        if not (places := [said.home.here] if said.home.here and is_here else places):
            return ()
        found.update(id_ for place in places for id_ in place.area_ids)
    return tuple(sorted(found))


def _items(text: str) -> list[str]:
    """Split "Tom and Ann", and drop the articles."""
    items = [text]
    for pattern in PATTERNS()["between_names"]:
        items = [part for item in items for part in pattern.split(item)]
    for pattern in PATTERNS()["article"]:
        items = [pattern.sub("", item.strip()) for item in items]
    return list(filter(None, items))


async def _for_whom(
    said: Exchange, delivery: Delivery | None, rule: HouseRule, subject: str
) -> HouseRule | None:
    """Bind the users who are named. HA knows no children or guests, so ask who those are."""
    users: list[str] = []
    for name in _items(subject):
        if found := await _users(said, delivery, name):
            users += found
        elif PATTERNS().matches("group", name):
            answer = said.ask(said.say("who_are", group=name)).rstrip(".!。！ ")
            rooms = next((f["place"] for f in PATTERNS().fullmatches("asked_from", answer)), answer)
            if name == _items(subject)[0] == _items(subject)[-1] and (areas := _areas(said, rooms)):
                return replace(rule, from_areas=areas)
            named = [await _users(said, delivery, each) for each in _items(answer)]
            if not named or not all(named):
                return None
            users += (user for each in named for user in each)
        else:
            return None
    return replace(rule, users=tuple(dict.fromkeys(users))) if users else None


async def _users(said: Exchange, delivery: Delivery | None, name: str) -> list[str]:
    hass, speaker = said.home.hass, said.turn.request.caller.person
    if PATTERNS().matches("speaker", name):
        return [speaker.id] if speaker else []
    if PATTERNS().matches("group", name):  # Accounts such as "Guest" and "Guest 2".
        wanted = f" {' '.join(words(name))} "
        return [
            user.id
            for user in await hass.auth.async_get_users()
            for person in [person_of(hass, user.id)]
            for own in [f" {' '.join(words((person.name if person else user.name) or ''))} "]
            if user.is_active and not user.system_generated and wanted in own
        ]
    try:
        found = await delivery.find(name, "person") if delivery else None
    except TranslatedError as err:
        if err.key == "no_user":
            raise UnclearError(said.say("no_login", name=name)) from err
        if err.key == "ambiguous":
            answer = said.ask(err.text(said.phrases.language))
            with suppress(TranslatedError):
                assert delivery
                return [(await delivery.find(answer.rstrip(".。"), "person")).id]
        return []
    return [found.id] if found and found.kind == "person" else []
