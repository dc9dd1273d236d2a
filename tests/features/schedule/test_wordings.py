"""The ordinary ways to say a time, read at noon on Friday 26 March 2027."""

import random

import pytest
from homeassistant.util import dt as dt_util

from custom_components.achai.features.schedule.schedule import local_time, read_when
from custom_components.achai.features.schedule.sentences import SetSentence, readings
from custom_components.achai.reflex.times import NO_CLOCK, UNCLEAR, read_duration

TOMORROW, MONDAY = {"date": "2027-03-27"}, {"date": "2027-03-29"}
CLOCKS = {
    "06:30": "6:30 am|6.30 a.m.|6 30 AM|630am|6-30 A.M.|06:30|0630|six thirty a m|"
    "half past six in the morning|half past 6 am",
    "18:45": "quarter to seven pm|a quarter to 7 in the evening|18:45|six forty-five p.m.",
    "19:05": "five past seven pm|seven oh five PM|5 minutes after 7 in the evening",
    "11:50": "ten to noon|10 to 12 in the morning",
    "12:00": "noon|12 noon|12 pm",
    "21:00": "9 o'clock at night|nine O’Clock in the evening|9pm",
}
DAYS = {
    "": {},
    "tomorrow": TOMORROW,
    "on Monday": MONDAY,
    "next Monday": MONDAY,
    "the day after tomorrow": {"date": "2027-03-28"},
    "on March 29th": MONDAY,
    "on the 29th of March": MONDAY,
    "on Mondays and Fridays": {"days": ["mon", "fri"]},
    "every weekend": {"days": ["sat", "sun"]},
    "on the 31st of every month": {"date": "2000-01-31", "every": "month"},
    "every month on the first": {"date": "2000-01-01", "every": "month"},
    "every year on February 29": {"date": "2000-02-29", "every": "year"},
    "every 3rd of May": {"date": "2000-05-03", "every": "year"},
}
ALARMS = [
    "Set an alarm for {clock} {day}.",
    "set an alarm {day} at {clock}",
    "{day} set an alarm for {clock}",
    "Set a {clock} alarm {day}",
    "Wake me up {day} at {clock}, please.",
    "{day} at {clock} wake me up",
]
REMINDERS = [
    "Remind me {day} at {clock} to go to Ada.",
    "remind me at {clock} {day} to go to Ada",
    "remind me to go to Ada {day} at {clock}",
    "remind me to go to Ada at {clock} {day}",
    "remind me {day} to go to Ada at {clock}",
    "{day} at {clock}, remind me to go to Ada",
    "Can you set a reminder for {clock} {day} to go to Ada?",
    "set a reminder to go to Ada {day} at {clock}",
]
MONTH_END = {"date": "2000-01-31", "every": "month"}
OTHERS = {
    "set an alarm for tomorrow at half past six": ("alarm", UNCLEAR),
    "wake me tomorrow at half past six": ("alarm", {"at": "06:30"} | TOMORROW),
    "set an alarm for 7 tomorrow morning": ("alarm", {"at": "07:00"} | TOMORROW),
    "set an alarm for 6 today": ("alarm", {"at": "18:00", "date": "2027-03-26"}),
    "set an alarm for Friday at 7am": ("alarm", {"at": "07:00", "date": "2027-04-02"}),
    "set an alarm for 1 am tonight": ("alarm", {"at": "01:00"}),
    "set an alarm for tomorrow night at midnight": ("alarm", {"at": "00:00", "date": "2027-03-28"}),
    "set an alarm for 7am called gym": ("alarm", {"at": "07:00"}, "gym"),
    "remind me tomorrow to call Ada": ("reminder", NO_CLOCK, "call Ada"),
    "remind me to turn the oven on tomorrow at 5pm": (
        "reminder",
        {"at": "17:00"} | TOMORROW,
        "turn the oven on",
    ),
    "remind me to buy milk and eggs at 5pm": ("reminder", {"at": "17:00"}, "buy milk and eggs"),
    "remind me to pay rent on the last day of every month": (
        "reminder",
        {"at": "09:00"} | MONTH_END,
        "pay rent",
    ),
    "remind me about Ada's birthday on 3 May every year at 8am": (
        "reminder",
        {"at": "08:00", "date": "2000-05-03", "every": "year"},
        "Ada's birthday",
    ),
    "Set a timer for 1½ hours.": ("timer", {"seconds": 5400}),
    "Set a timer for 10 minutes for the rice": ("timer", {"seconds": 600}, "rice"),
    "定一个明天早上六点半的闹钟": ("alarm", {"at": "06:30"} | TOMORROW),
    "明天早上6:30帮我定个闹钟。": ("alarm", {"at": "06:30"} | TOMORROW),
    "明天定个早上七点一刻的闹钟": ("alarm", {"at": "07:15"} | TOMORROW),
    "把闹钟定在下周一早上差十分七点": ("alarm", {"at": "06:50"} | MONDAY),
    "每周一三五早上7点叫我": ("alarm", {"at": "07:00", "days": ["mon", "wed", "fri"]}),
    "提醒我3月29号下午三点一起开会": ("reminder", {"at": "15:00"} | MONDAY, "一起开会"),
    "明天提醒我晚上八点二十吃药": ("reminder", {"at": "20:20"} | TOMORROW, "吃药"),
    "提醒我晚上8点整理房间": ("reminder", {"at": "20:00"}, "整理房间"),
    "提醒我十分钟后关火": ("reminder", {"seconds": 600}, "关火"),
    "每月最后一天晚上8点提醒我交房租": ("reminder", {"at": "20:00"} | MONTH_END, "交房租"),
    "每年5月3日提醒我买花": (
        "reminder",
        {"at": "09:00", "date": "2000-05-03", "every": "year"},
        "买花",
    ),
}
NOT_SET = [
    "set the house alarm for 10 pm",
    "set the alarm to away at 10 pm",
    "set an alarm for Friday at midnight",
    "set an alarm for 7am on 30 February",
    "set an alarm for 7am next week",
    "set an alarm for 7am every other Monday",
    "set an alarm for 7am every day except Sunday",
    "set an alarm for 7am in Tom's room",
    "set a timer for 11/2 hours",
    "set a timer for 1/0 hours",
    "remind me on the first Monday of every month at 9am to pay rent",
    "remind me to pay rent every other month on the 1st at 9am",
    "remind me to buy flowers two days before May 3rd at 9am",
    "remind me at 5pm to call Ada and turn off the lamp",
    "每月第一个周一上午9点提醒我开会",
    "每年农历八月十五上午9点提醒我买月饼",
]


@pytest.fixture(autouse=True)
def friday_noon(freezer):
    zone = dt_util.get_default_time_zone()
    dt_util.set_default_time_zone(dt_util.get_time_zone("Europe/Berlin"))
    freezer.move_to("2027-03-26 12:00:00+01:00")
    yield
    dt_util.set_default_time_zone(zone)


def ringing(text):
    found = (each for each in readings(text) if isinstance(each, SetSentence))
    return next((each for each in found if each.kind != "command"), None)


def test_any_clock_and_day_in_any_order():
    chance, wrong = random.Random(16), []
    for form in ALARMS + REMINDERS:
        for day, arguments in DAYS.items():
            for at, clocks in CLOCKS.items():
                text = form.format(day=day, clock=chance.choice(clocks.split("|"))).strip()
                kind, label = ("alarm", "") if form in ALARMS else ("reminder", "go to Ada")
                if ringing(text) != SetSentence(kind, {"at": at} | arguments, label):
                    wrong.append(text)
    assert wrong == []


def test_other_wordings():
    expected = {text: SetSentence(*parts) for text, parts in OTHERS.items()}
    assert {text: ringing(text) for text in OTHERS} == expected


def test_a_time_that_is_not_wholly_understood_sets_nothing():
    assert {text: found for text in NOT_SET if (found := ringing(text))} == {}


def test_fractions():
    minutes = {
        15: "1/4 hour|a quarter of an hour|.25 hours|一刻钟",
        30: "1/2 an hour|1/2 hour|1/2 of an hour|a half hour|0.5 hours|1/2小时",
        45: "3/4 of an hour|three quarters of an hour|三刻钟",
        75: "an hour and a quarter|1 1/4 hours",
        90: "1.5 hours|1 1/2 hours|1 and 1/2 hours|an hour and 1/2|one and a half hours|1.5个小时",
    }
    expected = {text: count * 60 for count, texts in minutes.items() for text in texts.split("|")}
    assert {text: read_duration(text) for text in expected} == expected


@pytest.mark.parametrize(
    ("day", "every", "dates"),
    [
        ("2000-01-31", "month", "2027-03-31 2027-04-30 2027-05-31"),
        ("2028-01-30", "month", "2028-01-30 2028-02-29 2028-03-30"),
        ("2000-02-29", "year", "2028-02-29 2029-02-28 2030-02-28 2031-02-28 2032-02-29"),
        ("1990-03-26", "year", "2028-03-26 2029-03-26"),
    ],
)
def test_a_date_that_repeats_keeps_its_day_and_hour(day, every, dates):
    when = read_when({"at": "09:00", "date": day, "every": every}, dt_util.now().timestamp())
    for expected in dates.split():
        assert f"{local_time(when):%F %R}" == f"{expected} 09:00"
        assert dt_util.as_local(dt_util.utc_from_timestamp(when.due)).hour == 9
        when = when.after(when.due)
