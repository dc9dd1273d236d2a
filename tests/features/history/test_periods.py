"""Periods in plain words."""

import pytest

from custom_components.achai.agent.tool import ToolError
from custom_components.achai.features.history.periods import coming_period, local_time, past_period
from custom_components.achai.language.loading import async_load, hearing


@pytest.fixture(autouse=True)
async def monday_after_the_clocks_changed(hass, freezer):
    await hass.config.async_set_time_zone("Europe/Berlin")
    freezer.move_to("2026-03-30 01:30+02:00")


def ends(period):
    return " ".join(local_time(at.timestamp(), "%m-%d %H:%M") for at in (period.start, period.end))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ("today,Today,今天,this_week,本周,monday", "03-30 00:00 03-30 01:30"),
        ("yesterday,2026-03-29,昨天,on Sunday", "03-29 00:00 03-30 00:00"),
        ("last 24 hours,24 hours,last 24h,最近二十四小时,过去２４小时", "03-29 00:30 03-30 01:30"),
        ("last hour,in the past 60 minutes", "03-30 00:30 03-30 01:30"),
        ("last two days,最近两天", "03-28 01:30 03-30 01:30"),
        ("last week,上週,上个星期", "03-23 00:00 03-30 00:00"),
        ("last month,2026-02,February,上个月,2月,二月份", "02-01 00:00 03-01 00:00"),
        ("past month,最近一个月", "02-28 01:30 03-30 01:30"),
        ("last year,2025,去年", "01-01 00:00 01-01 00:00"),
        ("last night,昨晚", "03-29 18:00 03-30 01:30"),
        ("last monday", "03-23 00:00 03-24 00:00"),
        ("weekend,last weekend", "03-28 00:00 03-30 00:00"),
        ("since friday", "03-27 00:00 03-30 01:30"),
        ("from 2026-03-01 to 2026-03-15,2026-03-01/2026-03-15", "03-01 00:00 03-16 00:00"),
        ("2026-03-29T08:00,2026-03-29T06:00:00Z,yesterday 08:00", "03-29 08:00 03-29 09:00"),
        ("2026-03-29 08:00 to 2026-03-29 12:00", "03-29 08:00 03-29 12:00"),
    ],
)
async def test_past_periods(texts, expected):
    for text in texts.split(","):
        assert ends(past_period(text, 731)) == expected, text


async def test_the_day_on_which_the_clocks_change_is_shorter():
    day = past_period("yesterday", 1)
    assert (day.end - day.start).total_seconds() == 23 * 3600


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ("today", "03-30 01:30 03-31 00:00"),
        ("tomorrow afternoon,明天下午", "03-31 12:00 03-31 18:00"),
        ("tonight,今晚", "03-30 01:30 03-30 08:00"),
        ("saturday,周六,下周六", "04-04 00:00 04-05 00:00"),
        ("next 3 days,3 days,未来三天", "03-30 01:30 04-02 01:30"),
        ("weekend,this weekend,周末", "04-04 00:00 04-06 00:00"),
        ("friday,next friday", "04-03 00:00 04-04 00:00"),
    ],
)
async def test_coming_periods(texts, expected):
    for text in texts.split(","):
        assert ends(coming_period(text)) == expected, text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("whenever", "is not a period"),
        ("the", "is not a period"),
        ("2026-02-30", "is not a period"),
        ("13月", "is not a period"),
        ("0001-01-01", "is not a period"),
        ("today to 2026-01-01", "is not a period"),
        ("last 99999999999999999999 days", "is not a period"),
        ("tomorrow", "still to come"),
        ("last 33 days", "31 days at most"),
    ],
)
async def test_what_is_refused(text, message):
    with pytest.raises(ToolError, match=message):
        past_period(text, 31)


async def test_a_language_with_spaces_has_whole_phrases():
    same = {
        "la semaine dernière": "last week",
        "avant hier": "day before yesterday",
        "Aujourd’hui": "today",
        "hier soir": "yesterday evening",
        "ces trois derniers jours": "last 3 days",
        "2026-03-29": "yesterday",
    }
    expected = [past_period(english, 400) for english in same.values()]
    await async_load("fr")
    with hearing("fr"):
        assert [past_period(french, 400) for french in same] == expected
