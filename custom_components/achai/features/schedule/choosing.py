"""Works out which schedules a sentence means, and words the question if that is unclear."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import date

from homeassistant.core import HomeAssistant
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr

from ...agent.phrasebook import Phrasebook
from ...language.text import words
from ...reflex.times import DAYS, SpokenTime, read_duration, read_spoken_time
from .schedule import Schedule, local_time, name_of, say
from .sentences import PATTERNS, tidy

_MOST_OPTIONS = 6


def named(hass: HomeAssistant, schedules: Sequence[Schedule], name: str) -> list[Schedule]:
    """Return those that have this label, length, time, room or recipient, or else these words."""
    wanted, seconds, spoken = _words(name), read_duration(name), read_spoken_time(name)
    tests = (
        lambda s: wanted and _words(s.label) == wanted,
        lambda s: seconds and s.length == seconds,
        lambda s: spoken and _is_at(s, spoken),
        lambda s: wanted and s.kind == "timer" and _words(_room(hass, s)) == wanted,
        lambda s: (
            wanted and s.to and wanted in (_words(s.to.name), _words(s.to.name).split(" ")[0])
        ),
        lambda s: wanted and not spoken and f" {wanted} " in f" {_words(s.label)} ",
    )
    return next(filter(None, (list(filter(test, schedules)) for test in tests)), [])


def is_named_by_one_day(schedule: Schedule, names: Sequence[str]) -> bool:
    """Return whether it repeats, and the names speak of only some of its days."""
    days = [spoken.day for spoken in map(read_spoken_time, names) if spoken and spoken.day]
    own = {DAYS[day] for day in schedule.when.days}
    is_all = all("every" in day or own == set(day.get("days", [None])) for day in days)
    return schedule.when.repeats and not is_all


def question(schedules: Sequence[Schedule], phrases: Phrasebook) -> str:
    """Return "Which one: … or …?". It does not change as they count down."""
    if len(schedules) > _MOST_OPTIONS:
        return say("which_of_many", phrases.language, count=len(schedules))
    options = phrases.join(distinct_names(schedules, phrases.language), "or")
    return say("which_one", phrases.language) + options + say("question_mark", phrases.language)


def distinct_names(schedules: Sequence[Schedule], language: str) -> list[str]:
    """Name each, with its time where the names would be alike."""
    names = [name_of(schedule, language) for schedule in schedules]
    counts = Counter(names)
    return [
        name_of(schedule, language, timed=True) if counts[name] > 1 else name
        for schedule, name in zip(schedules, names, strict=True)
    ]


def answered(
    hass: HomeAssistant, schedules: Sequence[Schedule], answer: str
) -> tuple[list[Schedule], bool]:
    """Return those that an answer to the question picks, and whether it means all of them."""
    for found in PATTERNS().fullmatches("answer", tidy(answer)[0]):
        if "all" in found:
            return list(schedules), True
        if "ordinal" in found:
            at = PATTERNS().words["ordinal"][found["ordinal"].lower()]
            return [schedules[at]] if at < len(schedules) <= _MOST_OPTIONS else [], False
        if picked := named(hass, schedules, found["name"]):
            return picked, False
    return [], False


def time_left(schedule: Schedule) -> float:
    """Return the seconds until it is due, or that it has left if it is paused."""
    return schedule.when.due - time.time() if schedule.paused is None else schedule.paused


def _is_at(schedule: Schedule, spoken: SpokenTime) -> bool:
    when, local = schedule.when, local_time(schedule.when)
    if not spoken.allows(local.time().replace(second=0, microsecond=0)):
        return False
    if "days" in spoken.day:
        return set(spoken.day["days"]) <= {DAYS[day] for day in when.days}
    if "date" not in spoken.day:
        return True
    day = date.fromisoformat(spoken.day["date"])
    return when.falls_on(day) if when.repeats else day == local.date()


def _words(text: str) -> str:
    for article in PATTERNS()["article"]:
        text = article.sub("", text)
    return " ".join(words(text))


def _room(hass: HomeAssistant, schedule: Schedule) -> str:
    device = dr.async_get(hass).async_get(schedule.origin.device_id or "")
    area = ar.async_get(hass).async_get_area(device.area_id or "") if device else None
    return area.name if area else ""
