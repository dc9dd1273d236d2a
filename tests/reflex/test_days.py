"""Days and spans of days."""

import random
import re
from datetime import date, timedelta

import pytest

from custom_components.achai.language.loading import hearing, load
from custom_components.achai.language.text import fold
from custom_components.achai.reflex.days import find_days, find_past_days, read_days, say_day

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


PAST = {
    "en": """
        yesterday|last night|on thursday|a day ago|the 25th|昨天|周四|昨晚 => 2027-03-25 2027-03-25
        last friday|7 days ago|on 19 march|上周五|七天前 => 2027-03-19 2027-03-19
        last week|上周 => 2027-03-15 2027-03-21
        two weeks ago|两周前 => 2027-03-09 2027-03-15
        at the weekend|last weekend|周末 => 2027-03-20 2027-03-21
        in the last 5 days|最近五天|过去5天 => 2027-03-21 2027-03-26
        in may|last may|may 2026|in may last year|5月|去年5月|2026年5月 => 2026-05-01 2026-05-31
        on 27 march|the week before march 27, 2026|3月27号|去年3月27号 => 2026-03-27 2026-03-27
        last year|in 2026|去年|2026年 => 2026-01-01 2026-12-31
        from monday to wednesday|周一到周三 => 2027-03-22 2027-03-24
    """,
    "de": """
        gestern|am donnerstag|vor einem tag|letzte nacht => 2027-03-25 2027-03-25
        letzte woche => 2027-03-15 2027-03-21
        vor zwei wochen => 2027-03-09 2027-03-15
        in den letzten 5 tagen => 2027-03-21 2027-03-26
        im mai|mai 2026|im mai letzten jahres => 2026-05-01 2026-05-31
        letztes jahr => 2026-01-01 2026-12-31
    """,
    "fr": """
        hier|jeudi|il y a un jour|la nuit dernière => 2027-03-25 2027-03-25
        la semaine dernière => 2027-03-15 2027-03-21
        il y a deux semaines => 2027-03-09 2027-03-15
        ces 5 derniers jours => 2027-03-21 2027-03-26
        en mai|en mai dernier|mai 2026|en mai de l'an dernier => 2026-05-01 2026-05-31
        l'année dernière|en 2026 => 2026-01-01 2026-12-31
    """,
    "es": """
        ayer|el jueves|hace un día|anoche => 2027-03-25 2027-03-25
        la semana pasada => 2027-03-15 2027-03-21
        hace dos semanas => 2027-03-09 2027-03-15
        en los últimos 5 días => 2027-03-21 2027-03-26
        en mayo|mayo de 2026|en mayo del año pasado => 2026-05-01 2026-05-31
        el año pasado|en 2026 => 2026-01-01 2026-12-31
    """,
    "it": """
        ieri|giovedì|un giorno fa|la notte scorsa => 2027-03-25 2027-03-25
        la settimana scorsa => 2027-03-15 2027-03-21
        due settimane fa => 2027-03-09 2027-03-15
        negli ultimi 5 giorni => 2027-03-21 2027-03-26
        a maggio|maggio 2026|a maggio dell'anno scorso => 2026-05-01 2026-05-31
        l'anno scorso|nel 2026 => 2026-01-01 2026-12-31
    """,
    "nl": """
        gisteren|op donderdag|een dag geleden|afgelopen nacht => 2027-03-25 2027-03-25
        vorige week => 2027-03-15 2027-03-21
        twee weken geleden => 2027-03-09 2027-03-15
        de afgelopen 5 dagen => 2027-03-21 2027-03-26
        in mei|mei 2026|in mei vorig jaar => 2026-05-01 2026-05-31
        vorig jaar|in 2026 => 2026-01-01 2026-12-31
    """,
}


@pytest.mark.parametrize("language", PAST)
def test_past_days_are_found(language):
    load(language, "zh")
    wrong = {}
    with hearing(language):
        for row in PAST[language].strip().splitlines():
            texts, wanted = row.strip().split(" => ")
            for text in texts.split("|"):
                found = find_past_days(fold(f"x {text}"), FRIDAY)
                if not found or f"{found[0].first} {found[0].last}" != wanted:
                    wrong[text] = found
    assert not wrong


def test_what_is_no_past_day_is_not_found():
    for text in (
        "tomorrow",
        "next friday",
        "in two days",
        "in 2030",
        "30 february",
        "may i",
        "晚上",
    ):
        assert find_past_days(text, FRIDAY) is None, text


def test_only_words_that_count_from_today_come_with_past_days():
    assert find_past_days("the plumber last week", FRIDAY)[1] == "last week"
    assert find_past_days("whose birthday is in may", FRIDAY)[1] == ""


def test_no_mix_of_words_breaks_the_search_for_past_days():
    words = (
        re.findall(r"\w+", PAST["en"])
        + "0 00 99 999 2000 2099 31 february to and 年 十十 前".split()
    )
    rng = random.Random(1)
    for _ in range(1500):
        text = rng.choice(("", " ")).join(rng.choices(words, k=rng.randint(1, 6)))
        if found := find_past_days(text, FRIDAY):
            assert found[0].first <= min(found[0].last, FRIDAY), text
