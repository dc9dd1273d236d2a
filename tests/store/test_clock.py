"""Nothing counts as old on the word of a clock that jumped."""

import random
import time

import pytest

from custom_components.achai.store.clock import Clock
from custom_components.achai.store.database import Database

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400


def is_old(clock, stamp, days):
    return any(start <= stamp < end for start, end in clock.older_than(days * DAY))


def run_for(clock, freezer, days):
    for _ in range(days * 2):
        freezer.tick(DAY / 2)
        clock.read()


@pytest.mark.parametrize("seed", range(5))
def test_no_jump_makes_a_row_old_and_old_rows_still_expire(freezer, seed):
    chance, clock, rows, error = random.Random(seed), Clock(), [], 0
    for step in range(120):
        if chance.random() < 0.2:
            wrong = chance.choice([0, 0, 0, YEAR, -7 * YEAR, 3 * DAY, -40 * DAY])
            freezer.tick(wrong - error)
            error = wrong
        rows.append((step, clock.read(), error))
        assert not [row for row in rows if step - row[0] < 20 and is_old(clock, row[1], 10)]
        freezer.tick(DAY / 2)
        clock.read()
    freezer.tick(-error)
    run_for(clock, freezer, 12)
    assert all(is_old(clock, stamp, 10) for _, stamp, error in rows if error <= 0)


def test_a_clock_that_is_behind_at_every_boot_does_not_stop_expiry(freezer):
    clock = Clock()
    first = clock.read()
    for _ in range(5):
        run_for(clock, freezer, 3)
        freezer.tick(-7 * YEAR)
        at_boot = clock.read()
        freezer.tick(7 * YEAR)
        clock.read()
    assert is_old(clock, first, 10)
    assert not is_old(clock, at_boot, 10)
    assert clock.steady_seconds() == 0


async def test_months_without_power_delay_expiry_across_restarts(tmp_path, freezer):
    async def is_old_after(seconds):
        freezer.tick(seconds)
        database = Database(tmp_path / "achai.db")
        await database.open()
        await database.run(lambda sql: None)
        await database.close()
        return is_old(database.clock, stamp, 2)

    stamp = time.time()
    steps = [0, 200 * DAY, 20 * HOUR, 20 * HOUR, 20 * HOUR]
    assert [await is_old_after(step) for step in steps] == [False, False, False, False, True]
