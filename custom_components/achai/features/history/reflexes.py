"""Answers questions about the forecast and about energy, with no model."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

from homeassistant.util import dt as dt_util
from homeassistant.util.unit_conversion import PowerConverter

from ...agent.ages import age_of
from ...agent.encoding import Json
from ...agent.messages import Call
from ...agent.phrasebook import Phrasebook
from ...agent.tool import Result, ToolError
from ...agent.turn import Match, Turn
from ...ha_compat.energy import read_dashboard
from ...home.describe import LOOK_UP
from ...home.index import Home, HomeIndex
from ...language import table
from ...language.loading import Loaded
from ...language.text import has_han
from ...reflex.answers import Answers
from ...reflex.days import say_day
from .energy import ENERGY, Meters, Usage, UsageResult, find_meters
from .periods import coming_period, is_unclear, is_weekday, past_period
from .statistics import MOST_DAYS
from .summaries import format_number, has_recorder
from .weather import FORECAST, ForecastResult, forecasters
from .wording import Question, Vocabulary

_WEATHER, _ENERGY = Loaded("weather", Vocabulary), Loaded("energy", Vocabulary)
_MOST_NAMED = 3
_MOST_DAYS_SAID = 7
_FALLING = {
    "rain": {"rainy", "pouring", "lightning-rainy", "snowy-rainy"},
    "snow": {"snowy", "snowy-rainy"},
}
_LIKELY, _POSSIBLE = 50, 25
"""Chances of precipitation, in percent."""


@dataclass(frozen=True, slots=True)
class _Sentences:
    """The `[say]` table of a topic's file."""

    phrases: Phrasebook
    topic: str

    def say(self, key: str, **values: object) -> str:
        book = Phrasebook(self.phrases.language, table(self.phrases.language, self.topic))
        return book.say(key, **values)

    def part(self, key: str, **values: object) -> str:
        return str(table(self.phrases.language, self.topic)["say"][key].format(**values))

    def cannot(self, key: str) -> Match:
        """Return why there is no answer. A model, if there is one, may know another way."""
        return Match(reply=lambda _: self.say(key), sure=False, failure="not_understood")


async def weather_reflex(index: HomeIndex, turn: Turn) -> Match | None:
    """Take "what's the weather tomorrow?" and "will it rain?". The parser takes the present."""
    if not (asked := _WEATHER().asked_in(turn)) or not _is_about_forecast(asked):
        return None
    home, text = index.view(turn.request.caller), _Sentences(turn.request.phrases, "weather")
    period = asked.period or "today"
    try:
        span = coming_period(period)
    except ToolError:
        return None
    today = dt_util.now().date()
    is_today = dt_util.as_local(span.end) == dt_util.start_of_local_day(today + timedelta(days=1))
    falling = next(iter(asked.tags & _FALLING.keys()), "")
    # "What's the temperature today?" may be the room's.
    if is_today and asked.tags.isdisjoint(("weather", "future", "outside", *_FALLING)):
        return None
    entities = forecasters(home)
    if asked.name:
        entities = [e for e in entities if any(k[-len(asked.name) :] == asked.name for k in e.keys)]
    elif not entities:
        present = home.catalog.get(home.catalog.in_domain.get("weather", ()))
        if len(present) != 1 or not is_today or "weather" not in asked.tags or falling:
            return text.cannot("no_forecast")
        now = Answers(home, text.phrases).weather(present)
        return Match((Call(LOOK_UP, {"name": present[0].id}),), lambda _: now)
    if not 0 < len(entities) <= _MOST_NAMED:
        return None
    # A day's entry counts the rain that has already fallen.
    kind = {"type": "hourly"} if falling and is_today else {}
    calls = tuple(Call(FORECAST, {"name": e.id, "period": period} | kind) for e in entities)
    forecast = _Forecast(text, falling, asked.period)

    def reply(results: Sequence[Result]) -> str:
        answers = map(forecast.answer, results)
        if len(entities) == 1:
            return next(answers)
        return text.phrases.sentences(
            text.say("of", name=entity.spoken, forecast=answer)
            for entity, answer in zip(entities, answers, strict=True)
        )

    return Match(calls, reply)


def _is_about_forecast(asked: Question) -> bool:
    tags = asked.tags
    return (
        not tags.isdisjoint(("weather", "temperature", *_FALLING))
        and not tags.isdisjoint(("asking", "topic"))
        and bool(asked.period or "future" in tags)
        and not tags >= _FALLING.keys()
        and not is_unclear(asked.period)
    )


@dataclass(frozen=True, slots=True)
class _Forecast:
    """Words a forecast: a sentence for each day, or one for a part of a day."""

    text: _Sentences
    falling: str
    """Either "rain" or "snow", if that was the question."""
    period: str

    def answer(self, result: Result) -> str:
        if not isinstance(result, ForecastResult):
            return self.text.say("not_covered")
        days: dict[date, list[Json]] = {}
        for span, entry in result.entries:
            days.setdefault(
                dt_util.as_local(max(span.start, result.period.start)).date(), []
            ).append(entry)
        length = result.period.end - result.period.start
        if result.data["type"] != "daily" and length < timedelta(hours=23) and self.period:
            parts = {self.period: [entry for _, entry in result.entries]}
        else:
            parts = {self._day(day): days[day] for day in [*days][:_MOST_DAYS_SAID]}
        # Some services give an "hourly" entry only every three hours.
        reach = result.entries[-1][0].end + timedelta(hours=2)
        is_whole = len(days) <= _MOST_DAYS_SAID and reach >= result.period.end
        chances = {when: self._chance(entries) for when, entries in parts.items()}
        verdict = next(v for v in ("yes", "maybe", "", "no") if v in chances.values())
        if verdict in ("yes", "maybe"):
            parts = {when: parts[when] for when in parts if chances[when] in ("yes", "maybe")}
        said = [self._outlook(when, entries, result.unit) for when, entries in parts.items()]
        if not is_whole:
            said.append(self.text.say("no_further"))
        fact = self.text.phrases.sentences(said)
        has_verdict = verdict and (is_whole or verdict != "no")
        return self.text.say(verdict, fact=fact) if has_verdict else fact

    def _day(self, day: date) -> str:
        names = table(self.text.phrases.language, "weather")["days"]
        ahead = (day - dt_util.now().date()).days
        return str(names["near"][ahead] if 0 <= ahead < 2 else names["week"][day.weekday()])

    def _chance(self, entries: list[Json]) -> str:
        """Return "yes", "maybe" or "no", or nothing if it was not asked or cannot be told."""
        skies = {entry.get("condition") for entry in entries} - {None}
        chance = max(_numbers(entries, "precipitation_probability"), default=None)
        if not self.falling or not (skies or chance is not None):
            return ""
        if skies & _FALLING[self.falling]:
            return "maybe" if chance and chance < _LIKELY else "yes"
        is_wet = (chance or 0) >= _POSSIBLE or any(_numbers(entries, "precipitation"))
        if self.falling == "snow":
            return "" if is_wet else "no"
        if skies & _FALLING["snow"]:  # The chance is that of snow.
            return ""
        return "yes" if (chance or 0) >= _LIKELY else "maybe" if is_wet else "no"

    def _outlook(self, when: str, entries: list[Json], unit: str) -> str:
        part, phrases = self.text.part, self.text.phrases
        skies = [str(entry["condition"])[:40] for entry in entries if entry.get("condition")]
        # One wet hour matters more than five dry ones.
        notable = [sky for sky in skies if any(sky in wet for wet in _FALLING.values())] or skies
        details = [phrases.word("states", max(notable, key=notable.count))] if skies else []
        if degrees := [round(value) for value in _numbers(entries, "temperature", "templow")]:
            low, high = min(degrees), max(degrees)
            form = "range" if low < high else "degrees"
            details.append(part(form, low=low, high=high, unit=unit))
        chance = max(_numbers(entries, "precipitation_probability"), default=0)
        if chance >= (1 if self.falling else _POSSIBLE):
            what = "snow" if _FALLING["snow"].intersection(skies) else "rain"
            details.append(part(f"chance_of_{what}", chance=round(chance)))
        outlook = part("comma").join(details) or phrases.word("states", "unknown")
        return self.text.say("outlook", when=when, outlook=outlook)


def _numbers(entries: list[Json], *keys: str) -> list[float]:
    values = (entry.get(key) for entry in entries for key in keys)
    return [value for value in values if isinstance(value, int | float) and math.isfinite(value)]


async def energy_reflex(index: HomeIndex, turn: Turn) -> Match | None:
    """Take "what used the most energy today?" and "what did the dryer cost last month?"."""
    if not (asked := _ENERGY().asked_in(turn)) or not _is_about_energy(asked):
        return None
    caller, text = turn.request.caller, _Sentences(turn.request.phrases, "energy")
    board = await read_dashboard(index.view(caller).hass)
    home, tags = index.view(caller), asked.tags
    is_now = not asked.period and "now" in tags
    meters = find_meters(home, caller, board, "power" if is_now else "energy")
    name = ("" if has_han("".join(asked.name)) else " ").join(asked.name)
    ids = meters.named(name) if name else meters.ranked
    if name and len(ids) != 1:
        return None
    if is_now:
        return _power(home, text, meters, ids) if name or "most" in tags else None
    period = asked.period or ("this month" if "bill" in tags else "today")
    try:
        past_period(period, MOST_DAYS)
    except ToolError:
        return None
    if not has_recorder(home.hass) or not (ids if name or "most" in tags else meters.grids):
        return text.cannot("no_device_meters" if "most" in tags else "no_meter")
    when = asked.period or text.part(period.replace(" ", "_"))
    if not has_han(when) and when.split()[0] not in text.part("stand_alone").split():
        form = "on_day" if is_weekday(when) else "in_month" if when.isalnum() else "in_span"
        names = table(text.phrases.language, "days")["say"]
        spelled = {name.casefold(): name for name in (*names["weekdays"], *names["months"])}
        when = text.part(form, period=" ".join(spelled.get(word, word) for word in when.split()))
    arguments = {"period": period} | ({"name": ids[0]} if name else {})
    answer = partial(_energy_answer, text, asked, when, home.hass.config.currency)
    return Match(
        (Call(ENERGY, arguments),),
        lambda results: answer(results[0].used) if isinstance(results[0], UsageResult) else "",
    )


def _is_about_energy(asked: Question) -> bool:
    tags, has_period = asked.tags, bool(asked.period)
    if tags.isdisjoint(("asking", "topic")) or is_unclear(asked.period):
        return False
    if ("most" in tags and asked.name) or ("now" in tags and "cost" in tags and not has_period):
        return False
    # "What did the dryer cost?" may be about buying it, and "what is energy?" is not about ours.
    if "energy" in tags:
        return not tags.isdisjoint(("use", "most")) or (
            "cost" in tags and (has_period or "bill" in tags or bool(asked.name))
        )
    if asked.name:
        return has_period and not tags.isdisjoint(("use", "cost")) and "amount" in tags
    return {"most", "use"} <= tags and has_period


def _energy_answer(text: _Sentences, asked: Question, when: str, currency: str, used: Usage) -> str:
    phrases = text.phrases

    def amount(kwh: float, *, exact: bool = False) -> str:
        energy = format_number(round(kwh, 1 if kwh >= 1 else 2), "kWh")
        if used.price is None:
            return energy
        forms = table(phrases.language, "energy")["money"]
        money = forms.get(currency, f"{{}} {currency}").format(f"{kwh * used.price:.2f}")
        return text.part("costing" if exact else "costing_about", energy=energy, money=money)

    if not (asked.name or "most" in asked.tags):
        if used.grid is None:
            return text.say("no_records")
        said = [text.say("home", when=when, amount=amount(used.grid, exact=True))]
        if used.solar:
            said.append(text.say("solar", amount=format_number(round(used.solar, 1), "kWh")))
    elif not used.devices:
        return text.say("no_records")
    else:
        (first, kwh), *rest = used.devices[:_MOST_NAMED]
        form = "device" if asked.name else "most" if kwh > 0 else "nothing"
        said = [text.say(form, name=phrases.named(first), when=when, amount=amount(kwh))]
        if others := [phrases.named(name) for name, value in rest if value > 0]:
            said.append(text.say("then", names=phrases.join(others)))
    if "cost" in asked.tags and used.price is None:
        said.append(text.say("no_price"))
    if used.since:
        day = dt_util.as_local(dt_util.utc_from_timestamp(used.since)).date()
        since = say_day(day, dt_util.now().date(), phrases.language, bare=True)
        said.append(text.say("since", day=since))
    return phrases.sentences(said)


def _power(home: Home, text: _Sentences, meters: Meters, ids: list[str]) -> Match | None:
    """Answer "what is using the most power?" from the live readings."""
    watts = {}
    for entity in home.catalog.get(ids):
        state = home.state(entity)
        unit = state.attributes.get("unit_of_measurement")
        with suppress(ValueError):
            if unit in PowerConverter.VALID_UNITS and not age_of(home.hass, entity.id):
                watts[entity.id] = PowerConverter.convert(float(state.state), unit, "W")
    if not watts:
        return None
    top = max(watts, key=watts.__getitem__)
    name, amount = text.phrases.named(meters.devices[top]), format_number(round(watts[top], 1), "W")
    said = text.say("drawing_most" if len(ids) > 1 else "drawing", name=name, amount=amount)
    return Match((Call(LOOK_UP, {"name": top}),), lambda _: said)
