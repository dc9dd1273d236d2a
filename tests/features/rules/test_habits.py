"""The test for habits: none in noise, and most of those that are planted."""

import random
from datetime import date

import pytest

from custom_components.achai.features.rules.habits import Habit, find_habits

DAY = 1440
MONDAY = date(2026, 3, 2).toordinal()
PORCH = ("light.porch", False)


def evening(rng):
    return rng.gauss(20.5 * 60, 90) if rng.random() < 0.8 else rng.uniform(7 * 60, 23 * 60)


def scattered(rng, moment):
    return [moment(rng) for _ in range(rng.randrange(5))]


NOISES = {
    "even": lambda rng: scattered(rng, lambda rng: rng.uniform(0, DAY)),
    "busier in the evening": lambda rng: scattered(rng, evening),
    "only in the evening": lambda rng: scattered(rng, lambda rng: rng.uniform(19 * 60, 23 * 60)),
    "once each evening": lambda rng: [rng.uniform(20 * 60, 23 * 60)],
    "flurries": lambda rng: [at + n / 3 for at in scattered(rng, evening) for n in range(6)],
}


def history(rng, of_a_day, days=14):
    return [(MONDAY + day) * DAY + minute for day in range(days) for minute in of_a_day(rng)]


def noisy_home(rng, noise, deeds, days=14):
    return {(f"light.n{n}", True): history(rng, NOISES[noise], days) for n in range(deeds)}


def found_in(deeds, days=14):
    return find_habits(deeds, MONDAY * DAY + 300, (MONDAY + days) * DAY + 300)


def planted(rng, kept=12, days=14, start=22 * 60 + 30):
    return [(MONDAY + d) * DAY + start + rng.uniform(0, 30) for d in rng.sample(range(days), kept)]


@pytest.mark.parametrize("noise", NOISES)
def test_noise_gives_no_habit(noise):
    rng = random.Random(noise)
    for deeds in (1, 2, 5, 20) * 10:
        assert found_in(noisy_home(rng, noise, deeds)) == []


def test_a_planted_habit_is_found_among_noise():
    rng, right = random.Random(1), 0
    for _ in range(20):
        own = planted(rng) + history(rng, lambda rng: [evening(rng)] * (rng.random() < 0.2))
        found = found_in(noisy_home(rng, "busier in the evening", 20) | {PORCH: own})
        assert {habit.entity_id for habit in found} <= {"light.porch"}
        right += any(abs(habit.start - 1350) <= 15 and habit.hits >= 11 for habit in found)
    assert right >= 18


def test_more_windows_tried_need_more_evidence():
    rng = random.Random(2)
    weak = {PORCH: planted(rng, 8, 9)}
    assert found_in(weak, 9)
    assert not found_in(weak | noisy_home(rng, "busier in the evening", 200, 9), 9)


def at(minute, days):
    return {PORCH: [(MONDAY + day) * DAY + minute + day * 11 % 28 + 1 for day in days]}


@pytest.mark.parametrize(
    ("deeds", "expected"),
    [
        (at(1350, set(range(14)) - {3, 8}), [Habit(*PORCH, 1350, 1380, 12, 14, weekdays=False)]),
        (at(1425, range(14)), [Habit(*PORCH, 1425, 15, 14, 14, weekdays=False)]),
        (at(420, (d for d in range(14) if d % 7 < 5)), [Habit(*PORCH, 420, 450, 10, 10, True)]),
        (at(1350, (0, 2, 4, 5, 6, 9, 12, 13)), []),
        ({PORCH: [(MONDAY + day) * DAY + 1350 + day / 100 for day in range(14)]}, []),
    ],
    ids=["most nights", "around midnight", "weekdays", "too seldom", "a timer"],
)
def test_a_habit_is_described(deeds, expected):
    assert found_in(deeds) == expected
