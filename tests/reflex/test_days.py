"""Days and spans of days."""

import random
from datetime import date, timedelta

from custom_components.achai.language.text import fold
from custom_components.achai.reflex.days import find_days, read_days, say_day

FRIDAY = date(2027, 3, 26)
TABLE = """
today|tonight|this afternoon|friday|this friday|今天|今晚|周五|下午 => 03-26 03-26
the day after tomorrow|on sunday|in two days|the 28th|后天|这周日|两天后|28号 => 03-28 03-28
next monday|monday next week|this monday|monday the 29th|下周一|星期一 => 03-29 03-29
last friday|上周五|上个礼拜五 => 03-19 03-19
apr three => 04-03 04-03
march twenty eight => 03-28 03-28
april 3rd|3 april|the third of april|2027-04-03|the 3rd|4月3号|四月三日|下个月3号 => 04-03 04-03
this weekend|at the weekend|周末 => 03-27 03-28
next week|下周|下个星期 => 03-29 04-04
in april|next month|下个月|4月 => 04-01 04-30
the next 3 days|in the next few days|未来三天 => 03-26 03-28
from saturday to tuesday|between tomorrow and the 30th|周六到周二 => 03-27 03-30
"""


def test_days_are_read():
    for row in TABLE.strip().splitlines():
        texts, wanted = row.split(" => ")
        for text in texts.split("|"):
            days = read_days(text, FRIDAY)
            assert days, text
            assert f"{days.first:%m-%d} {days.last:%m-%d}" == wanted, text


def test_what_is_no_day_is_not_found():
    for text in ("30 february", "monday 3 april", "the first meeting", "may i", "3号楼", "13月1号"):
        assert find_days(text, FRIDAY) is None, text


def test_a_day_is_read_as_it_is_said():
    chance = random.Random(16)
    for _ in range(300):
        today = FRIDAY + timedelta(days=chance.randrange(1500))
        day = today + timedelta(days=chance.randrange(800))
        for language in ("en", "zh"):
            assert find_days(fold(say_day(day, today, language)), today)[0].first == day
