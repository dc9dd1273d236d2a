"""Which sentences are read, and how."""

import random

from custom_components.achai.features.schedule.sentences import (
    ExistingSentence,
    SetSentence,
    readings,
)
from custom_components.achai.reflex.times import UNCLEAR, read_duration

WEEKDAYS = ["mon", "tue", "wed", "thu", "fri"]
READ = {
    "Set a pasta timer for 5 minutes.": SetSentence("timer", {"seconds": 300}, "pasta"),
    "start a 10-minute timer": SetSentence("timer", {"seconds": 600}),
    "set a timer for an hour and a half": SetSentence("timer", {"seconds": 5400}),
    "timer for 1 hour and twenty five minutes": SetSentence("timer", {"seconds": 5100}),
    "could you set a timer for half an hour?": SetSentence("timer", {"seconds": 1800}),
    "设置一个一个半小时的计时器": SetSentence("timer", {"seconds": 5400}),
    "倒计时三分半": SetSentence("timer", {"seconds": 210}),
    "帮我设置一个5分钟后的闹钟": SetSentence("alarm", {"seconds": 300}),
    "定一个晚上七点半的闹钟": SetSentence("alarm", {"at": "19:30"}),
    "周一到周五7点叫我起床": SetSentence("alarm", {"at": "07:00", "days": WEEKDAYS}),
    "wake me at 7 every weekday": SetSentence("alarm", {"at": "07:00", "days": WEEKDAYS}),
    "set an alarm for 12:15 a.m.": SetSentence("alarm", {"at": "00:15"}),
    "set an alarm for 7": SetSentence("alarm", UNCLEAR),
    "set an alarm for 7:30": SetSentence("alarm", UNCLEAR),
    "wake me at 2": SetSentence("alarm", UNCLEAR),
    "定一个7点30分的闹钟": SetSentence("alarm", UNCLEAR),
    "晚上12点提醒我睡觉": SetSentence("reminder", UNCLEAR, "睡觉"),
    "remind me to call Ada at 5pm": SetSentence("reminder", {"at": "17:00"}, "call Ada"),
    "remind me in 2 hours to go to bed": SetSentence("reminder", {"seconds": 7200}, "go to bed"),
    "半小时后提醒我关火": SetSentence("reminder", {"seconds": 1800}, "关火"),
    "turn the fan off in 20 minutes": SetSentence("command", {"seconds": 1200}, "turn the fan off"),
    "十分钟后关灯": SetSentence("command", {"seconds": 600}, "关灯"),
    "晚上十点半关灯": SetSentence("command", {"at": "22:30"}, "关灯"),
    "cancel the pasta timer": ExistingSentence("cancel", "timer", ("pasta",)),
    "cancel the timer": ExistingSentence("cancel", "timer"),
    "How much longer?": ExistingSentence("left"),
    "what's left on the tea timer": ExistingSentence("left", "timer", ("tea",)),
    "extend the tea timer by 90 seconds": ExistingSentence("add", "timer", ("tea",), seconds=90),
    "remove 2 minutes from the timer": ExistingSentence("subtract", "timer", seconds=-120),
    "取消所有闹钟": ExistingSentence("cancel", "alarm", marks=frozenset({"all"})),
    "把闹钟都删掉": ExistingSentence("cancel", "alarm", marks=frozenset({"all"})),
    "查看我的计划": ExistingSentence("list", "", marks=frozenset({"mine"})),
    "煮蛋计时器还剩多长时间": ExistingSentence("left", "timer", ("煮蛋",)),
    "给计时器加五分钟": ExistingSentence("add", "timer", seconds=300),
}
UNREAD = [
    "turn on the bathroom light at 20",
    "明天早一点叫我",
    "早一点提醒我吃药",
    "晚一点提醒我关火",
    "don't set a timer for 5 minutes",
    "set a timer for 5 minutes and turn off the lamp",
    "set a sleep timer for 5 minutes",
    "set a timer for 5 minutes?",
    "set a timer for -5 minutes",
    "set an alarm for 25:00",
    "stop the washer",
    "cancel the timer?",
    "add milk to the list",
    "remind me to call Ada at 5pm unless she calls",
    "不要设置5分钟后的闹钟",
    "十分钟后提醒我了吗",
]


def read_sentence(text):
    return next(readings(text), None)


def test_simple_sentences_are_read():
    assert {text: read_sentence(text) for text in READ} == READ


def test_anything_more_is_left_alone():
    read = [text for text in UNREAD for _ in readings(text)]
    assert read == []


def test_durations_add_up():
    chance = random.Random(6)
    for _ in range(200):
        h, m, s = (chance.randint(1, 59) for _ in range(3))
        for text in (f"{h} hours {m} minutes and {s} seconds", f"{h}小时{m}分{s}秒"):
            assert read_duration(text) == h * 3600 + m * 60 + s


def test_no_jumble_of_sentences_breaks_the_reader():
    chance, texts = random.Random(6), [*READ, *UNREAD, "²:٣ İ ſ\0"]
    for _ in range(3000):
        first, second = chance.choices(texts, k=2)
        list(readings(first[: chance.randint(0, 30)] + second[chance.randint(0, 30) :]))
